import json
import pickle
import subprocess
import sys
from datetime import date

import numpy as np
import pytest

from polarspark.notebook import JobResult
from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.glossary import TERMS
from polarspark.report.page import About, Card, Cards, Section, Slider, render
from polarspark.report.static import to_matplotlib
from polarspark.report.style import GREY, SIDES, side_colours
from polarspark.report.tables import Bar, Histogram, Lean, Marked, Shares, Table, leading_rows
from tests.browser import DESKTOP, PHONE, chromium, opened_report

HOSTILE = '</script><a href="x" id=planted>$x^</a><img src=x onerror=alert(1)>%{y}'
NAMES = ["Toy Story 2", "Amélie", HOSTILE, "Toy Story", *(f"film {n}" for n in range(60))]


def sections():
    places = np.random.default_rng(0).normal(size=(2, len(NAMES)))
    rows = [
        {
            "Item": name,
            "histogram": Histogram([at, 1, 0, 2.5, 9], [1, 2, 3, 4, 5]),
            "n_ratings": 500 * at,
            "lean": Lean(None if at == 1 else at / 32 - 1, 0.1),
            "ndcg": Bar(0.3, low=0.2, high=0.4),
            "Votes": Shares([(HOSTILE[:20], 1, SIDES[0]), ("against", 3, SIDES[1])]),
            "Side": Marked("first", SIDES[0]),
        }
        for at, name in enumerate(NAMES)
    ]
    dots = Series("points", *places, HOSTILE, side_colours(places[0]), hover=NAMES, labels=NAMES)
    links = Series("links", places[0].reshape(-1, 2), places[1].reshape(-1, 2))
    days = [date(2024, month, 1) for month in (1, 2, 3)]
    line = Series("line", days, [0.1, np.nan, 0.3], "prcp", low=[0, 0, 0.2], high=[0.2, 0, 0.4])
    bars = Chart([Series("bars", [1, 2], [3, 4])], Axis(HOSTILE, ticks={1: HOSTILE, 2: "two"}))
    steps = {name: [Table([{"List": f"list at {name}"}])] for name in ("0", "0.5", "1")}
    return [
        Section("Items", HOSTILE, [Table(rows, 1000, "the most rated", "items")]),
        Section("Map", figures=[Chart([links, dots], title=HOSTILE, search="Find")]),
        Section("Trend", figures=[Chart([line], y=Axis("ovhr", is_percent=True))]),
        Section("Cards", figures=[Cards([Card(HOSTILE, HOSTILE, [bars])])]),
        Section("Dial", figures=[Slider("Dial", steps, "0.5")]),
    ]


def test_findings_come_first_and_bookkeeping_last():
    about = About({"input": "s3a://key:secret@bucket/ann/votes.csv?token=t0"}, ["items"], ["Read."])
    page = render("detect", ["Read.", "Two are divided."], [Section("Middle")], about)
    order = ["found in votes.csv", "Two are divided.", "<code>items</code>", "Middle", "Read."]
    assert sorted(order, key=page.index) == order
    assert not any(private in page for private in ("secret", "ann/", "t0"))
    assert len(page) < 50_000  # no chart, so no plotly


def test_measures_have_plain_names_and_are_explained_where_used():
    page = render("job", [], [Section("A", table=[{"ndcg": 0.12345}]), Section("B")])
    first, second = page.split("<h2>")[1:]
    assert f"<button>{TERMS['ndcg'].name}</button>" in first
    assert ">0.123" in first
    assert "held-out likes" in first
    assert "held-out likes" not in second


def test_a_table_says_what_it_leaves_out():
    page = render("job", [], sections()[:1])
    assert "holds 64 of 1,000 rows: the most rated" in page
    assert "id=planted>" not in page


def test_the_page_stays_small_whatever_the_text():
    long = "<😀>" * 1000
    chart = Chart([Series("points", range(900), range(900), hover=[long] * 900)])
    rows = [{"Item": long}] * 6000
    page = render("job", [long * 5000], [Section("All", figures=[chart, Table(rows)])])
    assert len(page.encode()) < 10_000_000
    assert "of 6,000 rows" in page


def test_rows_are_taken_from_each_merit_in_turn():
    assert leading_rows([9, 8, 7, 1, 0], [5, np.nan, 0, 1, 4], count=4).tolist() == [0, 1, 4, 2]


def test_leans_take_the_sides_colours():
    assert side_colours([-3, 2, np.nan], limit=2) == [*SIDES, GREY]


def test_the_same_charts_are_drawn_by_matplotlib(tmp_path):
    parts = sections()
    bars = parts[3].figures[0].cards[0].figures[0]
    figure = to_matplotlib(parts[1].figures[0], parts[2].figures[0], bars)
    figure.savefig(tmp_path / "figure.png")
    assert [bar.get_height() for bar in figure.axes[2].patches] == [3, 4]
    assert figure.axes[1].get_ylabel() == TERMS["ovhr"].name


def test_a_page_needs_no_matplotlib():
    check = "import sys, polarspark.report.page, polarspark.report.static; print(*sys.modules)"
    assert "matplotlib" not in subprocess.check_output([sys.executable, "-c", check], text=True)


def test_a_jobs_result_is_a_dict():
    result = pickle.loads(pickle.dumps(JobResult({"job": "demo"}, "<p>page")))
    assert json.dumps(result) == '{"job": "demo"}'
    assert "&lt;p&gt;page" in result._repr_html_()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.mark.platform
@pytest.mark.parametrize("screen", [DESKTOP, PHONE])
def test_a_reader_searches_sorts_zooms_and_slides(browser, tmp_path, screen):
    path = tmp_path / "report.html"
    path.write_text(render("job", [HOSTILE], sections()), "utf-8")
    with opened_report(browser, path, screen) as page:
        items = page.locator("#section-1")
        names = items.locator("tbody tr:visible td:first-child")
        items.get_by_role("searchbox").fill("toy story")
        assert names.all_inner_texts() == ["Toy Story", "Toy Story 2"]
        items.locator(".histogram:visible").first.click()
        assert page.locator("dialog h3").inner_text() == "Toy Story"
        assert page.locator("dialog .point").count() == 5
        page.get_by_role("button", name="Close").click()
        items.get_by_role("searchbox").fill("amelie")
        assert names.all_inner_texts() == ["Amélie"]
        items.get_by_role("searchbox").fill("")
        items.get_by_role("button", name="Ratings").click()
        assert names.first.inner_text() == "film 59"
        items.get_by_role("button", name="Ratings").click()
        assert names.first.inner_text() == "Toy Story 2"

        chart = page.locator("#section-2")
        chart.get_by_role("searchbox").fill("planted")
        assert chart.locator("output").inner_text() == HOSTILE
        chart.locator(".textpoint", has_text=HOSTILE).wait_for()
        assert page.locator("#planted, svg a, img").count() == 0
        span = "document.querySelector('#section-2 .plot').layout.xaxis.range[1]"
        before = page.evaluate(span)
        chart.locator("[data-title='Zoom in']").click()
        assert page.evaluate(span) < before

        page.get_by_role("slider").press("ArrowRight")
        assert page.locator(".step:visible td").inner_text() == "list at 1"


@pytest.mark.platform
def test_a_result_draws_itself_in_a_notebooks_frame(browser):
    page = browser.new_page()
    page.set_content(JobResult({}, render("job", [HOSTILE], sections()))._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("body[data-state=drawn]").wait_for()
    assert frame.locator(".findings").inner_text() == HOSTILE
    assert frame.locator(".cards .point").count() == 2
