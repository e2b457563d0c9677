"""The one plain name of each measure, and what it means. Keys are the names in the tables."""

from typing import NamedTuple


class Term(NamedTuple):
    """`format` is a format specification. A term without a meaning needs no explaining."""

    name: str
    meaning: str = ""
    format: str = ""


TERMS = {
    # Polarization
    "n_ratings": Term("Ratings", format=",.0f"),
    "mean": Term("Mean rating", format=".2f"),
    "histogram": Term(
        "Histogram", "How many people gave each rating, from the lowest to the highest."
    ),
    "polarization": Term(
        "Polarization",
        "A score from 0 to 1. It is high when the ratings fall into two opposed groups with few "
        "people between them, and low when people agree or are spread evenly.",
        ".2f",
    ),
    "polarization_range": Term(
        "Likely range",
        "Where the polarization would lie if many more people like these rated the item (a 90% "
        "interval). It is wide when there are few ratings.",
    ),
    "jump": Term(
        "Sudden rise",
        "How far one period's ratings raised an item's polarization, from 0 to 1.",
        ".2f",
    ),
    "variance": Term("Variance", "How widely an item's ratings are spread around their mean."),
    "deviation": Term(
        "Distance from earlier ratings",
        "How far a rating lies, on average, from the mean of the item's ratings before it.",
    ),
    "kurtosis": Term(
        "Peakedness",
        "The excess kurtosis of an item's ratings: 0 for a bell, down to -2 for two camps.",
    ),
    "label_recall": Term(
        "Found (recall)",
        "The share of the items with this label that the method gave it too.",
        ".0%",
    ),
    "label_precision": Term(
        "Right (precision)", "The share of the method's verdicts that the labels confirm.", ".0%"
    ),
    "label_f_score": Term(
        "Both (F-score)", "The harmonic mean of those two. It is high only if both are.", ".0%"
    ),
    "method_default": Term(
        "Default features",
        "A forest trained on your labels, which sees the two sides and the valley between.",
    ),
    "method_set1": Term(
        "Feature set 1", "A forest that sees the share and mean of low, middle and high ratings."
    ),
    "method_set2": Term("Feature set 2", "A forest that sees bell curves fitted to the histogram."),
    "method_both": Term("Feature sets 1 and 2"),
    "method_bundled": Term(
        "Bundled classifier", "The one that jobs use by default. It learned from simulated labels."
    ),
    "method_victor": Term(
        "Victor's measure", "The share of the ratings outside the fullest stretch of the scale."
    ),
    "method_morales": Term(
        "Morales's measure", "The distance between the two sides, less so if one is larger."
    ),
    "method_abisheva": Term(
        "Abisheva's measure", "Whether an item has unusually many likes and dislikes at once."
    ),
    "method_matakos": Term("Matakos's measure", "The excess kurtosis, with its sign turned."),
    "method_van_der_eijk": Term(
        "Van der Eijk's measure", "How far the raters are from agreeing on neighbouring levels."
    ),
    "method_ndfu": Term("Distance from one peak (nDFU)", "How high a second peak rises."),
    "auc": Term(
        "Ranking accuracy (AUC)",
        "The chance that a polarized item scores higher than one that is not. Guessing gives 0.5.",
        ".3f",
    ),
    # Strategies
    "discovery": Term(
        "Dial",
        "How far lists are opened to the other side, from 0 to 1. It is set with --discovery.",
        "g",
    ),
    "none": Term("Plain lists", "The model's own lists, with nothing done to open them."),
    "prcp": Term(
        "Softened ratings (PrCP)",
        "Before the model is fitted, some ratings of polarized items are moved toward the middle.",
    ),
    "paris": Term(
        "Softened targets (PaRIS)",
        "While the model is fitted, it aims at milder ratings of polarized items.",
    ),
    "bridge": Term(
        "Reserved places (bridge)",
        "A share of each list is kept for the best items from the other side.",
    ),
    # Evaluation
    "ovhr": Term(
        "Share from the other side",
        "The share of the listed items that come from outside the user's own side or taste.",
        ".0%",
    ),
    "ndcg": Term(
        "List quality (nDCG)",
        "From 0 to 1: how many of a user's held-out likes are in their list, and how near the top.",
        ".3f",
    ),
    "precision": Term(
        "Precision", "The share of a list that the user liked in the held-out part.", ".1%"
    ),
    "recall": Term("Recall", "The share of a user's held-out likes that are in their list.", ".1%"),
    "map": Term(
        "Mean average precision (MAP)",
        "From 0 to 1: how many of the held-out likes or tags are listed, and how near the top.",
        ".3f",
    ),
    "hit_rate": Term(
        "Hit rate", "The share of the lists that hold at least one held-out like or tag.", ".1%"
    ),
    "rmse": Term(
        "Rating error (RMSE)",
        "How far a predicted rating typically is from the held-out one. Lower is better.",
        ".3f",
    ),
    "list_rating": Term(
        "Rating of the lists",
        "The mean held-out rating of listed items, where there is one.",
        ".2f",
    ),
    "coverage": Term("Coverage", "The share of all items that are in anyone's list.", ".1%"),
    "novelty": Term(
        "Novelty",
        "How little known the listed items are. One point more means half as many raters.",
        ".2f",
    ),
    "diversity": Term(
        "Diversity", "From 0 to 1: how much the genres of two items in a list differ.", ".2f"
    ),
    "opposite_rating": Term(
        "Rating of the other side",
        "The mean held-out rating of listed items from the other side.",
        ".2f",
    ),
    "opposite_precision": Term(
        "Likes on the other side",
        "The share of listed items from the other side that are held-out likes.",
        ".1%",
    ),
    "random-opposite": Term(
        "Random outside items",
        "A baseline: the places of the dial are filled from the other side at random.",
    ),
    # Camps
    "lean": Term("Lean", "Which side favours it, and by how much. At 0, neither does.", "+.2f"),
    "position": Term(
        "Position",
        "A person's place on the axis that divides people most. The camps meet at 0.",
        ".2f",
    ),
    "verdict": Term(
        "Verdict",
        "Divisive: two groups differ by more than 15% of the scale, beyond chance. Accepted or "
        "rejected by all: at least 60% of every group say so, and the groups' means are close.",
    ),
    "label_gap": Term("Gap", format="+.2f"),
    "people_share": Term("Share of all", format=".0%"),
    # Lists
    "list_share": Term("Share of the lists", format=".1%"),
    "n_ranked_first": Term("Ranked first", format=",.0f"),
    "zero_vectors": Term(
        "All zeros",
        "The model can say nothing of these: users who liked nothing, and items that nobody had "
        "liked when it was fitted. The recommend job gives such users the best-liked items.",
        ",.0f",
    ),
    # Posts
    "n_posts": Term("Posts", format=",.0f"),
    "n_authors": Term("Authors", format=",.0f"),
    "used_by": Term(
        "Used by",
        "The lean in words. A side is named only if the lean is beyond 0.2 and twice its error.",
    ),
    "tag_lean": Term(
        "Lean",
        "(a - b) / (a + b), where a and b are the shares of the two sides' authors who used it. "
        "The ± is its standard error.",
    ),
    "mixed_tone": Term(
        "Mixed tone",
        "From 0, when the posts all sound positive or all negative, to 1, when as many sound "
        "either way. It does not say that people disagree. The tables call it polarization.",
        ".2f",
    ),
    "n_learned": Term("Posts learned from", format=",.0f"),
    "p_paired": Term(
        "p-value",
        "How often chance alone would give so large a difference on the same posts (a paired "
        "t-test, corrected for the number of comparisons).",
    ),
    # Reviews
    "n_reviews": Term("Reviews", format=",.0f"),
    "sentiment_accuracy": Term(
        "Accuracy",
        "The share of reviews that read as positive just when their rating is above the midpoint.",
        ".1%",
    ),
    "commoner_side": Term(
        "By guessing", "The accuracy of always guessing the commoner side.", ".1%"
    ),
    "sentiment_mean": Term(
        "Mean sentiment", "How positive an item's reviews read, from 0 to 1.", ".2f"
    ),
    "sentiment_std": Term(
        "Spread of sentiment",
        "The standard deviation of the sentiment of an item's reviews. It is 0 when they agree.",
        ".2f",
    ),
    "valence": Term("Valence", "How pleasant the words are, by the affect lexicon.", ".2f"),
    "arousal": Term("Arousal", "How intense the words are, by the affect lexicon.", ".2f"),
    # Simulation
    "ovhr_picked": Term(
        "Picked from the other side",
        "The other side's share of the items that users picked.",
        ".0%",
    ),
    "p_against_plain": Term(
        "p-value",
        "The chance of a share this far from that of the plain lists if the strategy did nothing. "
        "Users of one run share a model, so it is a guide only.",
    ),
    "mse_train": Term(
        "Error on known ratings", "The mean squared error on ratings that the model saw.", ".2f"
    ),
    "mse_test": Term(
        "Error on unseen ratings",
        "The mean squared error on the true ratings that the model did not see. Lower is better.",
        ".2f",
    ),
}


def term_of(key: str) -> Term:
    """What is not in the glossary stands for itself."""
    return TERMS.get(key) or Term(key)


def name_of_term(key: str) -> str:
    return term_of(key).name
