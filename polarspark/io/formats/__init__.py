"""Input formats, a file each, declared in `registry`; and how their files are found and read."""
