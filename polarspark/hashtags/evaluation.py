"""Compare the hashtag methods on posts whose tags are hidden. The folds run as Spark tasks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from polarspark import notebook
from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.hashtags.networks import compare_networks
from polarspark.hashtags.recommender import Sample, sample_posts
from polarspark.io.posts.reader import load_posts
from polarspark.kernels.hashtags.metrics import average_precision, twin_groups
from polarspark.kernels.hashtags.trials import Fold, Setting, fits
from polarspark.kernels.statistics import holm_adjust, mean_interval, paired_test
from polarspark.kernels.text.tokens import Tokens
from polarspark.options.hashtags import HashtagTrialOptions, Method, Widen
from polarspark.options.posts import PostsOptions

_DEFAULT, _READING = HashtagTrialOptions.defaults(), PostsOptions.defaults()
Split = tuple[np.ndarray, np.ndarray]
_TRIALS = (
    "fold int, method string, factors int, neighbours int, widen string, hits binary, "
    "suggested array<array<string>>"
)


@dataclass(frozen=True)
class HashtagEvaluation:
    """What `evaluate_hashtags` measured. `low` and `high` bound a 95% interval over test posts.

    Attributes:
        metrics: Columns: method, factors, neighbours, widen, metric, value, low, high; for each
            method's best setting, the best method first.
        grid: The same for every setting.
        levels: Columns: method, k, map; for the best settings and every k up to `top_k`.
        comparisons: Columns: first, second, metric, difference, low, high, p_value (of a paired
            t-test, with Holm's correction).
        networks: Columns: network, n_tags, n_links, n_cliques, n_stories, polarization (mixed
            tone); the test posts' similarity graph with "true" and with "recommended" tags.
        cliques: Columns: network, story_id, hashtag, n_posts, positive, negative, polarization.
        n_tagged: The posts that have a hashtag.
        n_short: Those of them that are too short to learn from.
        n_queries: The test posts.
    """

    metrics: pd.DataFrame
    grid: pd.DataFrame
    levels: pd.DataFrame
    comparisons: pd.DataFrame
    networks: pd.DataFrame
    cliques: pd.DataFrame
    n_tagged: int
    n_short: int
    n_queries: int

    def _repr_html_(self) -> str:
        return notebook.shown(self, "hashtag_methods:describe")


def evaluate_hashtags(
    posts: DataFrame,
    *,
    method: Method | Sequence[Method] = _DEFAULT.method,
    split: Literal["folds", "time"] = _DEFAULT.split,
    folds: int = _DEFAULT.folds,
    top_k: int = _DEFAULT.top_k,
    factors: int | Sequence[int] = _DEFAULT.factors,
    neighbours: int | Sequence[int] = _DEFAULT.neighbours,
    widen: Widen | Sequence[Widen] = _DEFAULT.widen,
    max_posts: int = _DEFAULT.max_posts,
    max_queries: int = _DEFAULT.max_queries,
    seed: int = _DEFAULT.seed,
    retweets: Literal["drop", "keep"] = _READING.retweets,
    language: str | Sequence[str] = _READING.language,
    columns: str | Mapping[str, str] | None = _READING.columns,
    time_format: str | None = _READING.time_format,
    max_unreadable: float = _READING.max_unreadable,
) -> HashtagEvaluation:
    """Compare the methods of suggesting hashtags, on posts whose own tags are hidden.

    Args:
        posts: A DataFrame with a text column.
        method: The methods to compare; see `fit_hashtag_recommender`.
        split: "folds" is cross-validation, and "time" tests on the newest of `folds` equal parts.
        folds: The parts that the posts are cut into. Posts with the same words stay in one part.
        top_k: The tags to suggest for each post: the k of MAP@k and of the hit rate.
        factors: The numbers of latent factors to try, for the NMF methods.
        neighbours: The numbers of voting posts to try, for knn and the NMF methods.
        widen: The graphs to try for adding candidates.
        max_posts: Evaluate on a sample of this many tagged posts, if there are more.
        max_queries: The test posts that are scored in each fold.
        seed: The same seed gives the same result.
        retweets, language, columns, time_format, max_unreadable: As for `read_posts`.

    Returns:
        Small pandas tables; `HashtagEvaluation` lists their columns.

    Example:
        posts = polarspark.generate_posts(spark, 1000)
        polarspark.evaluate_hashtags(posts, method=["ranker", "knn"]).metrics
    """
    reading, options = PostsOptions.among(locals()), HashtagTrialOptions.among(locals())
    with runtime.workspace():
        return evaluate_posts(load_posts(posts.sparkSession, posts, reading, "tags").frame, options)


def evaluate_posts(posts: DataFrame, options: HashtagTrialOptions) -> HashtagEvaluation:
    """As `evaluate_hashtags`, for what the reader returns, inside a workspace."""
    sample, k = sample_posts(posts, options.max_posts, options.seed), options.top_k
    splits = split_posts(sample, options)
    trials = _run_trials(posts.sparkSession, sample, splits, options)
    tested = np.concatenate([test for _, test in splits])
    n_true = np.diff(sample.tags.take(tested).counts().indptr)

    rows = trials.drop_columns(["suggested"]).to_pandas().groupby(list(Setting._fields))
    found = {
        Setting(*setting): np.frombuffer(b"".join(folds["hits"]), bool).reshape(-1, k)
        for setting, folds in rows
    }
    scores: dict[Setting, dict[str, Any]] = {
        setting: {f"map@{k}": average_precision(hits, n_true), "hit_rate": hits.any(axis=1)}
        for setting, hits in found.items()
    }
    best: dict[str, Setting] = {}
    for setting in sorted(scores, key=lambda each: -scores[each][f"map@{k}"].mean()):
        best.setdefault(setting.method, setting)
    levels = [
        (method, level, average_precision(found[setting][:, :level], n_true).mean())
        for method, setting in best.items()
        for level in range(1, k + 1)
    ]
    winner = rows.get_group(tuple(next(iter(best.values())))).index
    suggested = trials["suggested"].take(winner.to_numpy()).combine_chunks().flatten()
    return HashtagEvaluation(
        _summary({setting: scores[setting] for setting in best.values()}),
        _summary(scores),
        pd.DataFrame(levels, columns=["method", "k", "map"]),
        _comparisons({method: scores[setting] for method, setting in best.items()}),
        *compare_networks(sample, tested, Tokens.from_lists(suggested)),
        sample.n_tagged,
        sample.n_short,
        len(tested),
    )


def split_posts(sample: Sample, options: HashtagTrialOptions) -> list[Split]:
    """Training and test rows. Posts with the same words are never on both sides."""
    _, twins = np.unique(twin_groups(sample.words, options.seed), return_inverse=True)
    if (n_distinct := twins.max() + 1) < 2 * options.folds:
        raise InputError(
            f"{options.folds} folds need {2 * options.folds} tagged posts with different words, "
            f"and there are {n_distinct}. Bring more posts, or lower --folds."
        )
    if options.split == "folds":
        sides = [
            (twins % options.folds != n, twins % options.folds == n) for n in range(options.folds)
        ]
    else:
        seconds = sample.posts["seconds"].to_pandas()
        cut = seconds.quantile(1 - 1 / options.folds)
        before = (seconds <= cut).to_numpy()
        sides = [(before, (seconds > cut).to_numpy() & ~np.isin(twins, twins[before]))]
        if not sides[0][1].any():
            raise InputError(
                "`--split time` needs posts from different times. Say which column holds them "
                "with --columns time=NAME, or use `--split folds`."
            )
    most = options.max_queries
    return [(np.flatnonzero(train), np.flatnonzero(test)[:most]) for train, test in sides]


def _run_trials(
    spark: SparkSession, sample: Sample, splits: list[Split], options: HashtagTrialOptions
) -> pa.Table:
    shared = runtime.share(spark, (sample.words, sample.tags, splits))
    work = [(fold, fit) for fold in range(len(splits)) for fit in fits(options)]

    def try_fits(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        words, tags, sides = shared.value
        folds: dict[int, Fold] = {}
        for number, fit in (work[at] for batch in batches for at in batch["id"].to_pylist()):
            folds = {number: folds.get(number) or Fold(words, tags, *sides[number])}
            for setting, hits, suggested in folds[number].trials(fit, options):
                lists = suggested.to_arrow()
                row = {"fold": number, **setting._asdict(), "hits": hits.tobytes()}
                columns = {
                    name: pa.array([value], pa.int32() if isinstance(value, int) else None)
                    for name, value in row.items()
                }
                columns["suggested"] = pa.ListArray.from_arrays([0, len(lists)], lists)
                yield pa.RecordBatch.from_pydict(columns)

    tasks = spark.range(0, len(work), 1, min(len(work), runtime.parallelism(spark)))
    return runtime.collect(tasks.mapInArrow(try_fits, _TRIALS)).sort_by("fold")


def _summary(scores: dict[Setting, dict[str, np.ndarray]]) -> pd.DataFrame:
    rows = [
        (*setting, metric, *np.clip(mean_interval(values)[:3], 0, 1))
        for setting, metrics in scores.items()
        for metric, values in metrics.items()
    ]
    table = pd.DataFrame(rows, columns=[*Setting._fields, "metric", "value", "low", "high"])
    for name in ("factors", "neighbours"):
        table[name] = table[name].astype("Int64").mask(table[name] == 0)
    return table


def _comparisons(scores: dict[str, dict[str, np.ndarray]]) -> pd.DataFrame:
    methods = list(scores)
    rows = [
        (first, second, metric, *paired_test(values, scores[second][metric])[:4])
        for at, first in enumerate(methods)
        for second in methods[at + 1 :]
        for metric, values in scores[first].items()
    ]
    columns = ["first", "second", "metric", "difference", "low", "high", "p_value"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(p_value=holm_adjust(table["p_value"]))
