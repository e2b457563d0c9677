import pytest
from pyspark.sql import functions as F

import polarspark
from polarspark import InputError
from polarspark.recommend.histories import pack


@pytest.fixture(scope="module")
def inputs(spark):
    rows = [
        (user, item, float(1 + (user * 7 + item) % 10)) for user in range(400) for item in (1, 2)
    ]
    items = spark.createDataFrame([(1, 0.9, 0.6)], "item_id int, polarization double, gap double")
    with polarspark.workspace():
        yield (
            polarspark.read_ratings(spark, spark.createDataFrame(rows, ["user", "item", "rating"])),
            items,
        )


def published(rating, discovery):
    step = discovery * 0.9 ** (discovery + rating)
    moved = rating - step * (5.5 + 0.6) if rating > 5.5 else rating + step * (5.5 - 0.6)
    return min(max(moved, 1), 10)


@pytest.mark.smoke
def test_each_user_gets_the_published_formula_at_their_own_factor(spark, inputs):
    table = spark.createDataFrame([("0", 1.0), ("1.0", 0.0)], ["user_id", "discovery"])
    softened = polarspark.depolarize(*inputs, discovery=0.4, discovery_table=table, probability=1)
    assert softened.columns == ["user_id", "item_id", "rating", "original_rating"]
    for user, item, rating, original in softened.collect():
        discovery = {0: 1, 1: 0}.get(user, 0.4) * (item == 1)  # item 2 has no score
        assert rating == pytest.approx(published(original, discovery))


def test_shrink_and_the_paris_target(inputs):
    shrunk = polarspark.depolarize(*inputs, formula="shrink", probability=1).where("item_id = 1")
    for _, _, rating, original in shrunk.collect():
        assert rating == pytest.approx(original - 0.3 * 0.9 * (original - 5.5))
    for _, _, rating, original in polarspark.paris_target(*inputs).where("item_id = 1").collect():
        assert rating == pytest.approx(0.7 * original + 0.3 * published(original, 0.3))


def test_discovery_zero_changes_nothing(inputs):
    softened = polarspark.depolarize(*inputs, discovery=0, probability=1)
    assert softened.where("rating != original_rating").count() == 0


def test_the_draw_depends_on_ids_and_seed_alone(inputs):
    def moved(ratings, seed):
        softened = polarspark.depolarize(ratings, inputs[1], seed=seed)
        return {int(row.user_id) for row in softened.where("rating != original_rating").collect()}

    mixed = inputs[0].withColumn("user_id", F.col("user_id").cast("string")).repartition(5)
    first = moved(inputs[0], 0)
    assert 160 < len(first) < 240
    assert moved(mixed, 0) == first != moved(mixed, 1)


@pytest.mark.parametrize("factors", [[30.0], [0.1, 0.2]])
def test_a_bad_discovery_table_is_refused(spark, inputs, factors):
    table = spark.createDataFrame([(7, each) for each in factors], ["user_id", "discovery"])
    with pytest.raises(InputError, match="gives user 7 the discovery factor"):
        polarspark.depolarize(*inputs, discovery_table=table)


@pytest.mark.parametrize("soften", [polarspark.depolarize, polarspark.paris_target])
def test_a_model_sees_the_same_ratings_packed_or_as_rows(inputs, soften):
    softened = soften(*inputs, seed=5)
    assert isinstance(softened, polarspark.Ratings)
    direct, by_rows = (
        pack(each).frame.orderBy("number") for each in (softened, softened.select("*"))
    )
    assert direct.collect() == by_rows.collect()
