"""From any input to typed columns, with a count of every row."""
