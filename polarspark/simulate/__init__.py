"""Users and a recommender in a feedback loop."""
