"""A fitted hashtag recommender. Loading it and `suggest` need no Spark."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from polarspark.engine.paths import AnyPath
from polarspark.kernels.hashtags.corpus import Encoder
from polarspark.kernels.hashtags.suggester import Suggester
from polarspark.kernels.hashtags.terms import Terms
from polarspark.options.hashtags import MethodOptions, SuggestOptions
from polarspark.storage import model_files

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_KIND = "hashtag"


class Suggestion(NamedTuple):
    """`source` is "text", or "popular" where the text gave nothing to go on."""

    hashtag: str
    score: float
    rank: int
    source: str
    words: list[str] | None = None
    nearest_posts: list[str] | None = None


@dataclass(frozen=True, repr=False)
class HashtagModel:
    """`n_tagged` posts had a tag; `n_short` of them were too short to learn from."""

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
        return self.suggester.post_tags.shape[0]

    def suggest(self, text: str, k: int = 5, *, explain: bool = False) -> list[Suggestion]:
        """The best tags that `text` does not already have."""
        how = SuggestOptions.checked({"top_k": k, "explain": explain})
        whole = text.encode(errors="replace").decode()  # Arrow refuses a lone surrogate
        (table,) = self.suggester.suggest([whole], how.top_k, how.explain)
        return [Suggestion(**row) for row in table.drop_columns(["row"]).to_pylist()]

    def recommend(
        self, posts: DataFrame, k: int = 5, *, explain: bool = False, **reading: Any
    ) -> DataFrame:
        """Columns: post_id, hashtag, score, rank, source; see `suggest_for` for the rest."""
        from polarspark.hashtags.scoring import suggest_for_frame

        how = SuggestOptions.checked({"top_k": k, "explain": explain})
        return suggest_for_frame(self.suggester, posts, how, reading)

    def save(self, path: AnyPath, spark: SparkSession | None = None) -> None:
        """A session is needed only for a path that is not local."""
        fitted = self.suggester
        names = {
            "words": fitted.encoder.terms.words,
            "tags": fitted.encoder.tags,
            "post_ids": fitted.post_ids,
        }
        arrays = {
            "names": np.frombuffer(json.dumps(names).encode(), np.uint8),
            "pairs": fitted.encoder.terms.pairs,
            **_packed("post_terms", fitted.post_terms),
            **_packed("post_tags", fitted.post_tags),
            **{f"learned_{at}": array for at, array in enumerate(fitted.learned)},
        }
        settings = {
            "options": fitted.options.model_dump(),
            "n_tagged": self.n_tagged,
            "n_short": self.n_short,
        }
        model_files.save_model(spark, path, _KIND, settings, arrays)


def load_hashtag_model(path: AnyPath, spark: SparkSession | None = None) -> HashtagModel:
    """Open a saved model. A session is needed only for a path that is not local."""
    stored = model_files.load_model(spark, path, _KIND)
    arrays, settings = stored.arrays, stored.settings
    names = json.loads(arrays["names"].tobytes())
    encoder = Encoder(Terms(names["words"], arrays["pairs"]), names["tags"])
    n_learned = sum(name.startswith("learned_") for name in arrays)
    suggester = Suggester(
        MethodOptions.checked(settings["options"]),
        encoder,
        _unpacked(arrays, "post_terms", len(encoder.terms.kinds)),
        _unpacked(arrays, "post_tags", len(encoder.tags)).astype(np.float32),
        names["post_ids"],
        [arrays[f"learned_{at}"] for at in range(n_learned)],
    )
    return HashtagModel(suggester.ready(), settings["n_tagged"], settings["n_short"])


def _packed(name: str, counts: sparse.csr_matrix) -> dict[str, np.ndarray]:
    parts = counts.data.astype(np.uint8), counts.indices, counts.indptr
    return {
        f"{name}_{at}": part for at, part in zip(("counts", "columns", "rows"), parts, strict=True)
    }


def _unpacked(arrays: dict[str, np.ndarray], name: str, width: int) -> sparse.csr_matrix:
    counts, columns, rows = (arrays[f"{name}_{part}"] for part in ("counts", "columns", "rows"))
    matrix = sparse.csr_matrix((counts, columns, rows), (len(rows) - 1, width))
    matrix.check_format()
    return matrix
