"""Which items divide people, and who the camps are."""
