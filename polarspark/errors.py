"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input, options or set-up. The message names the cause and the cure."""
