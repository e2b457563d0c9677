"""The report of a simulation. Its figures answer to those of Badami's dissertation (2017)."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from polarspark.options.models import Formula
from polarspark.report import simulation as figures
from polarspark.report.glossary import name_of_term, term_of
from polarspark.report.page import Cards, Part, Section
from polarspark.report.tables import Table
from polarspark.simulate.grid import KEYS, Record, Simulation
from polarspark.simulate.records import Setting

_WORLDS = {
    "G": "every item takes a side",
    "G-prime": "some items are neutral",
    "replay": "your ratings are replayed",
}
_SCENARIOS = {"a": "everyone turns the dial", "b": "one user turns the dial"}
_MEASURES = {
    "ovhr_list": "ovhr",
    **{name: name for name in ("ovhr_picked", "mse_train", "mse_test")},
}


def describe(result: Simulation) -> tuple[list[str], list[Section]]:
    """What each strategy did in each world and scenario."""
    findings, sections = [], []
    for (world, scenario), summary in result.summary.groupby(KEYS[:2], sort=False):
        where = f"{_WORLDS[world]} and {_SCENARIOS[scenario]}"
        n_first = summary["rounds"].max()
        findings.append(
            f"Where {where}, this much of the lists came from the other side in the first "
            f"{n_first} rounds:"
        )
        for strategy, rows in summary.groupby("strategy", sort=False):
            shares = [
                f"{share:.0%}" + ("" if strategy == "none" else f" with the dial at {dial:g}")
                for share, dial in zip(rows["ovhr_list"], rows["discovery"], strict=True)
            ]
            findings.append(f"{name_of_term(strategy)}: {', '.join(shares)}.")
        text = (
            f"World {world}, scenario {scenario}. In each round every user gets a list and rates "
            f"one item of it. These are means over the first {n_first} rounds, since later on "
            "users run out of their own side's items. In the table, ± is the standard deviation "
            "across users (table 5.3 of Badami's dissertation, 2017)."
        )
        parts: list[Part] = [
            *figures.dial_charts(summary),
            _summary_table(summary),
            "Round by round, at one setting of the dial:",
            figures.share_by_round(result.rounds.merge(summary[KEYS])),
        ]
        sections.append(Section(f"Where {where}", text, parts))
    return findings, [*sections, _one_user_section(result)]


def _summary_table(summary: pd.DataFrame) -> Table:
    def cell(row: Mapping[str, Any], column: str) -> str:
        spec, spread = term_of(_MEASURES[column]).format, row[f"{column}_std"]
        return f"{row[column]:{spec}}" + ("" if pd.isna(spread) else f"\xa0±\xa0{spread:{spec}}")

    return Table(
        [
            {"Strategy": name_of_term(row["strategy"]), "discovery": row["discovery"]}
            | {term: cell(row, column) for column, term in _MEASURES.items()}
            | {"p_against_plain": "<0.001" if row["p_value"] < 0.001 else row["p_value"]}
            for row in summary.to_dict("records")
        ]
    )


def _one_user_section(result: Simulation) -> Section:
    first = result.summary.merge(result.summary[KEYS[:2]].head(1))
    highest = first.loc[first.groupby("strategy", sort=False)["discovery"].idxmax(), KEYS]
    cards = []
    for (*_, strategy, dial), traces in highest.merge(result.traces).groupby(KEYS, sort=False):
        at = "" if strategy == "none" else f", dial at {dial:g}"
        cards.append(figures.user_card(traces, name_of_term(strategy) + at))
    text = (
        "A bar is one round's list, and the dot above it is the item that the user picked "
        "(figures 5.16 to 5.18 of the dissertation)."
    )
    return Section("One user under each strategy", text, [Cards(cards)])


def companion_sections(
    settings: Mapping[str, Setting], records: Mapping[Setting, Record]
) -> list[Section]:
    """The runs that the job adds to the grid, from `companion_settings`."""
    traces = {name: records[setting]["traces"] for name, setting in settings.items()}
    polarized = [
        figures.user_card(traces["G"], "Every item takes a side"),
        figures.user_card(traces["mostly polarized"], "80% of items take a side", "blue"),
        figures.user_card(traces["mostly polarized"], "80% of items take a side", "red"),
    ]
    neutral = figures.user_card(traces["G-prime"], "Some items are neutral")
    dial = settings["unlimited"].discovery
    unlimited = figures.user_card(traces["unlimited"], f"{name_of_term('prcp')}, dial at {dial:g}")
    return [
        Section(
            "Plain lists in a polarized world",
            "The true ratings of world G, and what a plain recommender shows there (figures 5.9 "
            "to 5.11, 5.14 and 5.15).",
            [figures.world_cards(settings["G"].make_world()), Cards(polarized)],
        ),
        Section(
            "Plain lists with neutral items",
            "In world G-prime, everyone rates the neutral items at random. The tables call them "
            "green (figures 5.20 and 5.21).",
            [figures.world_cards(settings["G-prime"].make_world()), Cards([neutral])],
        ),
        Section(
            "Softening every rating at first",
            "Here the chance that a rating is softened starts at 1 and then falls (figure 5.19).",
            [Cards([unlimited])],
        ),
    ]


def descent_section(plain: Record, sweep: Mapping[float, Record]) -> Section:
    """`sweep` has a run for each share of polarized items."""
    by_round = {f"Round {number}": rows for number, rows in plain["descent"].groupby("round")}
    by_share = {f"{share:.0%}": record["descent"] for share, record in sweep.items()}
    charts = [
        figures.descent_chart(by_round, "In world G, by round"),
        figures.descent_chart(by_share, "In the first round, by the share of polarized items"),
    ]
    text = "How the plain model's error falls while it is fitted (figures 5.12 and 5.13)."
    return Section("Fitting the model", text, charts)


def softening_section(formula: Formula) -> Section:
    text = (
        "A rating from 1 to 10, and what PrCP makes of it; the dashed line is no change. Unless "
        "varied, the gap is 0.67, the polarization 0.9, the dial 1 and the mean rating 5.5 "
        "(figure 5.8)."
    )
    return Section("What softening does to a rating", text, [figures.softening_cards(formula)])
