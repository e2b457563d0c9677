"""Keep a fitted model current: add ratings, forget users, and refit when it has drifted."""
