"""A local page on which people label histograms, and what their votes add up to."""
