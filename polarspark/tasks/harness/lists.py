"""For the jobs that write lists: --allow and --block, and what to say of the result."""

from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.errors import InputError
from polarspark.options.recommending import ListedFiles
from polarspark.recommend.catalogue import Catalogue
from polarspark.recommend.id_tables import distinct_items
from polarspark.recommend.restrictions import load_listed
from polarspark.report.lists import count_listed, describe_lists
from polarspark.tasks.harness.run import Run


def read_restrictions(run: Run, options: ListedFiles) -> dict[str, Any]:
    """The keywords `allow` and `block` of a library call."""
    return {
        name: run.take(load_listed(run.spark, path, run.side_options), name) if path else None
        for name, path in (("allow", options.allow), ("block", options.block))
    }


def describe_restrictions(run: Run, tables: dict[str, Any], catalogue: Catalogue) -> None:
    """An id that matches nothing blocks nothing, and nobody would notice."""
    for name, table in tables.items():
        if table is None:
            continue
        ids = distinct_items(table)
        unknown = ids.filter(pa.array(catalogue.numbers(ids) < 0))
        if len(unknown):
            run.findings.append(
                f"{len(unknown):,} of the {len(ids):,} items of --{name} are unknown here, such "
                f"as {min(unknown.to_pylist())}."
            )
        if "user_id" not in table.columns:
            run.note(f"--{name} has no column of users, so it applies to everyone.")
        elif name == "allow" and table.where(F.col("user_id").isNull()).isEmpty():
            run.findings.append("A user who is not in --allow may get any item.")


def report_lists(run: Run, lists: DataFrame, catalogue: Catalogue, owners: str = "users") -> int:
    """Put the lists first in the findings and in the report. Returns how many there are."""
    items = count_listed(lists, catalogue)
    if not items.n_lists:
        raise InputError(
            "Nothing is left to recommend: every item has been rated already, or is ruled out by "
            "--allow or --block."
        )
    finding, sections = describe_lists(items, run.titles, owners)
    run.findings.insert(0, finding)
    run.sections[:0] = sections
    return items.n_lists
