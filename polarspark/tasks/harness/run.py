"""What every job file works with: stages, inputs, tables, findings and the report."""

from __future__ import annotations

import json
import platform
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType
from rich.console import Console
from rich.text import Text

import polarspark
from polarspark.engine import embedded, runtime, table_files
from polarspark.engine.paths import LocalPath, Location, locate
from polarspark.errors import InputError
from polarspark.io.ratings.packed import Ratings
from polarspark.io.ratings.reader import as_ratings, load_ratings
from polarspark.io.scaled import on_scale, scale_of
from polarspark.io.small_tables import load_items, titles_of
from polarspark.io.table.row_counts import Loaded, RowCounts
from polarspark.notebook import JobResult
from polarspark.options.base import Job
from polarspark.options.ratings import RatingsOptions
from polarspark.options.reading import ReadOptions
from polarspark.redaction import without_passwords
from polarspark.storage import catalog
from polarspark.storage.result_folder import RUN_FILE, discard, staged
from polarspark.storage.result_tables import write_table

if TYPE_CHECKING:
    from polarspark.report.page import Section

SCRATCH = "scratch"


@dataclass
class Run:
    """One run of one job. Everything it writes goes to `folder`, which is still hidden."""

    job: str
    options: Job
    spark: SparkSession
    folder: Location
    console: Console
    facts: dict[str, Any] = field(default_factory=dict)  # the job's own keys in run.json
    findings: list[str] = field(default_factory=list)  # printed last, and atop the report
    notes: list[str] = field(default_factory=list)  # those of them that are only bookkeeping
    closing: list[str] = field(default_factory=list)  # printed after them
    sections: list[Section] = field(default_factory=list)  # the rest of the report
    seconds: dict[str, float] = field(default_factory=dict)
    row_counts: dict[str, RowCounts] = field(default_factory=dict)
    tables: dict[str, DataFrame] = field(default_factory=dict)
    catalog_failure: Exception | None = None  # raised once the folder is in place

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Show progress, and record the seconds. Stages do not nest."""
        started = time.perf_counter()
        with self.console.status(Text(name)) if self.console.is_terminal else nullcontext():
            yield
        took = time.perf_counter() - started
        self.seconds[name] = round(self.seconds.get(name, 0) + took, 2)
        self.console.print(f"{took:7.1f} s  {name}", style="dim")

    def note(self, text: str) -> None:
        """Say how the job was done. The report puts this below what was found."""
        self.findings.append(text)
        self.notes.append(text)

    def take(self, loaded: Loaded, name: str = "input") -> DataFrame:
        """A reader's usable rows. Its account goes to run.json, and its rejects to a table."""
        self.row_counts[name] = loaded.counts
        notes = loaded.counts.notes
        self.note(f"{name.capitalize()}: {loaded.counts.summary()}.")
        if notes.get("header") is False and notes.get("format") == "csv":
            order = ", ".join(f"{role} = {at}" for role, at in notes["columns"].items())
            self.note(f"No header; columns assumed: {order}. --columns changes that.")
        for remark in notes.get("remarks", ()):
            self.note(remark)
        return loaded.frame

    def ratings(self, *needs: str, **overrides: Any) -> Ratings:
        """Read --input as ratings that have the columns in `needs` ("user_id", "rating")."""
        options: Any = self.options
        with self.stage("read"):
            how = RatingsOptions(**options.pick(RatingsOptions) | overrides)
            loaded = load_ratings(self.spark, options.input, how)
        columns = loaded.counts.notes["columns"]
        if "rating" in needs and "count" in columns:
            raise InputError(
                f"{self.job} needs ratings, and counts say only how much each item was used. Drop "
                "--counts and give --scale MIN:MAX if they are ratings, or use recommend or camps."
            )
        for column in (each for each in needs if each not in columns):
            key = column.removesuffix("_id")
            names = ", ".join([*columns.values(), *loaded.counts.notes["unused_columns"]])
            raise InputError(
                f"{self.job} needs {key}s, and {options.input} has no {key} column; its columns "
                f"are: {names}. If one of them is, say which with --columns {key}=NAME."
            )
        ratings = as_ratings(self.take(loaded))
        if scale := scale_of(ratings):
            origin = " (inferred; --scale sets it)" if how.scale is None else ""
            self.note(f"Scale: {scale}{origin}.")
        return ratings

    @property
    def side_options(self) -> ReadOptions:
        """How to read a table that goes with the input: --columns and --format are not for it."""
        return ReadOptions(max_unreadable=getattr(self.options, "max_unreadable", 0.01))

    @cached_property
    def item_details(self) -> DataFrame | None:
        """The --items table, if one was given."""
        path = getattr(self.options, "items", None)
        columns = getattr(self.options, "item_columns", None)
        how = self.side_options.model_copy(update={"columns": columns})
        return self.take(load_items(self.spark, path, how), "items") if path else None

    @property
    def titles(self) -> dict[str, str]:
        """By the text of the item's id: the titles in --items, else a survey's own wording."""
        given = self.row_counts.get("input")
        wording = given and given.notes.get("titles")
        return wording | self._titles_of_items if wording else self._titles_of_items

    @cached_property
    def _titles_of_items(self) -> dict[str, str]:
        return titles_of(self.item_details)

    def write(self, name: str, frame: DataFrame) -> DataFrame:
        """Write a table of the result, and return it in a form that is cheap to read again."""
        write_table(frame, self.parquet_folder(name), "parquet")
        return on_scale(self.add_table(name, frame.schema), scale_of(frame))

    def parquet_folder(self, name: str) -> Location:
        """Every table is written as Parquet first, whatever the format of the result."""
        is_wanted = self.options.output_format == "parquet"
        return self.folder / name if is_wanted else self.folder / SCRATCH / "tables" / name

    def add_table(self, name: str, schema: StructType) -> DataFrame:
        """Make what is in `parquet_folder` a table of the result."""
        if self.options.output_tables and not self.options.overwrite:
            catalog.check_is_new(self.spark, self.options.output_tables + name)
        self.tables[name] = table_files.read_parquet(self.spark, self.parquet_folder(name), schema)
        if self.options.output_format != "parquet":
            write_table(self.tables[name], self.folder / name, self.options.output_format)
        return self.tables[name]

    def finish(self) -> dict[str, Any]:
        """Write the rejects, the report and, last of all, run.json."""
        from polarspark.report.page import About, render

        with self.stage("report"):
            self._write_rejects()
            for lines in (self.findings, self.notes, self.closing):
                lines[:] = without_passwords(lines)
            inputs = {name: counts.name for name, counts in self.row_counts.items()}
            about = About(
                inputs=without_passwords(inputs),
                tables=list(self.tables),
                notes=self.notes,
                seconds=self.seconds,
            )
            page = render(self.job, self.findings, self.sections, about)
            (self.folder / "report.html").write_bytes(page.encode(errors="replace"))
        if self.options.output_tables:
            self._save_in_catalog(self.options.output_tables)
        (self.folder / SCRATCH).delete()
        record = without_passwords(self._record())
        text = json.dumps(record, indent=2, ensure_ascii=False, default=_plain)
        (self.folder / RUN_FILE).write_bytes(text.encode(errors="replace"))
        return JobResult(json.loads(text), page)

    def _save_in_catalog(self, prefix: str) -> None:
        tables = {prefix + name: table for name, table in self.tables.items()}
        with self.stage("catalog"):
            try:
                catalog.save(tables, overwrite=self.options.overwrite)
            except InputError as error:
                self.catalog_failure = error

    def _write_rejects(self) -> None:
        rejects = [
            counts.rejects.select(F.lit(name).alias("input"), "reason", "row")
            for name, counts in self.row_counts.items()
            if counts.rejected
        ]
        if rejects:
            self.write("rejects", reduce(lambda a, b: a.union(b), rejects))

    def _record(self) -> dict[str, Any]:
        accounts = {name: _account(counts) for name, counts in self.row_counts.items()}
        main = accounts.get("input", {})
        return {
            "job": self.job,
            **self.facts,
            "options": self.options.model_dump(mode="json"),
            "engine": "embedded" if embedded.is_running() else "spark",
            "versions": {
                "polarspark": polarspark.__version__,
                "python": platform.python_version(),
                "spark": self.spark.version,
                "numpy": np.__version__,
                "pyarrow": pa.__version__,
            },
            "rows": {key: main[key] for key in ("read", "used", "rejected") if key in main},
            "inputs": accounts,
            "seconds": self.seconds,
            "findings": self.findings,
            "outputs": [name for name in self.folder.names() if not name.startswith(".")],
            "files": self.folder.files(),
        }


def complete(
    job: str,
    options: Job,
    spark: SparkSession,
    work: Callable[[Run, Any], None],
    after_spark: ExitStack,
) -> dict[str, Any]:
    """Do a job's work in a hidden folder, put that in place, and print the findings."""
    target = locate(spark, options.output)
    with staged(spark, target, options.paths_read(), overwrite=options.overwrite) as folder:
        if isinstance(folder, LocalPath):  # a write that is cut short may bring the folder back
            after_spark.callback(discard, folder)
        run = Run(job, options, spark, folder, Console(stderr=True, markup=False, highlight=False))
        with runtime.workspace(options.scratch_dir or (folder / SCRATCH).uri), runtime.temporary():
            work(run, options)
            record = run.finish()
    lines = [*run.findings, *run.closing, without_passwords(f"Report: {target / 'report.html'}")]
    print("\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) for line in lines))
    if run.catalog_failure:
        raise run.catalog_failure
    return record


def _account(counts: RowCounts) -> Mapping[str, Any]:
    rows = {"read": counts.read, "used": counts.used, "rejected": counts.rejected}
    return {"path": counts.name, **rows, **counts.notes}


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
