"""Models, top-k, explanations, diversity and groups."""
