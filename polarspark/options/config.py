"""Options from a TOML file. Keys are the flags' names, with `-` or `_`."""

import os
import tomllib
from pathlib import Path
from typing import Any

from polarspark.errors import InputError
from polarspark.options.base import Options
from polarspark.options.reading import ENCODINGS


def read_config(path: str | os.PathLike[str], declared: type[Options]) -> dict[str, Any]:
    import charset_normalizer

    try:
        data = Path(path).expanduser().read_bytes()
        text = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0).best()
        table = tomllib.loads(str(text or ""))
    except OSError as error:
        raise InputError(
            f"Cannot read the config {path}: {error.strerror}. Check the path."
        ) from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Write lines such as input = "ratings.csv".'
        ) from None
    values = {key.replace("-", "_"): value for key, value in table.items()}
    if len(values) < len(table):
        raise InputError(f"{path} sets an option twice, with - and with _. Keep one.")
    for key in values.keys() - declared.model_fields.keys():
        raise InputError(f"In {path}: {declared.describe_unknown(key)}")
    return values
