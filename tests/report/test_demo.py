import pandas as pd
import pytest

from polarspark import run_job
from tests.browser import PHONE, chromium, opened_report


@pytest.mark.platform
def test_the_slider_moves_a_list_that_starts_as_the_jobs_own(spark, tmp_path):
    folder = tmp_path / "out"
    run_job("demo", spark, output=folder)
    lists, titles = (pd.read_parquet(folder / name) for name in ("recommendations", "titles"))
    written = lists.query("user_id == 1").merge(titles).sort_values("rank")
    with chromium() as browser, opened_report(browser, folder / "report.html", PHONE) as page:
        items = page.locator(".step:visible td:nth-child(2)")
        opposite = page.locator(".step:visible td", has_text="yes")
        assert items.all_inner_texts() == list(written["title"])
        for step in range(11):
            page.get_by_role("slider").first.fill(str(step))
            assert (items.count(), opposite.count()) == (10, step)
