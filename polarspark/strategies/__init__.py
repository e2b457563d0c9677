"""Strategies against the filter bubble: PrCP, PaRIS and the bridge dial."""
