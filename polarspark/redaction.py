"""Keep the credentials in a URL out of what is printed or stored."""

import re
from collections.abc import Mapping
from typing import Any

_HIDDEN = "***"
# A password may hold / and @. Digits and a slash are a port and a path.
_AFTER_USER = re.compile(r"(://[^/\s:]*:)(?!\d+/)(?:(?!://)\S)*(?=@)")
_PARAMETER = re.compile(
    r"(?i)([?&;][\w-]{0,40}(?:password|passwd|pwd|secret|token|key|sig|signature|credential)=)"
    r"[^\s&;]+"
)


def without_passwords(value: Any) -> Any:
    """A text, or dictionaries and lists of texts, with `***` for each password or key in a URL."""
    if isinstance(value, str):
        if ":" not in value:
            return value
        return _PARAMETER.sub(rf"\1{_HIDDEN}", _AFTER_USER.sub(rf"\1{_HIDDEN}", value))
    if isinstance(value, Mapping):
        return {key: without_passwords(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [without_passwords(each) for each in value]
    return value
