import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

from polarspark.kernels.reviews.models import (
    INVERSE_PENALTY,
    LogisticSentiment,
    PooledSentiment,
    lexicon_distribution,
    pooling_weights,
)
from polarspark.kernels.reviews.text import (
    count_terms,
    mean_norms,
    review_tokens,
    word_columns,
)


def counts_of(texts):
    return count_terms(review_tokens(pa.array(texts, pa.string())))


def noisy_reviews(n=200):
    rng = np.random.default_rng(0)
    positive = rng.random(n) < 0.6
    words = np.array(["fine", "warm", "film", "plot", "dull", "flat"])
    lean = np.array([6, 5, 3, 3, 2, 1]) / 20
    texts = [" ".join(rng.choice(words, 6, p=lean if up else lean[::-1])) for up in positive]
    return texts, positive


def test_markup_and_case_are_ignored_but_word_order_is_not():
    counts = counts_of(["Not good.<br /><br />At all!", "not good at all !", "good not at all !"])
    assert (counts[0] != counts[1]).nnz == 0
    assert (counts[0] != counts[2]).nnz > 0
    assert counts[0, word_columns(["good", "br"])].toarray().tolist() == [[1, 0]]


def test_a_review_is_counted_alike_in_any_batch():
    together = counts_of(["", "first one", "...", "second one", ""])
    assert (together[3] != counts_of(["second one"])).nnz == 0
    assert together.getnnz(axis=1).tolist() == [0, 4, 0, 4, 0]
    assert counts_of([""]).nnz == 0


def test_mean_norms_count_listed_words_only():
    norms = pd.DataFrame({"valence": [8.0, 2.0], "arousal": [5.0, 8.0]}, index=["joy", "war"])
    means = mean_norms(review_tokens(pa.array(["Joy, joy and war", "nothing"])), norms)
    np.testing.assert_allclose(means, [[6, 6], [np.nan, np.nan]])


def test_logistic_model_equals_scikit_learn():
    texts, positive = noisy_reviews()

    def terms(text):
        words = text.split()
        return words + [f"{a} {b}" for a, b in zip(["^", *words], words, strict=False)]

    vectors = TfidfVectorizer(analyzer=terms, sublinear_tf=True).fit_transform(texts)
    oracle = LogisticRegression(C=INVERSE_PENALTY, solver="liblinear", tol=1e-8)
    expected = oracle.fit(vectors, positive).predict_proba(vectors)[:, 1]
    counts = counts_of(texts)
    scores = LogisticSentiment.fit(counts, positive).score(counts, [])
    assert scores == pytest.approx(expected, abs=0.01)


def test_pooled_model_without_a_lexicon_is_naive_bayes():
    texts, positive = noisy_reviews()
    counts, genres = counts_of(texts), [[]] * len(texts)
    model = PooledSentiment.fit(counts, positive, genres, {}, 10)
    words = counts[:, model.columns]
    expected = MultinomialNB().fit(words, positive).predict(words)
    assert ((model.score(counts, genres) > 0.5) == expected).mean() > 0.98


def test_genres_vote_and_unknown_ones_use_the_general_model():
    sizes = {"horror": 10, "comedy": 20, "family": 20}
    genres = [[genre] for genre, size in sizes.items() for _ in range(size)]
    texts = ["scary", "gentle"] * 25
    positive = np.array([True, False] * 5 + [False, True] * 20)
    model = PooledSentiment.fit(counts_of(texts), positive, genres, {}, 10)
    asked = [["horror"], ["comedy"], ["horror", "comedy", "family"], ["western"], []]
    scores = model.score(counts_of(["scary"] * 5), asked)
    assert (scores > 0.5).tolist() == [True, False, False, False, False]
    assert scores[1] < scores[2]
    assert scores[3] == scores[4]


def test_lexicon_distribution_worked_by_hand():
    negative, positive = lexicon_distribution(np.array([1, 1, -1, 0, 0]))
    assert positive == pytest.approx([1 / 3, 1 / 3, 1 / 300, 0.165, 0.165])
    assert negative == pytest.approx([1 / 300, 1 / 300, 1 / 3, 0.33, 0.33])


def test_pooling_weights_follow_the_log_odds_of_being_right():
    assert pooling_weights(np.array([0.1, 0.25])) == pytest.approx([2 / 3, 1 / 3])
    assert pooling_weights(np.array([0.0, 0.9]))[0] == pytest.approx(1, abs=1e-3)
