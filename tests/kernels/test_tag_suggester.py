import pickle
from collections import Counter
from typing import get_args

import numpy as np
import pyarrow as pa
import pytest
from scipy import optimize, sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from polarspark.hashtags.generate import generate_block
from polarspark.kernels.hashtags import published, suggester
from polarspark.kernels.hashtags.corpus import read_texts
from polarspark.kernels.hashtags.metrics import average_precision, twin_groups
from polarspark.kernels.hashtags.neural_net import Network
from polarspark.kernels.hashtags.suggester import Suggester
from polarspark.kernels.hashtags.terms import Terms
from polarspark.kernels.hashtags.trials import Fold, fits
from polarspark.kernels.text.patterns import find_tags, find_words
from polarspark.kernels.text.tfidf import STOP_WORDS
from polarspark.kernels.text.tokens import tokenize
from polarspark.options.hashtags import HashtagTrialOptions, Method, MethodOptions

TEXTS = [text for text in generate_block(0, 900, 0)["text"].to_pylist() if "#" in text]


def fit(texts=TEXTS, **options):
    ids = [str(n) for n in range(len(texts))]
    return Suggester.fit(*read_texts(texts), ids, MethodOptions(**options))


def suggest(model, *texts, k=5, explain=False):
    return pa.concat_tables(model.suggest(texts, k, explain)).to_pandas()


@pytest.fixture(scope="module", params=[m for m in get_args(Method) if m != "popular-1"])
def model(request):
    return fit(method=request.param)


def test_every_post_gets_k_tags_that_it_lacks_best_first(model):
    texts = [*TEXTS[:40], "", "#transit", "qqq zzz"]
    for row, found in suggest(model, *texts).groupby("row"):
        assert found["rank"].tolist() == [1, 2, 3, 4, 5]
        assert found["score"].is_monotonic_decreasing
        assert len({*found["hashtag"]} - {*find_tags(texts[row])}) == 5


def test_unknown_words_get_popular_tags_marked_as_such(model):
    usage = Counter(tag for text in TEXTS for tag in find_tags(text))
    found = suggest(model, "qqq zzz:", k=3, explain=True)
    assert found["hashtag"].tolist() == sorted(usage, key=lambda tag: (-usage[tag], tag))[:3]
    assert set(found["source"]) == {"popular"}


def test_a_post_gets_the_same_tags_alone_and_in_a_batch(model):
    together = suggest(model, *TEXTS[:300])
    for row in (0, 255, 256, 299):
        own = together[together["row"] == row]
        assert suggest(model, TEXTS[row])["hashtag"].tolist() == own["hashtag"].tolist()


@pytest.mark.parametrize("quick_to_build", [0, 10**9])
def test_the_copy_for_tasks_gives_the_same_answers(model, monkeypatch, quick_to_build):
    monkeypatch.setattr(suggester, "_QUICK_TO_BUILD", quick_to_build)
    sent = pickle.loads(pickle.dumps(model.for_tasks(explain=True)))
    assert list(sent.suggest(TEXTS[:9], 5, True)) == list(model.suggest(TEXTS[:9], 5, True))


@pytest.mark.parametrize("method", get_args(Method))
@pytest.mark.parametrize("texts", [["one two three #a"], ["of the and #a", "it is so #a #b"]])
def test_tiny_corpora_fit(method, texts):
    model = fit(texts, method=method, widen="similarity")
    assert suggest(model, "one of the")["hashtag"][0] == "a"


def test_reasons_are_the_posts_own_words_and_posts_with_the_tag():
    first = suggest(fit(), "the flour and the oven", explain=True).iloc[0]
    assert (first["hashtag"], {*first["words"]}) == ("baking", {"flour", "oven"})
    assert ["#baking" in TEXTS[int(at)] for at in first["nearest_posts"]] == [True] * 3


