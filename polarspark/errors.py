"""The one error that users are meant to see."""

import re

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

    def __str__(self) -> str:
        return _FLAG.sub(_as_keyword, super().__str__())

    def with_flags(self) -> str:
        """The message as the command prints it."""
        return _FLAG.sub(lambda flag: flag[0].strip("`"), super().__str__())


def _as_keyword(flag: re.Match[str]) -> str:
    name, value = flag["quoted"] or flag["name"], flag["word"] or flag["value"] or ""
    is_literal = re.fullmatch(r'|-?[\d.]+|".*"', value)
    return name.replace("-", "_") + "=" + (value if is_literal else f'"{value}"')
