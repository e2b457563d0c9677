"""Histograms to scores, on arrays."""
