"""For spark-submit: run several launchers in one session, with the package from --py-files."""

import json
import runpy
import sys

from pyspark.sql import SparkSession

import polarspark

spark = SparkSession.builder.getOrCreate()
spark.sparkContext.setLogLevel("ERROR")
on_executors = spark.sparkContext.range(2).map(lambda _: polarspark.__file__).collect()
assert all(".zip" in path for path in [polarspark.__file__, *on_executors])
for arguments in json.loads(sys.argv[1]):
    sys.argv = arguments
    runpy.run_path(sys.argv[0], run_name="__main__")
