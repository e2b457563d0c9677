"""Options of what is done to a saved model."""

from typing import Literal

from polarspark.options.base import Job, Options, PathText

MAX_DRIFT = 0.02  # up to here, lists were measured to overlap those of a refit by 95%

Refit = Literal["auto", "always", "never"]


class RefitOptions(Options):
    refit: Refit = "auto"
    """With --load: fit again on all the model's ratings. auto does once 2% of them have changed."""


class ForgetOptions(Options):
    refit: Refit = "never"
    """always: also fit again, which removes the users' trace from what the model has learnt."""


class _Loading(Job):
    load: PathText
    """The saved model/, or the result folder that holds it."""


class ExportJob(_Loading):
    pass


class ForgetJob(ForgetOptions, _Loading):
    users: PathText
    """A table of the user_id of those to forget."""
    items: PathText | None = None
    """A table of item_id with title, genres or text, to refit a model that was fitted on it."""
    classifier: PathText | None = None
    """The classifier that scored the model's items, if that was not the bundled one."""
