"""Sessions, shuffles, paths and memory: the only code that knows which Spark it runs on."""
