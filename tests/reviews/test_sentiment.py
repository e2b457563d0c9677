import numpy as np
import pandas as pd
import pytest

from polarspark import InputError, read_reviews, score_reviews
from polarspark.io.reviews import load_reviews
from polarspark.options.ratings import ScaleOptions
from polarspark.reviews.summary import VARIABLES, review_correlations


def test_no_review_is_scored_by_a_model_that_saw_its_item(spark):
    # A film's name is all there is to learn, so only a leak could beat a guess.
    rows = [(n, n % 60, 10 if n % 2 else 1, f"film{n % 60} take{n}") for n in range(600)]
    reviews = read_reviews(
        spark, spark.createDataFrame(rows, ["review_id", "item_id", "rating", "text"])
    )

    def accuracy(scored):
        table = scored.toPandas()
        return ((table["sentiment"] > 0.5) == (table["rating"] > 5)).mean()

    assert accuracy(score_reviews(reviews)) < 0.6
    assert accuracy(score_reviews(reviews, train=reviews)) == 1


def test_a_review_that_variants_share_is_not_scored_by_a_model_that_saw_it(spark):
    # The ratings are independent of the words, so only a leak could beat a guess.
    rng = np.random.default_rng(0)
    rows = [
        (f"product {n % 30} in size {size}", rating, text)
        for n, rating in enumerate(rng.choice([1, 5], 300).tolist())
        for text in [" ".join(f"w{word}" for word in rng.integers(3000, size=12))]
        for size in range(4)
    ]
    scored = score_reviews(spark.createDataFrame(rows, ["item_id", "rating", "text"])).toPandas()
    assert len(scored) == 1200
    assert ((scored["sentiment"] > 0.5) == (scored["rating"] > 3)).mean() < 0.6


def test_the_scale_decides_which_reviews_are_positive(spark, review_table):
    reviews = spark.createDataFrame(review_table.assign(rating=review_table["rating"] + 20))
    with pytest.raises(InputError, match=r"600 of 600 are above it. Check scale="):
        score_reviews(reviews, scale="0:30")
    scored = score_reviews(reviews, scale="21:30").toPandas()
    assert ((scored["sentiment"] > 0.5) == (scored["rating"] > 25)).all()


def test_order_partitioning_and_id_type_change_no_score(spark, review_table):
    def scores(table, partitions):
        frame = spark.createDataFrame(table).repartition(partitions)
        scored = score_reviews(frame, max_train_reviews=300).toPandas()
        return scored.sort_values("review_id")["sentiment"].to_numpy()

    numbered = review_table.astype({"item_id": int})
    np.testing.assert_array_equal(
        scores(numbered, 1), scores(numbered.astype({"item_id": str})[::-1], 3)
    )


def test_reviews_without_ids_or_ratings_are_scored_by_a_pooled_model(spark, review_table):
    new = spark.createDataFrame(
        [("a", "Superb, and moving."), ("a", "So dull")], ["item", "review"]
    )
    train = spark.createDataFrame(review_table.drop(columns="item_id"))
    rows = score_reviews(new, train, method="pooled").orderBy("sentiment").collect()
    assert [(row.text, row.sentiment > 0.5) for row in rows] == [
        ("So dull", False),
        ("Superb, and moving.", True),
    ]
    assert rows[0].review_id != rows[1].review_id


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="rating"), "no ratings.*train="),
        (lambda table: table.query("rating > 5"), "both sides"),
        (lambda table: table.assign(text="..."), "no words"),
    ],
)
def test_reviews_that_teach_nothing_are_refused(spark, review_table, change, message):
    with pytest.raises(InputError, match=message):
        score_reviews(spark.createDataFrame(change(review_table)))


def test_every_row_of_a_file_is_used_or_counted(spark, tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_text(
        'Review ID,asin,Stars,reviewText\n1,007,5,"Two\nlines"\n1,007,5,"Two\nlines"\n'
        "2,007,99,Unrated\n3,7,1, \n4,7,8,Too high\n5,7,1,Poor\n"
    )
    loaded = load_reviews(spark, path, ScaleOptions(scale="1:5", missing=99))
    assert sorted(map(tuple, loaded.frame.select("item_id", "text", "rating").collect())) == [
        ("007", "Two\nlines", 5),
        ("007", "Unrated", None),
        ("7", "Poor", 1),
    ]
    assert loaded.counts.rejected == {"empty text": 1, "outside the scale": 1, "repeated": 1}


def test_correlations_equal_those_of_pandas(spark):
    rng = np.random.default_rng(0)
    items = pd.DataFrame(rng.random((40, 5)), columns=VARIABLES).assign(arousal=3.0)
    items = items.mask(rng.random(items.shape) < 0.1)
    rows = items.astype(object).where(items.notna(), None).to_numpy().tolist()
    found = review_correlations(spark.createDataFrame(rows, list(VARIABLES))).toPandas()
    score = items["polarization"]
    groups = {"all": items, "polarized": items[score >= 0.5], "not polarized": items[score < 0.5]}
    expected = [groups[row.group].corr().loc[row.first, row.second] for row in found.itertuples()]
    assert len(found) == 30
    np.testing.assert_allclose(found["correlation"], expected)
