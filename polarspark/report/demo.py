"""One generated user's list as the dial turns."""

from collections.abc import Mapping, Sequence

from polarspark.recommend.local import Recommendation
from polarspark.report.page import Section, Slider
from polarspark.report.style import GREY, OUTSIDE
from polarspark.report.tables import Marked, Table

Lists = Mapping[float, Sequence[Recommendation]]  # by the dial's setting


def dial_section(
    lists: Lists, start: float, ratings: Mapping[int, float], titles: Mapping[str, str]
) -> Section:
    """`ratings` are the user's own, by item."""
    steps = {}
    for dial, listed in lists.items():
        rows = [
            {
                "Rank": each.rank,
                "Item": Marked(titles[str(each.item_id)], OUTSIDE if each.opposite else GREY),
                "Other side": "yes" if each.opposite else "",
            }
            for each in listed
        ]
        n_opposite = sum(each.opposite for each in listed)
        steps[f"{dial:g}"] = (f"From the other side: {n_opposite} of {len(listed)}.", Table(rows))
    worst, *_, best = sorted(ratings, key=ratings.__getitem__)
    text = (
        f"This generated user gave {ratings[best]:g} to “{titles[str(best)]}” and "
        f"{ratings[worst]:g} to “{titles[str(worst)]}”. Move the slider to see their list open up. "
        "The places that the dial reserves go to the other side's items that suit them best."
    )
    slider = Slider("Dial", steps, f"{start:g}")
    return Section("Turn the dial", text, [slider], terms=["discovery"])


def lists_side_by_side(lists: Lists, dial: float, titles: Mapping[str, str]) -> list[str]:
    """Lines for the terminal: the plain list, and the list at `dial`."""
    plain, opened = (
        [titles[str(each.item_id)] + " *" * each.opposite for each in lists[setting]]
        for setting in (0, dial)
    )
    width = max(map(len, plain)) + 3
    lines = [f"      {'dial at 0':<{width}}dial at {dial:g} (* = from the other side)"]
    for rank, (left, right) in enumerate(zip(plain, opened, strict=True), 1):
        lines.append(f"  {rank:>2}  {left:<{width}}{right}")
    return lines
