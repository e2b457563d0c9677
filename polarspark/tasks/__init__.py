"""One file per job: read, call the library, write, report."""
