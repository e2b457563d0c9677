"""Figures, and the offline page that holds them."""
