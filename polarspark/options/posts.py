"""Options of the posts reader."""

from typing import Literal

from polarspark.options.base import Several
from polarspark.options.reading import ReadOptions


class PostsOptions(ReadOptions):
    retweets: Literal["drop", "keep"] = "drop"
    """A retweet that is kept has the whole text of its original."""
    language: Several[str] = ()
    """Leave out posts marked as being in another language than these, such as en."""