def test_knn_cosines_equal_scikit_learn():
    words = TfidfVectorizer(analyzer=lambda t: [w for w in find_words(t) if w not in STOP_WORDS])
    indexed = words.fit_transform(TEXTS[20:])
    expected = -np.sort(-(words.transform(TEXTS[:20]) @ indexed.T).toarray())[:, :7]
    model = fit(TEXTS[20:], method="knn", neighbours=7)
    _, nearest = model.rank(model.encoder.encode(*read_texts(TEXTS[:20])), 5)
    assert np.allclose(nearest.data.reshape(20, 7), expected, atol=1e-5)


def test_a_graph_adds_the_tags_linked_to_those_of_the_neighbours():
    texts = ["red apple pie #fruit", "blue sky above #fruit #sky", *["other words here #x"] * 3]
    plain, widened = (
        suggest(fit(texts, method="knn", widen=widen), "apple", k=2)
        for widen in ("none", "cooccurrence")
    )
    assert plain[["hashtag", "source"]].values.tolist() == [["fruit", "text"], ["x", "popular"]]
    assert widened["hashtag"].tolist() == ["fruit", "sky"]


def test_projection_equals_non_negative_least_squares():
    random = np.random.default_rng(0)
    basis, rows = random.random((30, 3)) ** 4, random.random((5, 30)) ** 4
    expected = [optimize.nnls(basis, row)[0] for row in rows]
    assert np.allclose(published.project(sparse.csr_matrix(rows), basis), expected, atol=0.01)


def test_network_gradients_equal_finite_differences():
    random = np.random.default_rng(0)
    network = Network(np.zeros(3), np.ones(3), *map(random.standard_normal, ((3, 4), 4, 4, 3)))
    inputs, filled = random.standard_normal((10, 3)), np.arange(5) < np.array([[5], [3]])
    target = np.eye(5)[[1, 2]]

    def loss():
        return -np.log(network._forward(inputs, filled)[1][target > 0]).mean()

    for weight, gradient in zip(
        network[2:], network.gradients(inputs, filled, target), strict=True
    ):
        for at in np.ndindex(weight.shape):
            before = loss()
            weight[at] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[at], abs=1e-4)


def test_average_precision_worked_example():
    hits = np.array([[1, 0, 1, 0, 0], [0, 1, 0, 0, 0], [1, 1, 1, 1, 1]], bool)
    assert average_precision(hits, np.array([3, 1, 9])) == pytest.approx([5 / 9, 0.5, 1])


def test_twins_ignore_order_case_tags_and_numbers():
    first, twin, other = twin_groups(
        tokenize(["Day 1 of rain #a", "rain of DAY 2", "day of sun"]), 0
    )
    assert first == twin != other


def test_a_tag_is_cut_into_known_words():
    terms = Terms.fit(tokenize(["small business week", "mall sin"]))
    assert terms._cut("smallbusinessweek22") == ["small", "business", "week"]


def mean_precisions(texts):
    words, tags = read_texts(texts)
    test = np.arange(len(texts)) % 3 == 0
    fold = Fold(words, tags, np.flatnonzero(~test), np.flatnonzero(test))
    n_true, options = np.diff(tags.counts()[test].indptr), HashtagTrialOptions(factors=10)
    trials = [trial for fit in fits(options) for trial in fold.trials(fit, options)]
    return {trial.setting: average_precision(trial.hits, n_true).mean() for trial in trials}


@pytest.mark.parametrize("one_event", [False, True])
def test_the_default_beats_every_published_setting_on_a_few_hundred_posts(one_event):
    texts = [f"{text} #vote" if one_event and at % 5 else text for at, text in enumerate(TEXTS)]
    scores = mean_precisions(texts)
    assert max(scores, key=scores.get).method == "ranker"


def test_hidden_tags_do_not_reach_the_features():
    random = np.random.default_rng(0)
    texts = [f"{text.split('#')[0]} #t{random.integers(50)}" for text in TEXTS]
    assert max(mean_precisions(texts).values()) < 0.12  # chance is 0.046
