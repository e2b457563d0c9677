from datetime import date

import numpy as np
import pandas as pd
import pytest

import polarspark
from polarspark.report import polarization
from polarspark.report.page import render
from polarspark.report.polarization import histograms_figure, most_polarized, overview_of
from polarspark.report.timeline import timeline_report
from tests.browser import DESKTOP, PHONE, chromium, opened_report

LONG = "A title that is much too long for the narrow space above one small histogram, part "


@pytest.fixture(scope="module")
def items(spark):
    """Items 0-2 are polarized, 3-5 would be with more ratings, and the higher the more rated."""
    counts = [[40, 2, 1, 2, 40 + n] for n in range(3)] + [[20, 0, 0, 0, 20]] * 3
    counts += [[0, 5, 30, 60 + n, 20] for n in range(6, 40)]
    table = pd.DataFrame(counts, columns=list("12345")).rename_axis("item_id").reset_index()
    return polarspark.score_histograms(spark.createDataFrame(table))


@pytest.mark.parametrize("max_rows", [5000, 2])  # all items are collected, or only the leaders
def test_the_most_divided_and_the_most_rated_are_kept(items, monkeypatch, max_rows):
    monkeypatch.setattr(polarization, "MAX_ROWS", max_rows)
    overview = overview_of(items, min_ratings=50, n_leaders=6)
    assert sorted(int(item["item_id"]) for item in overview.leaders) == [0, 1, 2, 37, 38, 39]
    assert (overview.n_items, overview.n_polarized) == (40, 3)
    findings, sections = polarization.describe_items(overview, {n: LONG + n for n in "012"})
    assert findings[0].startswith("3 of 40 items (7.5%) are polarized")
    assert findings[2].endswith("too few ratings to count: 3.")
    page = render("detect", [], sections)
    assert "holds 6 of 40 rows" in page
    assert all(f"<h3>{LONG}{n}</h3>" in page for n in "012")


def test_the_notebooks_figure_has_axes_and_whole_names(items):
    rows = most_polarized(items, 2)
    figure = histograms_figure(rows, {str(row.item_id): LONG + "9" for row in rows})
    for axes, row in zip(figure.axes, rows, strict=True):
        assert [bar.get_height() for bar in axes.patches] == row.histogram
        assert axes.get_title("left").replace("\n", " ").startswith(LONG + "9")
        assert (axes.get_xlabel(), axes.get_ylabel()) == ("Rating", "Ratings")


def test_a_trend_leaves_out_thin_periods_however_old(spark):
    sizes = {date(1, 1, 1): 3, date(2020, 1, 1): 300, date(2021, 1, 1): 100}
    rows = [
        (item, str(day), n * weight, score, 1.0, 1.0, None, False)
        for day, n in sizes.items()
        for item, weight, score in (("a", 3, 0.2), ("b", 1, 0.6))
    ]
    names = ("polarization", "variance", "deviation", "kurtosis")
    running = ", ".join(f"running_{name} double" for name in names)
    timeline = spark.createDataFrame(
        rows, f"item_id string, period string, n_ratings long, {running}, jumped boolean"
    )
    _, sections = timeline_report(timeline.withColumn("period", timeline.period.cast("date")))
    [line] = sections[0].figures[0].series
    assert line.x == ["2020-01-01", "2021-01-01"]
    np.testing.assert_allclose(line.y, 0.3)
    assert "under 100 ratings: 1." in render("detect", [], sections)


@pytest.mark.platform
def test_toy_story_can_be_found_from_the_page_alone(spark, shared_data, tmp_path):
    folder = shared_data / "movielens-small"
    files = {"input": folder / "ratings.csv", "items": folder / "movies.csv"}
    polarspark.run_job("detect", spark, output=tmp_path / "out", resamples=0, **files)
    ratings = pd.read_csv(files["input"])
    counts = ratings[ratings.iloc[:, 1] == 1].groupby("rating").size()
    with chromium() as browser:
        for screen in (DESKTOP, PHONE):
            with opened_report(browser, tmp_path / "out" / "report.html", screen) as page:
                page.get_by_role("searchbox").first.fill("toy story")
                page.locator(".histogram:visible").first.click()
                assert page.locator("dialog h3").inner_text() == "Toy Story (1995)"
                bars = page.evaluate("document.querySelector('dialog .plot').data[0]")
                drawn = {x: y for x, y in zip(bars["x"], bars["y"], strict=True) if y}
                assert drawn == counts.to_dict()


def test_a_training_shows_itself_with_every_method_named(spark):
    rows = [(item, 9 * item, 90, 90, 90, 9 * item) for item in range(12)]
    counts = spark.createDataFrame(rows, ["item_id", *"12345"])
    labels = counts.selectExpr("item_id", "item_id >= 6 as label")
    page = polarspark.train_classifier(counts, labels, folds=2)._repr_html_()
    assert "12 votes on 12 items" in page
    assert "Default features (the new classifier)" in page
    assert "&gt;method_" not in page
