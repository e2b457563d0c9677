"""Write results that were put together on the driver."""

import pandas as pd
import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_schema

from polarspark.engine import runtime
from polarspark.tasks.harness.run import Run


def write_pandas(run: Run, name: str, frame: pd.DataFrame) -> None:
    """A pandas table as one file of the result. NaN is written as null."""
    table = pa.Table.from_pandas(frame, preserve_index=False)
    run.write(
        name, runtime.distribute(run.spark, table, from_arrow_schema(table.schema)).coalesce(1)
    )
