"""Axes, camps and blocs, on arrays."""
