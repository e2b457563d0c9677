import shutil
import subprocess
import sys
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from polarspark import InputError, fit_hashtag_recommender, load_hashtag_model, run_job
from polarspark.hashtags.evaluation import split_posts
from polarspark.hashtags.generate import generate_block
from polarspark.hashtags.model import HashtagModel
from polarspark.hashtags.recommender import Sample
from polarspark.kernels.hashtags.corpus import read_texts
from polarspark.kernels.hashtags.suggester import Suggester
from polarspark.options.hashtags import HashtagTrialOptions, MethodOptions

STORED = Path(__file__).parents[1] / "fixtures" / "hashtag-model-v1"
QUERIES = {"007": "flour in the oven", "7": "tram and bus #transit", "=x": "qqq", "empty": ""}


@pytest.fixture(scope="module")
def posts():
    return generate_block(0, 600, 0).to_pandas()[["post_id", "text"]]


@pytest.fixture(scope="module")
def output(spark, posts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recommend")
    posts.to_parquet(folder / "history.parquet")
    pd.DataFrame(QUERIES.items(), columns=["id", "text"]).to_csv(folder / "new.csv", index=False)
    paths = {"input": folder / "history.parquet", "queries": folder / "new.csv"}
    run_job("hashtag-recommend", spark, output=folder / "out", explain=True, top_k=3, **paths)
    return folder / "out"


@pytest.mark.smoke
def test_the_job_and_the_loaded_model_agree(output):
    found = pd.read_parquet(output / "suggestions").sort_values("rank").groupby("post_id")
    model = load_hashtag_model(output / "model")
    assert found.groups.keys() == QUERIES.keys()
    for post_id, rows in found:
        expected = model.suggest(QUERIES[post_id], 3, explain=True)
        assert rows["hashtag"].tolist() == [each.hashtag for each in expected]
        assert rows["score"].tolist() == pytest.approx([each.score for each in expected], abs=1e-5)
        assert rows["words"].map(list).tolist() == [each.words for each in expected]
    firsts = found.first()
    assert firsts.loc["007", "hashtag"] == "baking"
    assert firsts["source"].to_dict() == {
        "007": "text",
        "7": "text",
        "=x": "popular",
        "empty": "popular",
    }


def test_order_partitions_and_id_type_change_nothing(spark, posts, output):
    shuffled = posts.sample(frac=1, random_state=0).astype({"post_id": str})
    model = fit_hashtag_recommender(spark.createDataFrame(shuffled).repartition(3))
    saved = load_hashtag_model(output)
    for text in QUERIES.values():
        assert model.suggest(text, explain=True) == saved.suggest(text, explain=True)


def test_posts_without_ids_come_back_with_their_text(spark, output):
    queries = spark.createDataFrame([("flour oven",), ("tram bus",), ("tram bus",)], "text string")
    rows = load_hashtag_model(output).recommend(queries, k=1).collect()
    assert sorted((r.text, r.hashtag) for r in rows) == [
        ("flour oven", "baking"),
        ("tram bus", "transit"),
    ]
    assert len({row.post_id for row in rows}) == 2


def test_the_index_stays_within_its_limit_and_nmf_survives_saving(spark, posts, tmp_path):
    frame = spark.createDataFrame(posts)
    model = fit_hashtag_recommender(frame, max_posts=100, method="mixed-nmf", widen="similarity")
    assert 90 <= model.n_indexed <= 100 < model.n_tagged
    model.save(tmp_path / "model")
    assert load_hashtag_model(tmp_path / "model").suggest("tram bus") == model.suggest("tram bus")


def test_a_stored_version_1_model_answers_without_spark():
    program = (
        "import sys; sys.modules['pyspark'] = None; import polarspark;"
        f"best = polarspark.load_hashtag_model({str(STORED)!r}).suggest('flour and oven')[0];"
        "print(best.hashtag, round(best.score, 2))"
    )
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert said.stdout.split() == ["baking", "0.89"], said.stderr


def test_a_damaged_model_is_refused_by_name(tmp_path):
    copy = shutil.copytree(STORED, tmp_path / "copy")
    (copy / "arrays.npz").write_bytes((copy / "arrays.npz").read_bytes()[:-50])
    with pytest.raises(InputError, match=r"copy is damaged"):
        load_hashtag_model(copy)


def sample_of(texts, seconds):
    return Sample(pa.table({"seconds": pa.array(seconds, pa.float64())}), *read_texts(texts), 0, 0)


@pytest.mark.parametrize("split", ["folds", "time"])
def test_copies_of_a_post_are_never_on_both_sides(split):
    kinds = np.random.default_rng(0).integers(150, size=200)
    sample = sample_of([f"some w{kind} words #t{n}" for n, kind in enumerate(kinds)], range(200))
    splits = split_posts(sample, HashtagTrialOptions(split=split))
    assert all(len(test) and not {*kinds[train]} & {*kinds[test]} for train, test in splits)
    if split == "time":
        assert splits[0][0].max() < splits[0][1].min()
    else:
        assert sorted(np.concatenate([test for _, test in splits])) == list(range(200))


def test_a_split_by_time_needs_times():
    sample = sample_of([f"some w{n} words #a" for n in range(20)], [None] * 20)
    with pytest.raises(InputError, match='columns="time=NAME"'):
        split_posts(sample, HashtagTrialOptions(split="time"))


@pytest.mark.smoke
def test_the_evaluation_job(spark, tmp_path):
    grid = {"method": "popular,ranker,knn,nmf", "folds": 2, "factors": 6, "neighbours": "5,20"}
    run_job("hashtag-evaluate", spark, input="generated:900", output=tmp_path / "out", **grid)
    tables = {
        name: pd.read_parquet(tmp_path / "out" / name)
        for name in ("metrics", "grid", "levels", "comparisons", "networks")
    }
    scores = tables["metrics"].pivot(index="method", columns="metric", values="value")["map@5"]
    assert scores["ranker"] > scores["knn"] > 2 * scores["popular"] > 0
    assert len(tables["grid"]) == 2 * (2 + 2 * 2 * 3)
    assert tables["levels"].query("k == 5").set_index("method")["map"].to_dict() == scores.to_dict()
    lead = tables["comparisons"].query("first == 'ranker' and second == 'popular'").iloc[0]
    assert lead["difference"] == pytest.approx(scores["ranker"] - scores["popular"])
    assert lead["p_value"] < 0.001
    assert (tables["networks"]["n_cliques"] > 0).tolist() == [True, True]


def fitted(texts):
    """A model without Spark, from texts that are all fit to learn from."""
    ids = [str(n) for n in range(len(texts))]
    return HashtagModel(Suggester.fit(*read_texts(texts), ids, MethodOptions()), len(texts), 0)


def test_a_saved_model_holds_no_phone_number_and_no_part_of_an_address(tmp_path):
    contact = "ring +44 20 7946 0958 or (202) 555-0143, write to jane.doe@mail.example.org"
    fitted([f"{contact} about flat {n} #rent" for n in range(3)]).save(tmp_path / "model")
    words = load_hashtag_model(tmp_path / "model").suggester.encoder.terms.words
    assert {*words} <= {*["ring", "or", "write", "to", "about", "flat", "0", "1", "2", "+", "44"]}
    assert "flat" in words


def test_a_tag_is_suggested_as_it_is_usually_spelled_and_never_to_a_post_that_has_it():
    spellings = ["#Aydın", "#aydın", "#AYDIN"]
    model = fitted([f"incir zeytin pazar {tag} #ege" for tag in spellings])
    assert model.hashtags == ["aydın", "ege"]
    assert [each.hashtag for each in model.suggest("incir zeytin #AYDIN")] == ["ege"]


def test_japanese_posts_get_their_topics_tag():
    topics = {
        "天気": [
            "午後から強い雨が降るらしい",
            "台風が近づいて風が強い",
            "今朝は霜が降りて寒かった",
        ],
        "野球": [
            "九回裏に逆転の本塁打が出た",
            "先発投手が完封で勝利した",
            "内野の守備が見事だった",
        ],
        "読書": ["図書館で長編小説を借りた", "文庫本の続きが気になる", "この作家の短編集が好きだ"],
    }
    texts = [
        f"{first}。{second}。{'#＃'[first < second]}{tag}　#日常"
        for tag, sentences in topics.items()
        for first, second in permutations(sentences, 2)
    ]
    model = fitted(texts * 3)
    for tag, sentences in topics.items():
        for sentence in sentences:
            assert {each.hashtag for each in model.suggest(sentence, 2)} == {tag, "日常"}


def test_a_model_outlives_its_input(spark, posts, tmp_path):
    posts.to_parquet(source := tmp_path / "posts.parquet")
    model = fit_hashtag_recommender(spark.read.parquet(str(source)), method="knn")
    source.unlink()
    model.save(tmp_path / "model")
    queries = spark.createDataFrame([("flour oven",)], "text string")
    assert [row.hashtag for row in model.recommend(queries, k=1).collect()] == ["baking"]
