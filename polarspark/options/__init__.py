"""Typed options: the one source of flags, help, TOML keys and defaults."""
