"""Who is divided from whom: axes, camps and blocs."""
