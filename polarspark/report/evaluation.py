"""The evaluation's report: what the dial costs, and how all the lists measure."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, get_args

import pandas as pd

from polarspark.errors import InputError
from polarspark.evaluate.candidates import RANDOM_OPPOSITE
from polarspark.evaluate.compare import Evaluation
from polarspark.evaluate.results import KEYS
from polarspark.options.evaluation import Metric
from polarspark.report.charts import Axis, Chart, Series
from polarspark.report.glossary import name_of_term, term_of
from polarspark.report.page import Section
from polarspark.report.static import to_matplotlib
from polarspark.report.style import GREY, STRATEGY_COLOURS
from polarspark.report.tables import Bar, Table, as_shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_MODELS = 6
_RIVALS = {
    "popular": "the most popular items",
    "none": "its plain lists",
    RANDOM_OPPOSITE: "random outside items",
}
_SPLITS = {
    "hash": "Ratings were held out at random",
    "time": "The ratings after one moment were held out",
    "user-time": "Each user's latest ratings were held out",
    "kfold": "Each fold of the ratings was held out in turn",
}


def describe(result: Evaluation) -> tuple[list[str], list[Section]]:
    """The findings, and the sections of the report."""
    wide = _wide(result.metrics)
    tuned = _tuned(wide)
    findings = [*_headline(tuned), *_costs(tuned), _best(result), *result.notes]
    sections = [*_dial_section(result.metrics, tuned), *_metric_sections(result, wide)]
    return findings, sections


def dial_tradeoff(metrics: pd.DataFrame, quality: str = "ndcg") -> Figure:
    """The share from the other side against `quality` as the dial turns, as a matplotlib figure.

    `metrics` is the table of that name in an evaluation.
    """
    return to_matplotlib(dial_chart(metrics, quality))


def dial_chart(metrics: pd.DataFrame, quality: str = "ndcg", title: str = "") -> Chart:
    """A line for each strategy, which starts at its model's plain lists."""
    shares = metrics[metrics["metric"] == "ovhr"].set_index(KEYS)["value"].rename("ovhr")
    points = metrics[metrics["metric"] == quality].join(shares, on=KEYS, how="inner")
    if points.empty:
        raise InputError(f"These metrics lack ovhr or {quality}. The evaluation's notes say why.")
    lines, marks, named = [], [], set()
    for (model, strategy, _), rows in points.groupby([*KEYS[:2], "settings"], sort=False):
        rows, colour = rows.sort_values("discovery"), STRATEGY_COLOURS.get(strategy, GREY)
        labels = [f"dial {dial:g}" * (strategy == "bridge") for dial in rows["discovery"]]
        if strategy == "none":
            labels, colour = [model], GREY if model == "popular" else colour
        else:
            plain = points[(points["model"] == model) & (points["strategy"] == "none")]
            path = pd.concat([plain[plain["settings"] == rows["settings"].iloc[0]], rows])
            name, is_dashed = strategy * (strategy not in named), strategy == RANDOM_OPPOSITE
            lines.append(
                Series("line", path["ovhr"], path["value"], name, colour, is_dashed=is_dashed)
            )
            named.add(strategy)
        hover = [
            f"{_name(row)}\n{row['ovhr']:.0%} from the other side\n"
            f"{name_of_term(quality)}: {row['value']:.3f} ({row['low']:.3f} to {row['high']:.3f})"
            for row in rows.to_dict("records")
        ]
        marks.append(Series("points", rows["ovhr"], rows["value"], "", colour, 9, hover, labels))
    x = Axis("ovhr", (-0.02, 1.1 * points["ovhr"].max() + 0.02), is_percent=True)
    return Chart([*lines, *marks], x, Axis(quality), title, height=400)


def _name(row: Any) -> str:
    """A candidate in words."""
    model = "Most popular items" if row["model"] == "popular" else row["model"]
    model += f" ({row['settings']})" * bool(row["settings"])
    if row["strategy"] == "none":
        return model
    strategy = name_of_term(row["strategy"])
    return f"{model}, {strategy[0].lower()}{strategy[1:]} at {row['discovery']:g}"


def _wide(metrics: pd.DataFrame) -> pd.DataFrame:
    """A row a candidate and a column a metric, both in their usual order."""
    wide = metrics.pivot(index=KEYS, columns="metric", values="value")
    wide = wide[[name for name in get_args(Metric) if name in wide]].reset_index()
    return metrics[KEYS].drop_duplicates().merge(wide)


def _tuned(wide: pd.DataFrame) -> pd.DataFrame:
    """The rows of each model and strategy at its best point of the grid."""
    if not {"ndcg", "ovhr"} <= set(wide):
        return wide[:0]
    best = wide.loc[wide.groupby(["model", "strategy"], sort=False)["ndcg"].idxmax()]
    return wide.merge(best[["model", "strategy", "settings"]])


def _dialled(tuned: pd.DataFrame) -> pd.DataFrame:
    rows = tuned[~tuned["strategy"].isin(["none", RANDOM_OPPOSITE])]
    return rows[rows["model"].isin(rows["model"].unique()[:_MAX_MODELS])]


