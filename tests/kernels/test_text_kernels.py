import re

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from vaderSentiment import vaderSentiment as vader

from polarspark.kernels.text import patterns
from polarspark.kernels.text.patterns import find_words
from polarspark.kernels.text.tfidf import Vocabulary
from polarspark.kernels.text.tokens import tokenize
from polarspark.kernels.text.vader import compound, labels, load_lexicon


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Joe's dog don’t, COVID-19!", "joe dog dont covid 19"),
        ("see https://a.example/x?y=1 www.example.org example.org/#top now", "see now"),
        ("@someone @a.b@c.example #tag fish &amp; chips", "fish chips"),
        ("CAFÉ cafe\u0301 भारत", "café café भारत"),
        ("日本語", "日本 本語"),
    ],
)
def test_words(text, words):
    assert find_words(text) == words.split()
    assert tokenize([None, text, ""]).to_arrow().to_pylist() == [[], words.split(), []]


def test_skipping_the_search_for_links_and_tags_changes_no_word(monkeypatch):
    parts = ["www", "co", "É", "x1", "amp;", "s", "://", *".,/#@&'_-(\uff03\uff20\uff0f"]
    texts = ["".join(row) for row in np.random.default_rng(0).choice(parts, (5000, 5))]
    quick = list(map(find_words, texts))
    monkeypatch.setattr(patterns, "_may_hold_more_than_words", re.compile(""))
    assert quick == list(map(find_words, texts))


def test_vectors_equal_scikit_learn():
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in random.zipf(1.5, 8) % 40) for _ in range(200)]
    vocabulary = Vocabulary.fit(tokenize(texts))
    theirs = TfidfVectorizer(min_df=2)
    expected = theirs.fit_transform(texts)[:, [theirs.vocabulary_[w] for w in vocabulary.words]]
    assert len(vocabulary.words) == len(theirs.vocabulary_)
    assert np.allclose(vocabulary.vectors(tokenize(texts)).toarray(), expected.toarray())


def expected_scores(texts):
    analyzer = vader.SentimentIntensityAnalyzer()
    return [analyzer.polarity_scores(text)["compound"] for text in texts]


def test_sentiment_equals_vader_where_its_rules_meet():
    parts = [
        *[
            "no",
            "or",
            "nor",
            "never",
            "so",
            "this",
            "without",
            "doubt",
            "least",
            "at",
            "very",
            "but",
            "BUT",
            "kind",
            "of",
            "sort",
            "not",
        ],
        *[
            "good",
            "GOOD",
            "bad",
            "great!!!",
            "sad?",
            "hate",
            "love",
            "VERY",
            "barely",
            "isn't",
            "table",
            ":)",
            ":-(",
            "??",
            "😀",
            "a😡b",
            "🔛",
        ],
        *vader.SPECIAL_CASES,
        *("just enough", "kind of", "never so", "without doubt", "\u00a0", "\n", "ok,", "'no'"),
    ]
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(parts, random.integers(12))) for _ in range(6000)]
    assert compound(texts, load_lexicon()).tolist() == expected_scores(texts)


def test_sentiment_equals_vader_on_real_tweets(shared_data):
    import pandas as pd

    texts = pd.read_csv(shared_data / "vader-tweets" / "posts.csv")["text"].tolist()
    assert compound(texts, load_lexicon()).tolist() == expected_scores(texts)


@pytest.mark.parametrize("texts", [[], [""], ["table"]])
def test_sentiment_of_nothing_is_zero(texts):
    assert compound(texts, load_lexicon()).tolist() == [0] * len(texts)


def test_labels_include_the_edge_of_the_band():
    assert labels(np.array([0.05, 0.0499, -0.0499, -0.05])).tolist() == [1, 0, 0, -1]
