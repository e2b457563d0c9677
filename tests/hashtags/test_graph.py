import math
from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from polarspark import InputError, hashtag_graph, run_job
from polarspark.engine import runtime
from polarspark.hashtags.generate import generate_block
from polarspark.kernels.text.patterns import find_tags
from polarspark.kernels.text.tfidf import STOP_WORDS


@pytest.fixture(scope="module")
def posts():
    posts = generate_block(0, 500, 0).to_pandas()
    posts.loc[::7, "lang"] = "fr"
    posts.loc[0, "text"] = "#Café #CAFE\u0301 #transit"
    posts.loc[1, "text"] = "=cmd <b> great ＃café " + " ".join(f"#spam{n}" for n in range(500))
    return posts.drop(columns="author_id").assign(author="secretname")


@pytest.fixture(scope="module")
def truth(posts):
    """The tagged posts, their tags on two posts or more, and the cosines between all posts."""
    tagged = posts.assign(tags=posts["text"].map(lambda text: set(find_tags(text))))
    tagged = tagged[tagged["tags"].astype(bool) & ~tagged["text"].str.startswith("RT @")]
    tagged = tagged.reset_index(drop=True)
    usage = Counter(tag for tags in tagged["tags"] for tag in tags)
    rows = {
        t: [at for at, own in tagged["tags"].items() if t in own] for t in usage if usage[t] > 1
    }
    words = TfidfVectorizer(min_df=2, stop_words=list(STOP_WORDS), token_pattern=r"\w+")
    vectors = words.fit_transform(tagged["text"].str.replace(r"[#＃@]\S+", "", regex=True))
    return tagged, rows, (vectors @ vectors.T).toarray()


