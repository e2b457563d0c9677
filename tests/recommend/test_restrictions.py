"""Allowed and blocked items act inside top-k, and before the dial's quota."""

import pandas as pd
import pytest

import polarspark
from polarspark import InputError
from tests.planted import by_user


@pytest.fixture(scope="module")
def ranking(fitted):
    return by_user(fitted("als").recommend(72))


def test_lists_are_the_best_of_what_is_left(spark, fitted, ranking):
    columns = "user_id string, item_id string"
    allow = [("1", str(item)) for item in range(1, 30)] + [("2", "no such item")]
    block = [(None, f"{ranking[3][0]}.0"), ("1.0", str(ranking[1][0])), ("4", str(ranking[4][1]))]
    tables = {"allow": allow, "block": block}
    tables = {name: spark.createDataFrame(rows, columns) for name, rows in tables.items()}
    left = {user: [each for each in its if each != ranking[3][0]] for user, its in ranking.items()}
    left[1] = [item for item in left[1] if item < 30 and item != ranking[1][0]]
    left[4] = [item for item in left[4] if item != ranking[4][1]]
    del left[2]
    expected = {user: its[:5] for user, its in left.items()}
    assert by_user(fitted("als").recommend(5, **tables)) == expected
    assert fitted("als").recommend(5, allow=[]).count() == 0
    with pytest.raises(InputError, match="Pass ids as a list"):
        fitted("als").recommend(5, block=pd.DataFrame({"item_id": [1]}))


def test_the_dial_delivers_its_share_of_what_is_allowed(fitted):
    def opposite(**options):
        lists = polarspark.bridge(fitted("als"), 5, discovery=0.4, **options).toPandas()
        return lists.query("user_id != 999").set_index("item_id")["opposite"]

    free = opposite()
    favourites = free[free].index.value_counts().index[:8].tolist()
    left = opposite(block=favourites)
    assert set(left.index).isdisjoint(favourites)
    assert left.mean() == pytest.approx(free.mean(), abs=0.01) == pytest.approx(0.4, abs=0.02)


def test_what_is_blocked_for_a_member_is_blocked_for_the_group(spark, fitted):
    def listed(k, **options):
        lists = polarspark.recommend_for_group(fitted("als"), [1, 2, -1], k, **options)
        return [row.item_id for row in lists.orderBy("rank").collect()]

    free = listed(6)
    block = spark.createDataFrame(
        [(2, free[0]), (-1, free[1]), (3, free[2])], ["user_id", "item_id"]
    )
    assert listed(3, block=block, allow=[*free[:3], *free[4:]]) == [free[2], *free[4:]]


def test_the_job_reads_both_files_and_names_unknown_items(spark, tmp_path):
    (tmp_path / "clicks.csv").write_text("user,item\n1,a\n2,a\n2,b\n3,c\n3,a\n4,d\n")
    (tmp_path / "allow.csv").write_text("user_id,item_id\n,b\n1,c\n1,d\n")
    (tmp_path / "block.csv").write_text("item_id\nd\ntypo\n")
    options = {name: tmp_path / f"{name}.csv" for name in ("allow", "block")}
    options |= {"input": tmp_path / "clicks.csv", "model": "popular"}
    record = polarspark.run_job("recommend", spark, output=tmp_path / "out", **options)
    lists = pd.read_parquet(tmp_path / "out/recommendations").groupby("user_id")["item_id"].agg(set)
    assert lists.to_dict() == {"1": {"b", "c"}, "3": {"b"}, "4": {"b"}}
    assert "1 of the 2 items of --block are unknown here, such as typo." in record["findings"]
    with pytest.raises(InputError, match="Nothing is left"):
        polarspark.run_job(
            "recommend", spark, output=tmp_path / "none", **options | {"allow": options["block"]}
        )
