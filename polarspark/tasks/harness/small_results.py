"""Write results that were put together on the driver."""

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructField, StructType

from polarspark.engine import runtime, table_files
from polarspark.tasks.harness.run import Run


def write_arrow(run: Run, name: str, table: pa.Table) -> DataFrame:
    """An Arrow table as one file of the result; returns it as `Run.write` does."""
    columns = [StructField(field.name, runtime.spark_type(field.type)) for field in table.schema]
    schema = StructType(columns)
    table_files.write_arrow(table.cast(runtime.arrow_schema(schema)), run.parquet_folder(name))
    return run.add_table(name, schema)


def write_pandas(run: Run, name: str, frame: pd.DataFrame) -> None:
    """A pandas table as one file of the result. NaN is written as null."""
    write_arrow(run, name, pa.Table.from_pandas(frame, preserve_index=False))
