"""A file a format, and one registry of them."""
