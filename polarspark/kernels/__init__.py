"""Pure NumPy and SciPy on arrays. Nothing here imports pyspark."""
