"""Measure models and strategies on held-out ratings."""
