"""Models, lists and their metrics, on arrays."""
