"""The one error that users are meant to see."""

import re
import traceback

from polarspark.redaction import without_passwords

# `--solver arrow` in backticks, or a bare flag with or without a number, range or pairs after it.
_FLAG = re.compile(
    r"`--(?P<quoted>[a-z][a-z-]*) (?P<word>[^`]+)`"
    r"|(?<![\w-])--(?P<name>[a-z][a-z-]*)(?: (?P<value>(?:-?\d|\w+[=:])\S*?)(?=[.,;)]*(?:\s|$)))?"
)


class InputError(ValueError):
    """Bad input, options or set-up. The message names the cause and the cure.

    A message is written once, with the command's flags. As a string, it has the library's keywords
    in their place: `--scale 1:5` reads `scale="1:5"`. A flag whose value is a word goes in
    backticks, so that the word is not taken for the next one of the sentence.
    """

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
        self._is_in_a_task = any(re.search(r"pyspark[/\\]worker\.py$", file) for file in files)

    def __str__(self) -> str:
        if self._is_in_a_task:  # it leaves as text, and the driver makes it anew from that
            return super().__str__()
        return _FLAG.sub(_as_keyword, super().__str__())

    def with_flags(self) -> str:
        """The message as the command prints it."""
        return _FLAG.sub(lambda flag: flag[0].strip("`"), super().__str__())


def _as_keyword(flag: re.Match[str]) -> str:
    name, value = flag["quoted"] or flag["name"], flag["word"] or flag["value"] or ""
    is_literal = re.fullmatch(r'|-?[\d.]+|".*"', value)
    return name.replace("-", "_") + "=" + (value if is_literal else f'"{value}"')
