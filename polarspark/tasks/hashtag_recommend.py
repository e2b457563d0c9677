"""The hashtag-recommend job: fit or load a model, and suggest tags for new posts."""

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.hashtags.model import HashtagModel, load_hashtag_model
from polarspark.hashtags.recommender import fit_posts
from polarspark.hashtags.scoring import suggest_for
from polarspark.options.hashtags import HashtagRecommendJob, MethodOptions, SuggestOptions
from polarspark.report.hashtag_methods import known_tags
from polarspark.tasks.harness.hashtag_input import describe_funnel, read
from polarspark.tasks.harness.run import Run


def run(run: Run, options: HashtagRecommendJob) -> None:
    if not options.load and not options.input:
        raise InputError("Give --input, the tagged posts to learn from, or --load, a saved model.")
    if options.load and not options.queries:
        raise InputError("Give --queries, the posts that the loaded model is to suggest tags for.")
    queries = None
    if options.queries:  # first, so that a fault in them does not come after the fit
        own = {"retweets": "keep", "language": (), "format": "auto"}
        columns = options.query_columns or options.columns
        queries = read(run, options.queries, "queries", columns=columns, **own).frame
    model = _model(run, options)
    run.facts |= {"method": model.suggester.options.method, "indexed_posts": model.n_indexed}
    run.findings.append(
        f"The {model.suggester.options.method} model knows {len(model.hashtags):,} tags from "
        f"{model.n_indexed:,} posts (at most {model.suggester.options.max_posts:,})."
    )
    with run.stage("save"):
        model.save((run.folder / "model").uri, run.spark)
    n_first = None
    if queries is not None:
        with run.stage("suggest"):
            how = SuggestOptions(**options.pick(SuggestOptions))
            suggestions = run.write("suggestions", suggest_for(model.suggester, queries, how))
            n_first = _count_firsts(run, suggestions)
    with run.stage("figures"):
        run.sections.append(known_tags(model, n_first))


def _model(run: Run, options: HashtagRecommendJob) -> HashtagModel:
    if options.load:
        with run.stage("load"):
            return load_hashtag_model(options.load, run.spark)
    posts = read(run, str(options.input), "tags").frame
    with run.stage("fit"):
        model = fit_posts(posts, MethodOptions(**options.pick(MethodOptions)))
    describe_funnel(run, model.n_tagged, model.n_short)
    return model


def _count_firsts(run: Run, suggestions: DataFrame) -> pd.Series:
    """By tag, the posts for which it is the first suggestion."""
    first = suggestions.where("rank = 1").groupBy("hashtag")
    tally = first.agg(
        F.count("*").alias("n_posts"), F.count_if(F.col("source") == "popular").alias("n_popular")
    )
    counts = runtime.collect(tally).to_pandas().set_index("hashtag")
    finding = f"Tags were suggested for {counts['n_posts'].sum():,} posts."
    if n_popular := counts["n_popular"].sum():
        finding += f" Of those, {n_popular:,} gave nothing to go on, and got the most used tags."
    run.findings.append(finding)
    return counts["n_posts"]
