"""The process that Python workers are forked from, in a local session of our own.

Loading the libraries once, before the forks, saves each worker two seconds.
"""

import gc
import sys
from importlib import import_module
from importlib.machinery import PathFinder

_PRELOADED = (
    *("pyspark.sql.pandas.serializers", "pandas", "pyarrow.compute", "scipy.sparse"),
    *("polarspark.io.ratings.reader", "polarspark.recommend.fitting"),
)

if __name__ == "__main__":
    # Spark puts its archives first, and Python compiles what is in those anew on every start.
    archives = [entry for entry in sys.path if entry.endswith(("pyspark.zip", "-src.zip", ".jar"))]
    rest = [entry for entry in sys.path if entry not in archives]
    installed = PathFinder.find_spec("pyspark", rest)
    folders = tuple(installed.submodule_search_locations or ()) if installed else ()
    if all(entry.startswith(folders) for entry in archives):  # the very same pyspark
        sys.path[:] = rest
    daemon = import_module("pyspark.daemon")
    for name in ("pyspark.worker", *_PRELOADED):
        import_module(name)
    gc.freeze()
    daemon.manager()
