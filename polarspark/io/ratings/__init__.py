"""Ratings and histograms."""
