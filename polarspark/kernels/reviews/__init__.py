"""Sentiment of reviews, on arrays."""
