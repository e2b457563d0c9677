"""Words, codes, counts and columns that could be taken for something else."""

from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa
import pytest

import polarspark
from polarspark import InputError, Scale
from polarspark.engine import packed_tables
from polarspark.io.ratings.answer_words import answer_of, ladder
from polarspark.io.ratings.cell_values import level_of, parse_values
from polarspark.io.ratings.repeats import merge_repeats
from polarspark.kernels.recommend.counts import count_weights, counts_of
from tests.io.ratings_files import by_pair, load_rows


@pytest.fixture
def load(spark, tmp_path):
    with polarspark.workspace():
        yield partial(load_rows, spark, tmp_path)


def long_rows(cells, header=("user", "item", "rating")):
    return [header, *((n // 5, f"i{n % 5}", cell) for n, cell in enumerate(cells))]


@pytest.mark.parametrize(
    ("words", "ratings"),
    [
        ("Dislike|LIKE", [0, 1]),
        ("Nay|Yea", [0, 1]),
        ("disagree|pass|agree", [-1, 0, 1]),
        ("Strongly oppose|Somewhat oppose|Somewhat favor|Strongly favor", [1, 2, 3, 4]),
        ("Disagree strongly|Disagree|Neither agree nor disagree|Agree", [1, 2, 3, 4]),
        ("VERY_DISSATISFIED|Neutral|Somewhat satisfied", [1, 3, 4]),
        ("Strongly disagree|Disagree|Somewhat disagree|Neutral|Agree", [1, 2, 3, 4, 6]),
    ],
)
def test_answer_words_climb_in_equal_steps(words, ratings):
    answers = [answer_of(word) for word in words.split("|")]
    assert [ladder(answers)[answer] for answer in answers] == ratings


def test_a_number_is_found_beside_its_label():
    cells = ["4", "4,0", "4 - agree", "Agree (4)", "4 stars", "4/5", "4.0 out of 5 stars"]
    assert set(map(level_of, cells)) == {4}
    assert set(map(level_of, ["18-24", "65 or older", "2024-01-01", "3/4", "four"])) == {None}


def test_values_may_hold_commas_and_signs():
    assert parse_values("Yes, always=2, NOT_ever = -1.5,6.0=0") == {
        "yes, always": 2,
        "not ever": -1.5,
        6: 0,
    }
    for text in ("yea", "yea=one,nay=0", "yea=1,nay", "yea=1,YEA=0"):
        with pytest.raises(InputError, match="values="):
            parse_values(text)


def test_vote_codes_are_asked_about_and_then_mapped(load):
    rows = long_rows([1] * 120 + [6] * 60 + [9] * 19 + [0])
    with pytest.raises(InputError, match="1=1,6=0"):
        load(rows)
    loaded = load(rows, values={1: 1, 6: 0}, missing=0)
    assert Counter(by_pair(loaded.frame).values()) == {1: 120, 0: 60}
    assert loaded.counts.rejected == {
        "skipped value that is not mapped": 19,
        "marked as missing": 1,
    }
    assert loaded.frame.scale == Scale(0, 1, 2)


def test_unknown_words_are_listed_and_then_mapped(load):
    rows = long_rows(["HELPFUL"] * 12 + ["SOMEWHAT_HELPFUL"] * 2 + ["NOT_HELPFUL"] * 6)
    with pytest.raises(InputError, match=r"HELPFUL \(12\), NOT_HELPFUL \(6\), SOME.*values="):
        load(rows)
    with pytest.raises(InputError, match="names 'helpfull'"):
        load(rows, values="helpfull=1,not helpful=0")
    loaded = load(rows, values="helpful=1,somewhat helpful=0.5,not helpful=0")
    assert Counter(by_pair(loaded.frame).values()) == {1: 12, 0.5: 2, 0: 6}
    assert loaded.frame.scale == Scale(0, 1, 3)


def test_dislikes_are_never_counted_as_clicks(load):
    rows = long_rows(["like", "dislike", "like", "Don't know"], ("user", "item", "reaction"))
    with pytest.raises(InputError, match="rating=reaction"):
        load(rows)
    loaded = load(rows, columns="rating=reaction")
    assert by_pair(loaded.frame) == {("0", "i0"): 1, ("0", "i1"): 0, ("0", "i2"): 1}
    assert loaded.counts.rejected == {"marked as missing": 1}


def test_words_are_not_put_on_a_scale_that_they_do_not_fill(load):
    with pytest.raises(InputError, match=r"-1 to 1, not 1:5.*Agree=NUMBER"):
        load(long_rows(["Agree", "Agree", "Neutral"]), scale="1:5")


def test_times_are_not_taken_for_ratings(load):
    rows = [(n % 3, f"i{n}", 1_600_000_000 + n) for n in range(9)]
    with pytest.raises(InputError, match="rating=none,time=3"):
        load(rows)
    assert load(rows, columns="rating=none,time=3").frame.columns[2:] == ["timestamp"]


def test_words_beyond_the_first_rows_shape_the_scale(spark):
    words = "CASE WHEN id < 6000 THEN 'Agree' ELSE 'Strongly disagree' END AS rating"
    ratings = polarspark.read_ratings(
        spark, spark.range(0, 6100, 1, 1).selectExpr("id item", words)
    )
    assert ratings.scale == Scale(1, 4, 4)
    assert dict(ratings.groupBy("rating").count().collect()) == {3: 6000, 1: 100}


def test_items_first_without_a_header_are_asked_about(load):
    rows = [(f"B{n % 4}", f"A{n % 110}x", n % 5 + 1) for n in range(120)]
    with pytest.raises(InputError, match=r"100 of the 110 items.*item=1,user=2"):
        load(rows)
    assert {item for _, item in by_pair(load(rows, columns="item=1,user=2").frame)} == {
        f"B{n}" for n in range(4)
    }


def test_a_rating_a_hair_past_the_end_counts_as_the_end(load):
    loaded = load(long_rows([0, 2.31, 5.5, 9.97, 10.01]))
    assert (loaded.frame.scale.high, by_pair(loaded.frame)["0", "i4"]) == (10, 10)


def test_counts_add_up_and_stay_counts_when_derived(load, spark):
    plays = [("a", "x", "1,000"), ("a", "x", 24), ("a", "y", 4), ("b", "x", 64), ("b", "y", 0)]
    loaded = load([("user", "item", "plays"), *plays], counts=True)
    assert by_pair(loaded.frame) == {("a", "x"): 1024, ("a", "y"): 4, ("b", "x"): 64}
    assert (loaded.counts.used, loaded.counts.rejected) == (4, {"skipped count of 0 or less": 1})
    assert loaded.frame.scale is None
    assert loaded.frame.packed.typical_count == pytest.approx(64)
    derived = polarspark.read_ratings(spark, loaded.frame.where("user_id = 'b'"))
    assert derived.packed.typical_count == pytest.approx(64)


def test_models_follow_what_people_play_most(spark):
    """Everyone has tried items of both halves, so only the counts tell their taste."""
    rng = np.random.default_rng(0)
    tried = [(user, int(item)) for user in range(200) for item in rng.choice(40, 12, replace=False)]
    rows = [(u, i, rng.lognormal(5 if u % 2 == i % 2 else 0, 0.5)) for u, i in tried]
    hours = spark.createDataFrame(rows, "user_id int, item_id int, hours double")
    with polarspark.workspace():
        ratings = polarspark.read_ratings(spark, hours, counts=True)
        lists = polarspark.fit(ratings, "ease").recommend(3).collect()
    assert np.mean([row.user_id % 2 == row.item_id % 2 for row in lists]) > 0.95


def test_a_log_of_events_is_counted_by_its_rows_or_by_their_worth(load):
    events = [("user", "item", "event"), *[("a", "x", "view")] * 3, ("a", "y", "buy")]
    assert by_pair(load(events, counts=True).frame) == {("a", "x"): 3, ("a", "y"): 1}
    weighed = load(events, counts=True, values="view=1,buy=10")
    assert by_pair(weighed.frame) == {("a", "x"): 3, ("a", "y"): 10}


def test_counts_of_a_pair_are_summed_in_any_order():
    columns = np.random.default_rng(0).integers(1, [9, 9, 50], (200, 3)).T
    table = pa.table(list(columns * 1.0), ["user_id", "item_id", "count"])
    kept, _ = merge_repeats(packed_tables.joined([packed_tables.encoded(table)]))
    pair = ["user_id", "item_id"]
    summed = packed_tables.decoded(kept).to_pandas().set_index(pair)["count"]
    assert summed.to_dict() == table.to_pandas().groupby(pair)["count"].sum().to_dict()


def test_weights_are_damped_and_have_no_unit():
    hours = np.array([0.001, 2, 6, 2046])
    assert count_weights(hours, 2) == pytest.approx([0, 1, 2, 10], abs=0.001)
    assert count_weights(60 * hours, 120) == pytest.approx(count_weights(hours, 2))
    assert counts_of(count_weights(hours, 2), 2) == pytest.approx(hours, rel=0.001)


@pytest.mark.parametrize(
    "options", [{"counts": True, "scale": "1:5"}, {"exclude_columns": "age"}], ids=str
)
def test_options_that_cannot_go_together(load, options):
    with pytest.raises(InputError, match=f"{next(iter(options))}="):
        load(long_rows([1, 2]), **options)