def _headline(tuned: pd.DataFrame) -> list[str]:
    """What the middle setting of the dial buys and costs, with the first model."""
    dialled = tuned[tuned["strategy"] == "bridge"]
    if dialled.empty:
        return []
    dialled = dialled[dialled["model"] == dialled["model"].iloc[0]].sort_values("discovery")
    after = dialled.iloc[(len(dialled) - 1) // 2]
    plain = tuned[(tuned["model"] == after["model"]) & (tuned["strategy"] == "none")]
    return [
        f"A dial of {after['discovery']:g} takes the share from the other side from "
        f"{before.ovhr:.0%} to {after['ovhr']:.0%}, and keeps {after['ndcg'] / before.ndcg:.0%} "
        f"of the list quality of {after['model']}."
        for before in plain[plain["ndcg"] > 0].itertuples()
    ]


def _costs(tuned: pd.DataFrame) -> list[str]:
    """For each model, a sentence on its plain lists and one on each strategy."""
    findings = []
    for model, rows in _dialled(tuned).groupby("model", sort=False):
        plain = tuned[(tuned["model"] == model) & (tuned["strategy"] == "none")]
        findings += [
            f"The plain lists of {model} have {row.ovhr:.0%} from the other side, and a list "
            f"quality (nDCG) of {row.ndcg:.3f}."
            for row in plain.itertuples()
        ]
        for strategy, line in rows.groupby("strategy", sort=False):
            steps = (
                f"{row.discovery:g} gives {row.ovhr:.0%} at a quality of {row.ndcg:.3f}"
                for row in line.itertuples()
            )
            findings.append(
                f"{name_of_term(strategy)}, with {model}: a dial of {'; '.join(steps)}."
            )
    return findings


def _best(result: Evaluation) -> str:
    options, best = result.options, result.best
    measure = name_of_term(options.select)
    goal = measure[0].lower() + measure[1:]
    if options.min_ovhr:
        goal += f" with at least {options.min_ovhr:.0%} from the other side"
    if best is None:
        return f"No combination has a {goal}, so none is the best."
    tried = " ".join(f"{name}={best[name]}" for name in options.axes() if name in best)
    return f"Of the combinations asked for, the best {goal}: {_name(best | {'settings': tried})}."


def _dial_section(metrics: pd.DataFrame, tuned: pd.DataFrame) -> list[Section]:
    charts, models = [], _dialled(tuned)["model"].unique()
    for model in models:
        own = tuned[tuned["model"] == model][["model", "strategy", "settings"]].drop_duplicates()
        charts.append(dial_chart(metrics.merge(own), title=model * (len(models) > 1)))
    text = (
        "Each line starts at the plain lists and follows one strategy as its dial is turned up. "
        "Further right is more from the other side, and higher is better. Point at a dot for its "
        "setting and its 95% interval."
    )
    return [Section("What the dial costs", text, charts)] if charts else []


def _metric_sections(result: Evaluation, wide: pd.DataFrame) -> list[Section]:
    options, metrics = result.options, result.metrics
    shown = options.select if options.select in wide else "novelty"
    chosen = metrics[metrics["metric"] == shown].sort_values("value", ascending=shown == "rmse")
    limit, shares = (
        chosen["value"].max(),
        [name for name in ["ovhr"] if name in wide and shown != name],
    )
    ranked = [
        {
            "Lists": _name(row),
            shown: Bar(
                row["value"],
                limit,
                row["low"],
                row["high"],
                STRATEGY_COLOURS.get(row["strategy"], GREY),
            ),
            **{name: row[name] for name in shares},
        }
        for row in chosen.merge(wide[[*KEYS, *shares]]).to_dict("records")
    ]
    text = (
        f"{_SPLITS[options.split]}, and each user got a list of {options.top_k}. In brackets are "
        "95% intervals, with the users as the sample."
    )
    every = [
        {"Lists": _name(row), **{name: row[name] for name in wide.columns.drop(KEYS)}}
        for row in wide.to_dict("records")
    ]
    return [
        Section("Which lists are best", text, [Table(ranked)]),
        *_differences(result.comparisons, shown),
        Section("All measures", "Each is explained below the table.", [Table(every)]),
    ]


def _differences(compared: pd.DataFrame, metric: str) -> list[Section]:
    compared = compared[(compared["metric"] == metric) & (compared["strategy"] != RANDOM_OPPOSITE)]
    spec, better = "+" + term_of(metric).format, -1 if metric == "rmse" else 1

    def verdict(row: Any) -> str:
        if not row["p_adjusted"] < 0.05:
            return "no clear difference"
        return "clearly better" if better * row["difference"] > 0 else "clearly worse"

    rows = [
        {
            "Lists": _name(row),
            "Against": _RIVALS[row["against"]],
            "Difference": "{} ({} to {})".format(
                *(as_shown(row[name], spec) for name in ("difference", "low", "high"))
            ),
            "Result": verdict(row),
        }
        for row in compared.to_dict("records")
    ]
    text = (
        f"{name_of_term(metric)}, compared user by user. A difference is clear if its p-value is "
        "under 0.05 after allowing for the number of comparisons."
    )
    return [Section("Is the difference real?", text, [Table(rows)])] if rows else []
