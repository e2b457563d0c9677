"""The sentiment of reviews, and how it goes with polarization."""
