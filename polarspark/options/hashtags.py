"""Options of the three hashtag jobs."""

from typing import Annotated, Literal, get_args

from pydantic import Field, field_validator

from polarspark.options.base import Count, Job, Options, PathText, Seeded, Several, Share
from polarspark.options.posts import PostsOptions
from polarspark.options.reading import ReadingJob

Method = Literal["ranker", "knn", "nmf", "mixed-nmf", "asymmetric-nmf", "popular", "popular-1"]
Widen = Literal["none", "similarity", "cooccurrence"]
Factors = Annotated[int, Field(ge=1, le=500)]
Neighbours = Annotated[int, Field(ge=1, le=1000)]
TopK = Annotated[int, Field(ge=1, le=40)]


class GraphOptions(Seeded):
    min_count: Count | None = None
    """Posts that a tag needs. Default: 1, 2, 3 or 5 as the tagged posts grow in number."""
    neighbours: Neighbours = 20
    """Links that each tag keeps in the similarity table, the stories and the drawings."""
    similarity: Literal["cosine", "mean"] = "cosine"
    """cosine: of two tags' mean post vectors. mean: mean cosine of their posts, as published."""
    min_similarity: Share | None = None
    """The weakest similarity that is a link. Default: 0.3 for cosine, 0.15 for mean."""
    weight: Literal["jaccard", "npmi"] = "jaccard"
    """How co-occurrence is weighted."""
    stories: Literal["cliques", "louvain"] = "cliques"
    """Merged maximal cliques, or Louvain communities."""
    max_tags: Annotated[int, Field(ge=2, le=200_000)] = 20_000
    """Similarity, stories and graph files cover this many of the most used tags."""
    max_post_tags: Annotated[int, Field(ge=2)] = 1000
    """A post with more hashtags than this is left out of the co-occurrence graph."""
    max_pairs: Count = 5_000_000
    """Stop if the posts with more than 50 hashtags make more pairs of tags than this."""
    sides: Several[str] = ()
    """The two labels that are the sides, such as D R. Default: the two that most authors have."""
    author_table: bool = False
    """Also give the table authors, with each author's side. That is sensitive personal data."""

    @field_validator("sides")
    @classmethod
    def _two_labels(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        if labels and not len(labels) == len({*labels}) == 2:
            raise ValueError("it takes two different labels")
        return labels

    @property
    def similarity_threshold(self) -> float:
        usual = 0.3 if self.similarity == "cosine" else 0.15
        return usual if self.min_similarity is None else self.min_similarity


class MethodOptions(Seeded):
    method: Method = "ranker"
    """ranker is fitted to your posts. The others are the published methods."""
    neighbours: Neighbours = 20
    """Posts that vote, for knn and the NMF methods."""
    factors: Factors = 10
    """Latent factors, for the NMF methods."""
    widen: Widen = "none"
    """The graph whose links add candidates, for knn and the NMF methods."""
    max_posts: Annotated[int, Field(ge=10, le=3_000_000)] = 1_000_000
    """The most posts in the index. Beyond it, a hash of the text picks the sample."""


class SuggestOptions(Options):
    top_k: TopK = 5
    """Tags to suggest for each post."""
    explain: bool = False
    """Add the words and the nearest posts behind each suggestion."""


class HashtagTrialOptions(Seeded):
    method: Annotated[Several[Method], Field(min_length=1)] = get_args(Method)
    """The methods to compare."""
    split: Literal["folds", "time"] = "folds"
    """folds: cross-validation. time: test on the newest of --folds equal parts."""
    folds: Annotated[int, Field(ge=2, le=20)] = 5
    """Parts that the posts are cut into. Posts with the same words stay in one part."""
    top_k: TopK = 5
    """The k of MAP@k and of the hit rate."""
    factors: Annotated[Several[Factors], Field(min_length=1)] = (10, 40)
    """Latent factors to try, for the NMF methods."""
    neighbours: Annotated[Several[Neighbours], Field(min_length=1)] = (5, 20, 50)
    """Numbers of voting posts to try, for knn and the NMF methods."""
    widen: Annotated[Several[Widen], Field(min_length=1)] = get_args(Widen)
    """Graphs to try for adding candidates."""
    max_posts: Annotated[int, Field(ge=10, le=1_000_000)] = 200_000
    """Evaluate on a sample of this many tagged posts, if there are more."""
    max_queries: Count = 4000
    """Test posts that are scored in each fold."""


class HashtagGraphJob(GraphOptions, PostsOptions, ReadingJob):
    input: PathText
    """Posts: a file, folder or glob, or table:NAME. generated:N makes up N posts to try it on."""


class HashtagRecommendJob(SuggestOptions, MethodOptions, PostsOptions, Job):
    input: PathText | None = None
    """Tagged posts to learn from: a file, folder or glob, table:NAME, or generated:N."""
    queries: PathText | None = None
    """Posts to suggest tags for. Without it, only the model is written."""
    query_columns: str | None = None
    """--columns for the queries, where it differs from the input."""
    load: PathText | None = None
    """Use a saved model/ in place of --input."""


class HashtagEvaluateJob(HashtagTrialOptions, PostsOptions, ReadingJob):
    input: PathText
    """Tagged posts: a file, folder or glob, table:NAME, or generated:N."""
