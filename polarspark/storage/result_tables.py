"""The tables of a result, as Parquet or as CSV that is safe to open in a spreadsheet."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark.engine import table_files
from polarspark.engine.paths import Location


def write_table(frame: DataFrame, folder: Location, format: str) -> None:
    if format == "parquet":
        table_files.write_parquet(frame, folder)
        return
    cells = [_as_cell(field).alias(field.name) for field in frame.schema]
    table_files.write_csv(frame.select(cells), folder)


def _as_cell(field: T.StructField) -> Column:
    column = F.col("`" + field.name.replace("`", "``") + "`")
    if isinstance(field.dataType, T.ArrayType | T.MapType | T.StructType):
        return F.to_json(column)
    if isinstance(field.dataType, T.BinaryType):
        return F.hex(column)
    if not isinstance(field.dataType, T.StringType):
        return column
    would_run = column.rlike(r"^(\s*[=+\-@]|[\t\r])") & ~column.rlike(r"^[+-]?[0-9]+(\.[0-9]+)?\z")
    return F.when(would_run, F.concat(F.lit("'"), column)).otherwise(column)
