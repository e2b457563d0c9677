"""Draw the README's picture from the demo's population: python scripts/readme_picture.py"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import polarspark
from polarspark.engine.runtime import collect
from polarspark.engine.sessions import Demands, job_session
from polarspark.recommend.local import Recommendation
from polarspark.report.style import GREY, INK, OUTSIDE, POLARIZED, SIDES

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "overview.png"
USER, DIAL, LIST_LENGTH = 1, 0.3, 10


def main() -> None:
    with job_session("picture", Demands(is_small=True)) as spark:
        ratings, items = polarspark.divided_population(spark)
        titles = {row.item_id: row.title for row in items.collect()}
        scores = collect(polarspark.detect_polarization(ratings).orderBy("item_id")).to_pandas()
        users = collect(polarspark.find_camps(ratings).users).to_pandas()
        model = polarspark.add_dial(polarspark.fit_als(ratings)).to_local()
        own = {row.item_id: row.rating for row in ratings.where(f"user_id = {USER}").collect()}
    figure = Figure(figsize=(11, 3.7))
    headings = {
        0.015: "1  Find what divides",
        0.255: "2  Find the sides",
        0.5: "3  Recommend across the divide",
    }
    for left, heading in headings.items():
        figure.text(left, 0.93, heading, size=13, weight="bold", color=INK)
    rated = scores[scores["n_ratings"] >= 100]
    at_both_ends = rated["histogram"].map(lambda counts: min(counts[0], counts[-1]) / sum(counts))
    for bottom, row in ((0.54, at_both_ends.idxmax()), (0.13, rated["polarization"].idxmin())):
        draw_item(figure.add_axes((0.015, bottom, 0.19, 0.25)), rated.loc[row])
    draw_sides(figure.add_axes((0.255, 0.13, 0.205, 0.66)), users)
    for left, dial in ((0.5, 0.0), (0.75, DIAL)):
        listed = model.recommend(own, LIST_LENGTH, discovery=dial, user_id=USER)
        draw_list(figure.add_axes((left, 0.03, 0.24, 0.76)), listed, dial, titles)
    figure.text(0.99, 0.935, "generated data", size=9, color=GREY, ha="right")
    figure.savefig(PICTURE, dpi=130, metadata={"Software": None})
    print(f"Wrote {PICTURE}")


def draw_item(axes: Axes, item: pd.Series) -> None:
    colour = POLARIZED if item["polarized"] else GREY
    axes.bar(range(1, 6), item["histogram"], color=colour)
    axes.set_xticks(range(1, 6), [f"{stars}★" for stars in range(1, 6)])
    verdict = "Polarized" if item["polarized"] else "Not polarized"
    keep_plain(axes, f"{verdict}: score {item['polarization']:.2f}")


def draw_sides(axes: Axes, users: pd.DataFrame) -> None:
    edges = np.histogram_bin_edges(users["position"].dropna(), 36)
    camps = [users.loc[users["camp"] == camp, "position"] for camp in (0, 1)]
    axes.hist(camps, edges.tolist(), color=SIDES, stacked=True, rwidth=0.9)
    axes.set_xticks([camp.median() for camp in camps], [f"{len(camp)} people" for camp in camps])
    keep_plain(axes, "People, placed by their ratings")


def draw_list(
    axes: Axes, listed: list[Recommendation], dial: float, titles: Mapping[int, str]
) -> None:
    for each in listed:
        colour, alpha = (OUTSIDE, 0.4) if each.opposite else (GREY, 0.18)
        axes.barh(each.rank, 1, 0.86, lw=0, color=colour, alpha=alpha)
        axes.text(0.025, each.rank, titles[each.item_id], va="center", size=10, color=INK)
    axes.set(xlim=(0, 1), ylim=(len(listed) + 0.5, 0.5), xticks=[])
    n_opposite = sum(each.opposite for each in listed)
    keep_plain(axes, f"Dial at {dial:g}: {n_opposite or 'none'} from the other side")
    axes.spines["bottom"].set_visible(False)


def keep_plain(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left", size=10.5, color=INK)
    axes.spines[["top", "left", "right"]].set_visible(False)
    axes.set_yticks([])
    axes.tick_params(length=0, colors=INK)


if __name__ == "__main__":
    main()
