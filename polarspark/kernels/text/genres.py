"""Genres as people write them: `Drama|War`."""

import pyarrow as pa
import pyarrow.compute as pc


def genre_names(text: str) -> list[str]:
    """The distinct genres, in lower case and in the order given."""
    names = dict.fromkeys(name.strip() for name in text.lower().split("|"))
    return [name for name in names if name not in ("", "(no genres listed)")]


def genre_lists(texts: pa.Array) -> pa.Array:
    """`genre_names` of each text; a null has none. Spark 4 takes seconds to set up `lower`."""
    encoded = pc.dictionary_encode(texts.fill_null(""))
    lists = pa.array(map(genre_names, encoded.dictionary.to_pylist()), pa.list_(pa.string()))
    return lists.take(encoded.indices)
