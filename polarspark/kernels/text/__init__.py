"""Words, tags and sentiment, a batch of texts at a time."""
