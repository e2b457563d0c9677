"""The map of the tags, and their timeline. Each chart takes pandas tables of a `HashtagGraph`."""

import numpy as np
import pandas as pd
from scipy import sparse

from polarspark.hashtags.use import usual_span
from polarspark.kernels.hashtags.layout import lay_out
from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.style import GREY, INK, SIDES, side_colours

NUMBERED_STORIES = 12
_SAME_STORY, _LINKED = 0.4, 0.5  # what these add to the cosine of two tags' words
_STEPS = {"hour": {"hours": 1}, "day": {"days": 1}, "week": {"weeks": 1}, "month": {"months": 1}}


def tag_map(
    nodes: pd.DataFrame,
    links: pd.DataFrame,
    stories: pd.DataFrame,
    vectors: sparse.csr_matrix | None = None,
    sides: tuple[str, ...] = (),
) -> Chart:
    """Each tag near those that it is linked to, or shares words with by its row of `vectors`."""
    tags, lean = pd.Index(nodes["hashtag"]), nodes["lean"].to_numpy(float)
    members = {
        story.story_id: found
        for story in stories.itertuples()
        if len(found := [tags.get_loc(tag) for tag in story.hashtags if tag in tags]) > 1
    }
    x, y = _places(tags, lean, links, list(members.values()), vectors).T

    spokes = np.array([(own[0], tag) for own in members.values() for tag in own[1:]], int)
    spokes = spokes.reshape(-1, 2)
    labels, hover = (
        [f"#{tag}" for tag in tags],
        [_facts(n, sides) for n in nodes.to_dict("records")],
    )
    for story_id, own in members.items():
        for tag in own:
            hover[tag] += f"\nin story {story_id}"
    leaders = {
        own[0]: story_id for story_id, own in reversed([*members.items()][:NUMBERED_STORIES])
    }
    for tag, story_id in leaders.items():
        labels[tag] += f" (story {story_id})"
    series = [
        Series("links", x[spokes], y[spokes], colour=INK),
        Series(
            "points",
            x,
            y,
            colour=side_colours(lean) if sides else INK,
            size=5 + 19 * np.sqrt(nodes["n_posts"].to_numpy() / max(nodes["n_posts"], default=1)),
            labels=labels,
            hover=hover,
        ),
        *(Series("points", [np.nan], [np.nan], n, c) for n, c in zip(sides, SIDES, strict=False)),
    ]
    hidden = Axis(limits=(-0.06, 1.06), is_hidden=True)
    return Chart(series, hidden, hidden, height=620, search="Find a tag or a story")


def _places(
    tags: pd.Index,
    lean: np.ndarray,
    links: pd.DataFrame,
    stories: list[list[int]],
    vectors: sparse.csr_matrix | None,
) -> np.ndarray:
    n, lean = len(tags), np.nan_to_num(lean)
    if n < 2:
        return np.full((n, 2), 0.5)
    affinity = np.zeros((n, n)) if vectors is None else (vectors @ vectors.T).toarray()
    inside = links[links["source"].isin(tags) & links["target"].isin(tags)]
    source, target = (tags.get_indexer(inside[end]) for end in ("source", "target"))
    for ends in ((source, target), (target, source)):
        affinity[ends] += _LINKED * inside["weight"].to_numpy()
    for story in stories:
        affinity[np.ix_(story, story)] += _SAME_STORY
    affinity *= 1 - np.abs(lean[:, None] - lean) / 3
    start = np.random.default_rng(0).normal(size=(n, 2))
    start[:, 0] += 3 * lean  # so that the sides end up left and right
    return lay_out(affinity + 0.001, start)


def _facts(node: dict, sides: tuple[str, ...]) -> str:
    lines = [f"#{node['hashtag']}", f"{node['n_posts']:,} posts"]
    if not pd.isna(node["n_authors"]):
        lines[-1] += f", {node['n_authors']:,.0f} authors"
    if sides and not pd.isna(node["lean"]):
        lean = f"lean {node['lean']:+.2f} ± {node['lean_error']:.2f}"
        lines.append(f"{side_in_words(node['lean'], node['lean_error'], sides)} ({lean})")
    return "\n".join(lines)


def side_in_words(lean: float, error: float, sides: tuple[str, ...]) -> str:
    """A side is named only if the lean is more than twice its error."""
    if pd.isna(lean):
        return "too few authors"
    if abs(lean) <= max(2 * error, 0.2):
        return "both sides" if error <= 0.2 else "unclear"
    return f"{'mostly' if abs(lean) >= 0.6 else 'more'} {sides[int(lean > 0)]}"


def shown_periods(overall: pd.DataFrame, unit: str) -> pd.DatetimeIndex:
    """All periods from the first post to the last, without those of a few stray posts far away."""
    uses = overall.groupby("period")["n_posts"].sum()
    seconds = np.array([start.timestamp() for start in uses.index])
    first, last = usual_span(seconds, uses.to_numpy())
    near = uses.index[np.abs(seconds - (first + last) / 2) <= last - first]
    return pd.date_range(near[0], near[-1], freq=pd.DateOffset(**_STEPS.get(unit, {"years": 1})))


def timeline_chart(
    rows: pd.DataFrame, periods: pd.DatetimeIndex, unit: str, sides: tuple[str, ...], height: int
) -> Chart:
    """The rows of one tag or story, or of all posts: a line for each side, and one for the rest."""
    uses = (rows["n_posts"] + rows["n_retweets"]).groupby([rows["camp"].fillna(2), rows["period"]])
    by_camp = uses.sum()
    looks = [*zip(sides, SIDES, strict=True), ("no side", GREY)] if sides else [("", INK)] * 3
    starts = periods.strftime("%Y-%m-%d %H:%M")
    lines = [
        Series(
            "line",
            starts.to_numpy("datetime64[m]"),
            by_camp[camp].reindex(periods).fillna(0),
            *looks[int(camp)],
        )
        for camp in by_camp.index.unique(0)
    ]
    return Chart(lines, y=Axis(f"posts per {unit}"), height=height)
