"""A fitted hashtag recommender. Loading it and `suggest` need no Spark."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from scipy import sparse

from polarspark.engine.paths import AnyPath
from polarspark.kernels.hashtags.corpus import Encoder
from polarspark.kernels.hashtags.suggester import Suggester
from polarspark.kernels.hashtags.terms import Terms
from polarspark.kernels.sparse import from_arrays, to_arrays, with_data
from polarspark.options.hashtags import MethodOptions, SuggestOptions
from polarspark.options.posts import PostsOptions
from polarspark.storage import model_files

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_KIND = "hashtag"
_PARTS = ("counts", "columns", "rows")  # of a stored matrix
_DEFAULT, _READING = SuggestOptions.defaults(), PostsOptions.defaults()


class Suggestion(NamedTuple):
    """One suggested tag.

    Attributes:
        hashtag: The tag, without its #.
        score: For the ranker, the tag's share of the probability; for other methods, its votes.
        rank: Its place in the list, from 1.
        source: "text", or "popular" where the text gave nothing to go on.
        words: With `explain`, the post's words that speak most for the tag.
        nearest_posts: With `explain`, the ids of the nearest training posts that have the tag.
    """

    hashtag: str
    score: float
    rank: int
    source: str
    words: list[str] | None = None
    nearest_posts: list[str] | None = None


@dataclass(frozen=True, repr=False)
class HashtagModel:
    """Suggests hashtags. It holds the words and tags of its posts, and needs its input no more.

    Attributes:
        n_tagged: The posts of the input that had a hashtag.
        n_short: Those of them that were too short to learn from.
    """

    suggester: Suggester
    n_tagged: int
    n_short: int

    def __repr__(self) -> str:
        method, tags = self.suggester.options.method, self.hashtags
        return f"HashtagModel({method}, {self.n_indexed:,} posts, {len(tags):,} tags)"

    @property
    def hashtags(self) -> list[str]:
        """The tags that can be suggested, most used first."""
        return self.suggester.encoder.tags

    @property
    def n_indexed(self) -> int:
        """The posts that the model learned from."""
        return self.suggester.post_tags.shape[0]

    def suggest(
        self, text: str, k: int = _DEFAULT.top_k, *, explain: bool = _DEFAULT.explain
    ) -> list[Suggestion]:
        """The best tags that one text does not already have. This needs no Spark.

        Args:
            text: The post.
            k: How many tags to suggest.
            explain: Whether to add the words and the nearest posts behind each suggestion.

        Example:
            [each.hashtag for each in model.suggest("The tram fare went up again", k=3)]
        """
        how = SuggestOptions.checked({"top_k": k, "explain": explain})
        whole = text.encode(errors="replace").decode()  # Arrow refuses a lone surrogate
        (table,) = self.suggester.suggest([whole], how.top_k, how.explain)
        return [Suggestion(**row) for row in table.drop_columns(["row"]).to_pylist()]

    def recommend(
        self,
        posts: DataFrame,
        k: int = _DEFAULT.top_k,
        *,
        explain: bool = _DEFAULT.explain,
        retweets: Literal["drop", "keep"] = "keep",
        language: str | Sequence[str] = _READING.language,
        columns: str | Mapping[str, str] | None = _READING.columns,
        time_format: str | None = _READING.time_format,
        max_unreadable: float = _READING.max_unreadable,
    ) -> DataFrame:
        """The best tags that each post does not already have.

        Args:
            posts: A DataFrame with a text column.
            k: How many tags to suggest for each post.
            explain: Whether to add the words and the nearest posts behind each suggestion.
            retweets, language, columns, time_format, max_unreadable: As for `read_posts`.

        Returns:
            Columns: post_id, hashtag, score, rank, source and, with `explain`, words and
            nearest_posts. If a post has no id, a hash of its text stands in, and a column text
            is added.

        Example:
            model.recommend(polarspark.generate_posts(spark, 20, seed=1), k=3).show()
        """
        from polarspark.hashtags.scoring import suggest_for_frame

        how = SuggestOptions.checked({"top_k": k, "explain": explain})
        return suggest_for_frame(self.suggester, posts, how, PostsOptions.among(locals()))

    def save(self, path: AnyPath, spark: SparkSession | None = None) -> None:
        """Write the model as JSON and plain arrays, for `load_hashtag_model`.

        Args:
            path: A new folder.
            spark: A session, needed only for a path that is not local.

        Example:
            model.save("hashtag-model")
        """
        fitted = self.suggester
        names = {
            "words": fitted.encoder.terms.words,
            "tags": fitted.encoder.tags,
            "post_ids": fitted.post_ids,
        }
        arrays = {
            "names": np.frombuffer(json.dumps(names).encode(), np.uint8),
            "pairs": fitted.encoder.terms.pairs,
            **_named_arrays("post_terms", fitted.post_terms),
            **_named_arrays("post_tags", fitted.post_tags),
            **{f"learned_{at}": array for at, array in enumerate(fitted.learned)},
        }
        settings = {
            "options": fitted.options.model_dump(),
            "n_tagged": self.n_tagged,
            "n_short": self.n_short,
        }
        model_files.save_model(spark, path, _KIND, settings, arrays)


def load_hashtag_model(path: AnyPath, spark: SparkSession | None = None) -> HashtagModel:
    """Open a model that `HashtagModel.save` or the job hashtag-recommend wrote.

    Args:
        path: The model's folder, or the result folder that holds it.
        spark: A session, needed only for a path that is not local.

    Example:
        polarspark.load_hashtag_model("hashtag-model").suggest("The tram fare went up again")
    """
    stored = model_files.load_model(spark, path, _KIND)
    arrays, settings = stored.arrays, stored.settings
    names = json.loads(arrays["names"].tobytes())
    encoder = Encoder(Terms(names["words"], arrays["pairs"]), names["tags"])
    n_learned = sum(name.startswith("learned_") for name in arrays)
    suggester = Suggester(
        MethodOptions.checked(settings["options"]),
        encoder,
        _matrix(arrays, "post_terms", len(encoder.terms.kinds)),
        _matrix(arrays, "post_tags", len(encoder.tags)).astype(np.float32),
        names["post_ids"],
        [arrays[f"learned_{at}"] for at in range(n_learned)],
    )
    return HashtagModel(suggester.ready(), settings["n_tagged"], settings["n_short"])


def _named_arrays(name: str, counts: sparse.csr_matrix) -> dict[str, np.ndarray]:
    arrays = to_arrays(with_data(counts, counts.data.astype(np.uint8)))
    return {f"{name}_{part}": array for part, array in zip(_PARTS, arrays, strict=True)}


def _matrix(arrays: dict[str, np.ndarray], name: str, width: int) -> sparse.csr_matrix:
    return from_arrays([arrays[f"{name}_{part}"] for part in _PARTS], width)
