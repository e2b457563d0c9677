"""From posts to their hashtags, words and sentiment."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.io.posts.reader import may_be_tagged
from polarspark.kernels.text import vader
from polarspark.kernels.text.patterns import HASHTAG, LINK_TAIL, find_words, fold_tag
from polarspark.kernels.text.tokens import Tokens, split_at_spaces

FEWEST_WORDS = 3
ENGLISH = ("en", "eng", "english")


def no_hashtags() -> InputError:
    return InputError(
        "None of the posts has a hashtag. Check that the text column is the right one "
        "(--columns text=NAME), and that the # signs were not removed. If only retweets have "
        "tags, give --retweets keep."
    )


def written_tags(text: Column) -> Column:
    """The hashtags as they are written, without `#`."""
    in_link = text.rlike(r"/[!-~]{0,2000}?#")
    without_links = F.when(in_link, F.regexp_replace(text, LINK_TAIL, "://")).otherwise(text)
    return F.regexp_extract_all(without_links, F.lit(HASHTAG), 1)


def tagged_posts(posts: DataFrame) -> DataFrame:
    """Columns: hashtags (distinct, sorted), words (joined by spaces), n_words, sentiment
    (1, 0 or -1; 0 for a post marked as not English) and created_at. Untagged posts are left out.
    """
    lexicon = runtime.share(posts.sparkSession, vader.load_lexicon())

    def annotate(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            batch = batch.filter(pc.greater(pc.list_value_length(batch["tags"]), 0))
            pieces = split_at_spaces(batch["text"])
            words = pieces.expand(find_words)
            sentiment = vader.labels(vader.compound(pieces, lexicon.value))
            yield pa.RecordBatch.from_pydict(
                {
                    "hashtags": _folded(batch["tags"]),
                    "words": pc.binary_join(words.to_arrow(), " "),
                    "n_words": words.lengths.astype(np.int32),
                    "sentiment": sentiment * batch["english"].to_numpy(zero_copy_only=False),
                    "created_at": batch["created_at"],
                }
            )

    text = F.col("text")
    found = posts.where(may_be_tagged(text)).select(
        written_tags(text).alias("tags"),
        text,
        F.coalesce(F.col("lang").isin(*ENGLISH), F.lit(True)).alias("english"),
        "created_at",
    )
    schema = (
        "hashtags array<string>, words string, n_words int, sentiment byte, created_at timestamp"
    )
    return found.mapInArrow(annotate, schema)


def _folded(written: pa.Array) -> pa.Array:
    """Spark has no Unicode normalization, so each distinct spelling is folded here."""
    tags = Tokens.from_lists(written).expand(lambda tag: [fold_tag(tag)])
    names = sorted(tags.names)
    distinct = tags.counts({name: column for column, name in enumerate(names)})
    return Tokens(names, distinct.indices, distinct.indptr).to_arrow()
