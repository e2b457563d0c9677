import re

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from vaderSentiment import vaderSentiment as vader

from polarspark.kernels.text import patterns
from polarspark.kernels.text.patterns import find_tags, find_words, fold_tag
from polarspark.kernels.text.tfidf import Vocabulary
from polarspark.kernels.text.tokens import split_at_spaces, tokenize, without_phone_numbers
from polarspark.kernels.text.vader import compound, labels, load_lexicon


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Joe's dog don’t, COVID-19!", "joe dog dont covid 19"),
        ("see https://a.example/x?y=1 www.example.org example.org/#top now", "see now"),
        ("@someone @a.b@c.example #tag fish &amp; chips", "fish chips"),
        ("CAFÉ cafe\u0301 भारत", "café café भारत"),
        ("日本語", "日本 本語"),
        ("İzmir İZMİR", "izmir izmir"),
        ("mail (jane.o'doe+x@mail.example.org), thanks@someone", "mail thanks"),
        ("連絡はtaro＠example.jpまで", "連絡 絡は"),
    ],
)
def test_words(text, words):
    assert find_words(text) == words.split()
    assert tokenize([None, text, ""]).to_arrow().to_pylist() == [[], words.split(), []]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("call (202) 555-0143 now", "call now"),
        ("+33 6 12 34 56 78 or tel:2025550143 or 555.0143x12", "or tel or"),
        ("電話０３－１２３４－５６７８", "電話"),
        ("covid 19 cost 1,000 in 2020", "covid 19 cost 1 000 in 2020"),
    ],
)
def test_phone_numbers_are_no_words(text, words):
    kept = without_phone_numbers(tokenize(["room 101", text, "2021 ended"]))
    assert kept.to_arrow().to_pylist() == [["room", "101"], words.split(), ["2021", "ended"]]


def assert_tags(cases):
    """In a whole text, and piece by piece as the jobs read it."""
    assert {text: find_tags(text) for text in cases} == cases
    in_pieces = split_at_spaces(list(cases)).expand(find_tags)
    assert in_pieces.to_arrow().to_pylist() == list(cases.values())


def test_tags():
    assert_tags(
        {
            "#Café #CAFÉ #cafe\u0301 ＃café": ["café"] * 4,
            "#İstanbul #İSTANBUL #istanbul": ["istanbul"] * 3,
            "#भारत #日本語　#ışık": ["भारत", "日本語", "ışık"],
            "#1 example.org/#top https://a.example/x?y=#z &#39; a#b #️⃣ #a#b": [],
            "#one/#two\n#3rd, https://a.example/#no #yes": ["one", "two", "3rd", "yes"],
            "𠀡#inword 😀#after": ["after"],
        }
    )


def test_twitters_conformance_cases(shared_data):
    import yaml

    suites = yaml.safe_load((shared_data / "twitter-text" / "extract.yml").read_text())["tests"]
    cases = {
        case["text"]: [
            fold_tag(t if isinstance(t, str) else t["hashtag"]) for t in case["expected"]
        ]
        for name, suite in suites.items()
        if name.startswith("hashtags")
        for case in suite
    }
    assert len(cases) > 60
    assert_tags(cases)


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