@pytest.fixture(scope="module")
def result(spark, posts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("graph")
    posts.to_csv(folder / "posts.csv", index=False)
    paths = {"input": folder / "posts.csv", "output": folder / "out"}
    return folder / "out", run_job("hashtag-graph", spark, neighbours=100, **paths)


def edges(table, column):
    return dict(zip(zip(table["source"], table["target"], strict=True), table[column], strict=True))


def shared_posts(rows):
    counts = {(a, b): len({*rows[a]} & {*rows[b]}) for a, b in combinations(sorted(rows), 2)}
    return {pair: count for pair, count in counts.items() if count}


@pytest.mark.smoke
def test_counts_and_sentiment_equal_brute_force(result, truth):
    tagged, rows, _ = truth
    analyzer = SentimentIntensityAnalyzer()
    scores = tagged["text"].map(lambda text: analyzer.polarity_scores(text)["compound"])
    scores = scores * (tagged["lang"] == "en")
    found = pd.read_parquet(result[0] / "hashtags")
    assert {*found["hashtag"]} == {*rows} >= {"café"}
    for tag in found.itertuples():
        sides = [(scores[rows[tag.hashtag]] * side >= 0.05).sum() for side in (1, -1)]
        assert [tag.n_posts, tag.positive, tag.negative] == [len(rows[tag.hashtag]), *sides]
        expected = min(sides) / max(sides) if max(sides) else math.nan
        assert tag.polarization == pytest.approx(expected, nan_ok=True)
    assert result[1]["funnel"]["tagged"] == len(tagged)


def test_both_graphs_equal_brute_force(result, truth):
    _, rows, cosines = truth
    pairs = pd.read_parquet(result[0] / "cooccurrence")
    assert edges(pairs, "count") == shared_posts(rows)
    jaccard = {(a, b): n / len({*rows[a], *rows[b]}) for (a, b), n in shared_posts(rows).items()}
    assert edges(pairs, "weight") == pytest.approx(jaccard)

    def total(a, b):
        return cosines[np.ix_(rows[a], rows[b])].sum()

    every = combinations(sorted(rows), 2)
    similar = {(a, b): total(a, b) / (math.sqrt(total(a, a) * total(b, b)) or 1) for a, b in every}
    found = edges(pd.read_parquet(result[0] / "similarity"), "similarity")
    assert found == pytest.approx({pair: s for pair, s in similar.items() if s >= 0.3}, abs=1e-5)


def test_published_similarity_and_npmi_on_shuffled_rows(spark, posts, truth):
    tagged, rows, cosines = truth
    frame = spark.createDataFrame(posts[["text"]].sample(frac=1, random_state=0)).repartition(3)
    with runtime.workspace():
        graph = hashtag_graph(
            frame, similarity="mean", weight="npmi", neighbours=99, stories="louvain"
        )
        similarity, pairs = graph.similarity.toPandas(), graph.cooccurrence.toPandas()
        assert graph.for_graphframes()[1].select("src", "dst").distinct().count() == 2 * len(pairs)
    means = {
        (a, b): cosines[np.ix_(rows[a], rows[b])].mean() for a, b in combinations(sorted(rows), 2)
    }
    expected = {pair: mean for pair, mean in means.items() if mean >= 0.15}
    assert edges(similarity, "similarity") == pytest.approx(expected, abs=1e-5)
    n = len(tagged)
    npmi = {
        (a, b): math.log(both * n / len(rows[a]) / len(rows[b])) / -math.log(both / n)
        for (a, b), both in shared_posts(rows).items()
    }
    assert edges(pairs, "weight") == pytest.approx(npmi)


def test_stories_are_the_planted_topics(result, truth):
    tagged = truth[0]
    stories = pd.read_parquet(result[0] / "stories")
    polarization = pd.read_parquet(result[0] / "hashtags").set_index("hashtag")["polarization"]
    for _, found in stories.groupby("graph"):
        assert {"transit", "housing", "cupfinal"} <= {tags[0] for tags in found["hashtags"]}
    for story in stories.itertuples():
        assert len({"transit", "housing", "cupfinal", "storm"} & {*story.hashtags}) <= 1
        touching = tagged[[bool(tags & {*story.hashtags}) for tags in tagged["tags"]]]
        most_used, *others = (len(truth[1][tag]) for tag in story.hashtags)
        if most_used > sum(others):
            continue  # a hub has a test of its own
        assert story.n_posts == len(touching)
        assert story.last_post.value == touching["created_at"].max().value
        mean = polarization[story.hashtags].mean()
        assert story.polarization == pytest.approx(mean, nan_ok=True)
    assert "tram" in next(s.words for s in stories.itertuples() if s.hashtags[0] == "transit")


def test_graph_files_open_and_no_output_names_an_author(result, truth):
    folder = result[0]
    for graph in (nx.read_gexf(folder / "graph.gexf"), nx.read_graphml(folder / "graph.graphml")):
        assert dict(graph.nodes(data="n_posts")) == {t: len(r) for t, r in truth[1].items()}
        assert graph["café"]["transit"]["count"] == 1
        assert graph["café"]["transit"]["cooccurrence"] == 1 / len(
            {*truth[1]["café"], *truth[1]["transit"]}
        )
    written = pd.read_parquet(folder / "rejects").to_csv() + (folder / "report.html").read_text()
    assert "secretname" not in written
    assert "@account" not in written
    assert not (folder / "authors").exists()


def test_one_tag_and_no_words_is_a_graph_without_links(spark, tmp_path):
    (tmp_path / "posts.csv").write_text("text\n#only\n")
    run_job("hashtag-graph", spark, input=tmp_path / "posts.csv", output=tmp_path / "out")
    assert pd.read_parquet(tmp_path / "out" / "hashtags")["hashtag"].tolist() == ["only"]
    assert pd.read_parquet(tmp_path / "out" / "stories").empty


def test_posts_without_a_hashtag_get_a_message(spark):
    with pytest.raises(InputError, match="None of the posts has a hashtag"):
        hashtag_graph(spark.createDataFrame([("we are #1",), ("plain",)], "text string"))


def posts_of(spark, texts):
    return spark.createDataFrame([(text,) for text in texts], "text string")


def test_spellings_are_one_tag_and_no_phone_number_or_address_is_a_word(spark):
    tags = ["İzmir", "İZMİR", "izmir", "Aydın", "aydın", "AYDIN", "Straße", "straße", "STRASSE"]
    texts = [f"#{tag} #a #b call (202) 555-0143, or jane.doe@example.org today" for tag in tags]
    graph = hashtag_graph(posts_of(spark, texts))
    counts = dict(zip(graph.nodes["hashtag"], graph.nodes["n_posts"], strict=True))
    assert counts == {"a": 9, "b": 9, "izmir": 3, "aydın": 3, "straße": 3}
    assert {word for story in graph.stories.collect() for word in story.words} == {"call", "today"}


def test_a_hubs_other_posts_are_not_its_storys(spark):
    texts = 60 * ["#hub"] + 20 * ["#big"] + ["#hub #big"] + 3 * ["#hub #big #a #b #c"] + ["#a"]
    (story,) = hashtag_graph(posts_of(spark, texts)).stories.collect()
    assert (story.hashtags, story.n_posts) == (["hub", "big", "a", "b", "c"], 5)


def test_long_lists_of_tags_are_refused_before_they_are_paired_or_else_left_out(spark):
    random = np.random.default_rng(0)
    lists = [" ".join(f"#t{n}" for n in random.choice(4000, 900, False)) for _ in range(20)]
    posts = posts_of(spark, [*lists, "#t1 #t2"])
    with pytest.raises(InputError, match=r"up to 7,\d{3},\d{3} pairs.*max_post_tags=50"):
        hashtag_graph(posts)
    with runtime.workspace():
        graph = hashtag_graph(posts, max_post_tags=50, max_tags=100)
        assert [tuple(pair)[:3] for pair in graph.cooccurrence.collect()] == [("t1", "t2", 1)]
    assert graph.n_unpaired == 20
