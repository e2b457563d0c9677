"""Copies of a result's tables in Spark's catalog. What would stop them is found before the work."""

from collections.abc import Mapping

from pyspark.errors import ParseException, PySparkException
from pyspark.sql import DataFrame, SparkSession

from polarspark.engine import runtime
from polarspark.engine.paths import locate
from polarspark.errors import InputError

_CURE = (
    "Use a catalog that lasts, for example with spark.sql.catalogImplementation=hive, or leave "
    "--output-tables out."
)


def check_prefix(spark: SparkSession, prefix: str, *, is_passing: bool) -> None:
    """Refuse a prefix that cannot take tables. A session that `is_passing` ends with the job."""
    schema, _, start = prefix.rpartition(".")
    if _is_in_memory(spark, prefix) and is_passing:
        raise InputError(
            f"This Spark keeps its catalog in memory, so the tables would end with the job. {_CURE}"
        )
    try:
        spark.catalog.tableExists(f"{prefix}items")
    except ParseException:
        raise InputError(
            f"{prefix}items is no name for a table. Use letters, digits and _ in --output-tables."
        ) from None
    if schema and not spark.catalog.databaseExists(schema):
        raise InputError(f"There is no schema {schema}. Create it, or change --output-tables.")
    if _is_in_memory(spark, prefix) and runtime.context(spark):
        _check_no_forgotten_tables(spark, schema or spark.catalog.currentDatabase(), start)


def _is_in_memory(spark: SparkSession, prefix: str) -> bool:
    first, dot, _ = prefix.partition(".")
    names_catalog = dot and runtime.setting(spark, f"spark.sql.catalog.{first}")
    if first == "spark_catalog" or not names_catalog:
        is_built_in = first == "spark_catalog" or spark.catalog.currentCatalog() == "spark_catalog"
        kind = runtime.setting(spark, "spark.sql.catalogImplementation")
        return is_built_in and kind == "in-memory"
    return False


def _check_no_forgotten_tables(spark: SparkSession, schema: str, start: str) -> None:
    """Their folders outlast the session that saved them, and Spark will not write over them."""
    folder = locate(spark, spark.catalog.getDatabase(schema).locationUri)
    for name in folder.names() if folder.exists() else []:
        is_like_ours = name.startswith(start.lower()) and name.isidentifier()
        if is_like_ours and not spark.catalog.tableExists(f"{schema}.{name}"):
            raise InputError(
                f"{folder / name} is left from a table that this Spark has forgotten, since it "
                f"keeps its catalog in memory. Move that folder away. {_CURE}"
            )


def check_is_new(spark: SparkSession, name: str) -> None:
    if spark.catalog.tableExists(name):
        raise InputError(f"The table {name} already exists. Add --overwrite.")


def save(tables: Mapping[str, DataFrame], *, overwrite: bool) -> None:
    for name, table in tables.items():
        try:
            writer = table.write.option("overwriteSchema", True)
            writer.saveAsTable(name, mode="overwrite" if overwrite else "error")
        except PySparkException as error:
            raise InputError(
                f"The result folder is complete, but the table {name} and those after it were "
                f"not saved: {str(error).splitlines()[0]}"
            ) from error
