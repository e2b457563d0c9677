"""Tag graphs and tag suggestions, on arrays."""
