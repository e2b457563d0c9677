"""Wide tables as survey tools export them."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest

import polarspark
from polarspark import InputError, Scale
from polarspark.io.ratings.wide_items import excluded_columns
from tests.io.ratings_files import as_csv, by_pair, load_rows

ANSWERS = np.random.default_rng(0).integers(1, 6, (30, 3)).tolist()
AGREE = [
    "",
    "Strongly disagree",
    "Disagree",
    "Neither agree nor disagree",
    "Agree",
    "Strongly agree",
]
GERMAN = ["", "nie", "selten", "manchmal", "oft", "immer"]


@pytest.fixture
def load(spark, tmp_path):
    with polarspark.workspace():
        yield partial(load_rows, spark, tmp_path, format="wide")


def expected(items, user=str):
    return {
        (user(n), item): answer
        for n, row in enumerate(ANSWERS, 1)
        for item, answer in zip(items, row, strict=True)
    }


def worded(row, words=AGREE):
    return [words[answer] for answer in row]


@pytest.mark.parametrize("has_import_ids", [True, False])
def test_qualtrics(load, has_import_ids):
    names = ["Status", "Progress", "Finished", "ResponseId", "Q1", "Q2", "Q3", "Q4"]
    wording = ["Type", "Progress", "Finished", "ID", "Tax?", "Rail,\nor road?", "Parks?", "Why?"]
    ids = [[json.dumps({"ImportId": name}) for name in names]] * has_import_ids
    rows = [[0, 100, 1, f"R_{n}", *row, f"no idea {n}"] for n, row in enumerate(ANSWERS, 1)]
    loaded = load([names, wording, *ids, *rows])
    assert by_pair(loaded.frame) == expected(["Q1", "Q2", "Q3"], "R_{}".format)
    assert loaded.counts.read == 90
    assert loaded.frame.titles == {"Q1": "Tax?", "Q2": "Rail, or road?", "Q3": "Parks?"}
    assert loaded.counts.notes["unused_columns"] == ["Q4", "Status", "Progress", "Finished"]


def test_google_forms_in_words_with_gaps_and_other_questions(load):
    rows = [
        [f"2025/03/01 10:00:{n:02} AM GMT+1", *worded(row), ["Member", "Customer", ""][n % 3]]
        for n, row in enumerate(ANSWERS)
    ]
    rows[4][1], rows[5][2] = "", "Don't know"
    loaded = load([["Timestamp", "A", "B", "C", "Role"], *rows])
    answered = expected("ABC")
    del answered["5", "A"], answered["6", "B"]
    assert by_pair(loaded.frame) == answered
    assert loaded.frame.scale == Scale(1, 5, 5)


def test_surveymonkey_names_a_grid_once(load):
    first = ["Respondent ID", "Collector ID", "Start Date", "How about", "", "Overall?", "Else?"]
    second = ["", "", "", "tax", "rail", "Response", "Open-Ended Response"]
    rows = [[n, 4001, "03/01/2025", *worded(row), ""] for n, row in enumerate(ANSWERS, 1)]
    loaded = load([first, second, *rows])
    assert by_pair(loaded.frame) == expected(["How about - tax", "How about - rail", "Overall?"])


@pytest.mark.parametrize(
    "own",
    [
        {"Start time": "3/1/25 10:00:00", "Completion time": "3/1/25 10:02:00", "Total points": 2},
        {"submitdate": "2025-03-01 10:00:00", "lastpage": 2, "startlanguage": "en", "seed": 4},
    ],
    ids=["Microsoft Forms", "LimeSurvey"],
)
def test_a_tools_own_columns_are_no_items_even_within_the_scale(load, own):
    rows = [[n, *own.values(), *row] for n, row in enumerate(ANSWERS, 1)]
    assert by_pair(load([["ID", *own, "A", "B", "C"], *rows]).frame) == expected("ABC")


def test_polis_has_five_columns_that_are_no_statements(load):
    names = ["participant", "group-id", "n-comments", "n-votes", "n-agree", "n-disagree", 0, 1]
    loaded = load([names, [0, 1, 0, 2, 1, 1, 1, -1], [1, "", 3, 1, 0, 0, "", 0]])
    assert by_pair(loaded.frame) == {("0", "0"): 1, ("0", "1"): -1, ("1", "1"): 0}


def test_a_column_on_another_scale_is_named_and_can_be_left_out(load):
    rows = [[n, 20 + n, ["Yes", "No"][n % 2], *row] for n, row in enumerate(ANSWERS, 1)]
    rows = [
        ["", "Age, in years", "Owner", "A", "B", "Status"],
        *rows,
        ["Total", "", "", 91, 88, 95],
    ]
    with pytest.raises(InputError, match='exclude_columns="Age, in years,Owner"'):
        load(rows[:-1])
    loaded = load(rows, exclude_columns="Age, in years,Owner")
    assert by_pair(loaded.frame) == expected(["A", "B", "Status"])
    assert loaded.counts.rejected == {"skipped row of totals": 3}


@pytest.mark.parametrize(
    ("others", "odd"), [([30, 900, 50], "D,E,F"), ([90, 80, 70, 60], "A,B,C")], ids=["few", "most"]
)
def test_the_smaller_group_of_columns_is_the_odd_one(load, others, odd):
    rows = [[*row, *(top - n for top in others)] for n, row in enumerate(ANSWERS)]
    with pytest.raises(InputError, match=f'exclude_columns="{odd}"'):
        load([list("ABCDEFG")[: len(rows[0])], *rows])


def test_words_of_another_language_are_asked_about(load):
    rows = [[20 + n, n % 3, *worded(row, GERMAN)] for n, row in enumerate(ANSWERS)]
    rows = [["Alter", "Kinder", "A", "B", "C"], *rows]
    with pytest.raises(InputError, match=r"manchmal \(.*values="):
        load(rows)
    loaded = load(rows, values={word: n for n, word in enumerate(GERMAN) if n})
    assert (by_pair(loaded.frame), loaded.counts.read) == (expected("ABC"), 90)


def test_a_question_where_several_choices_are_ticked_is_no_item(load):
    rows = [[*row, ["1", "1,3", "1,2,4"][n % 3]] for n, row in enumerate(ANSWERS)]
    assert by_pair(load([["A", "B", "C", "Pets"], *rows]).frame) == expected("ABC")


def test_columns_are_excluded_by_name_or_pattern():
    names = ["Q1_1", "Q11", "Q1_2", "Age"]
    assert excluded_columns(names, ["q1_*", "age"], "It") == {"Q1_1", "Q1_2", "Age"}
    with pytest.raises(InputError, match="names 'Sex', but It has only: Q1_1"):
        excluded_columns(names, ["Sex"], "It")


def test_the_job_names_what_divides_by_its_wording(spark, tmp_path):
    rows = [["ResponseId", "Q1", "Q2"], ["Response ID", "Close the mine?", "Keep the park?"]]
    rows += [[n, AGREE[[1, 5][n % 2]], AGREE[3 + n % 3]] for n in range(80)]
    (tmp_path / "survey.csv").write_text(as_csv(rows), newline="")
    paths = {"input": tmp_path / "survey.csv", "output": tmp_path / "out"}
    polarspark.run_job("detect", spark=spark, format="wide", **paths)
    items = pd.read_parquet(tmp_path / "out" / "items").set_index("title")
    assert items["polarized"].to_dict() == {"Close the mine?": True, "Keep the park?": False}
    assert items["histogram"]["Close the mine?"].tolist() == [40, 0, 0, 0, 40]
