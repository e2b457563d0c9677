"""Compare the hashtag methods on posts whose tags are hidden. The folds run as Spark tasks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.hashtags.networks import compare_networks
from polarspark.hashtags.recommender import Sample, sample_posts
from polarspark.io.posts.reader import load_posts
from polarspark.kernels.hashtags.metrics import average_precision, twin_groups
from polarspark.kernels.hashtags.trials import Fold, Setting, fits
from polarspark.kernels.statistics import holm_adjust, mean_interval, paired_test
from polarspark.kernels.text.tokens import Tokens
from polarspark.options.hashtags import HashtagTrialOptions, split_options

Split = tuple[np.ndarray, np.ndarray]
_TRIALS = (
    "fold int, method string, factors int, neighbours int, widen string, hits binary, "
    "suggested array<array<string>>"
)


@dataclass(frozen=True)
class HashtagEvaluation:
    """Small pandas tables. `low` and `high` bound a 95% interval over the test posts.

    grid: method, factors, neighbours, widen, metric, value, low, high; for every setting.
    metrics: the same, for each method's best setting.
    levels: method, k, map; for those settings and every k up to `top_k`.
    comparisons: first, second, metric, difference, low, high, p_value (paired, Holm-adjusted).
    networks, cliques: see `compare_networks`; the recommended tags are the best method's.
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


def evaluate_hashtags(posts: DataFrame, **options: Any) -> HashtagEvaluation:
    """Measure methods on posts with text; see `HashtagTrialOptions` and `PostsOptions`."""
    reading, how = split_options(options, HashtagTrialOptions)
    with runtime.workspace():
        return evaluate_posts(load_posts(posts.sparkSession, posts, reading, "tags").frame, how)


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
        (*setting, metric, *mean_interval(values)[:3])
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
