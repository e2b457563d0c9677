"""Checked ratings, held as an Arrow table for each bucket of users.

Turning these into Spark rows and back costs more than all the arithmetic on them. So `Ratings` is
a DataFrame for whoever wants rows, and has `packed` for code that can work on the tables.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import packed_tables
from polarspark.engine.holding import Held
from polarspark.io.scaled import Scaled
from polarspark.scale import Scale

Tables = Iterator[tuple[int, pa.Table]]
Step = Callable[[pa.Table], pa.Table]


@dataclass(frozen=True)
class PackedRatings:
    """`parts` has bucket, and as binary the tables `ratings` (ids and rating) and `times`.

    Each table goes through `steps`, such as softening, and then has the columns of `schema`.
    Counts have a column `count` in place of `rating`, and a `typical_count` in place of a scale.
    """

    parts: Held
    schema: T.StructType
    scale: Scale | None
    n_ratings: int
    n_buckets: int
    steps: tuple[Step, ...] = ()
    typical_count: float | None = None

    def tables(
        self, *, with_times: bool = False
    ) -> tuple[DataFrame, Callable[[Iterable[pa.RecordBatch]], Tables]]:
        """A DataFrame, and what turns its batches into buckets and their tables in a task."""
        cells, steps = ["ratings", "times"] if with_times else ["ratings"], self.steps

        def unpack(batches: Iterable[pa.RecordBatch]) -> Tables:
            for batch in batches:
                tables = packed_tables.side_by_side([batch.select(cells)])
                for bucket, table in zip(batch["bucket"].to_pylist(), tables, strict=True):
                    for step in steps:
                        table = step(table)
                    yield bucket, table

        filled = self.parts.frame.where(F.col("ratings").isNotNull())
        return filled.select("bucket", *cells), unpack

    def map(
        self,
        function: Callable[[Tables], Iterator[pa.RecordBatch]],
        schema: T.StructType | str,
        *,
        with_times: bool = False,
    ) -> DataFrame:
        """Run `function` in each task, over its buckets and their dictionary-encoded tables."""
        source, unpack = self.tables(with_times=with_times)
        return source.mapInArrow(lambda batches: function(unpack(batches)), schema)

    def then(self, step: Step, columns: Sequence[T.StructField]) -> PackedRatings:
        """These ratings after one more step, which leaves them with `columns`."""
        return replace(self, steps=(*self.steps, step), schema=T.StructType(list(columns)))

    def sample(self, n_ratings: int) -> PackedRatings:
        """Whole buckets with about that many ratings. A bucket's users are a random sample."""
        kept = min(-(-self.n_buckets * n_ratings // self.n_ratings), self.n_buckets)
        parts = replace(self.parts, frame=self.parts.frame.where(F.col("bucket") < kept))
        share = self.n_ratings * kept // self.n_buckets
        return replace(self, parts=parts, n_ratings=share, n_buckets=kept)

    def rows(self) -> Ratings:
        names = self.schema.names

        def unpack(tables: Tables) -> Iterator[pa.RecordBatch]:
            for _, table in tables:
                plain = packed_tables.decoded(table.select(names))
                yield from plain.to_batches(packed_tables.BATCH_ROWS)

        frame = self.map(unpack, self.schema, with_times="timestamp" in names)
        return Ratings.of(frame, packed=self, scale=self.scale, titles={})


class Ratings(Scaled):
    """A DataFrame of checked ratings: one for each user and item, all on `scale`.

    It holds its own copy of them, so its input is read once and may then change or go. Anything
    derived from it, by a filter or a union say, is a plain DataFrame and is checked like any other.
    `scale` is None for clicks and for counts. `titles` has the wording of a survey's questions.
    """

    packed: PackedRatings
    titles: Mapping[str, str]

    def release(self) -> None:
        """Free the copy now. Neither this DataFrame nor one derived from it can be used again."""
        self.packed.parts.release()
