"""Hashtags: their graphs and stories, and suggesting them for new posts."""
