"""The hashtag-recommend job: fit or load a model, and suggest tags for new posts."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from polarspark.engine import runtime
from polarspark.errors import InputError
from polarspark.hashtags.model import HashtagModel, load_hashtag_model
from polarspark.hashtags.recommender import fit_posts
from polarspark.hashtags.scoring import suggest_for
from polarspark.options.hashtags import HashtagRecommendJob, MethodOptions, SuggestOptions
from polarspark.report.hashtag_methods import most_suggested
from polarspark.report.page import Section
from polarspark.tasks.harness.hashtag_input import describe_funnel, read
from polarspark.tasks.harness.run import Run

_EXAMPLES = 8


def run(run: Run, options: HashtagRecommendJob) -> None:
    if not options.load and not options.input:
        raise InputError("Give --input, the tagged posts to learn from, or --load, a saved model.")
    if options.load and not options.queries:
        raise InputError("Give --queries, the posts that the loaded model is to suggest tags for.")
    queries = None
    if options.queries:  # first, so that a fault in them does not come after the fit
        own = {"retweets": "keep", "language": (), "format": "auto"}
        columns = options.query_columns or options.columns
        queries = read(run, options.queries, "queries", columns=columns, **own)
    model = _model(run, options)
    run.facts |= {"method": model.suggester.options.method, "indexed_posts": model.n_indexed}
    run.findings.append(
        f"The {model.suggester.options.method} model knows {len(model.hashtags):,} tags from "
        f"{model.n_indexed:,} posts (at most {model.suggester.options.max_posts:,})."
    )
    with run.stage("save"):
        model.save((run.folder / "model").uri, run.spark)
    if queries is not None:
        with run.stage("suggest"):
            how = SuggestOptions(**options.pick(SuggestOptions))
            suggestions = run.write("suggestions", suggest_for(model.suggester, queries, how))
        with run.stage("figures"):
            _describe(run, model, queries, suggestions, how.top_k)


def _model(run: Run, options: HashtagRecommendJob) -> HashtagModel:
    if options.load:
        with run.stage("load"):
            return load_hashtag_model(options.load, run.spark)
    posts = read(run, str(options.input))
    with run.stage("fit"):
        model = fit_posts(posts, MethodOptions(**options.pick(MethodOptions)))
    describe_funnel(run, model.n_tagged, model.n_short)
    return model


def _describe(
    run: Run, model: HashtagModel, queries: DataFrame, suggestions: DataFrame, k: int
) -> None:
    first = suggestions.where("rank = 1").groupBy("hashtag")
    tally = first.agg(
        F.count("*").alias("n_posts"), F.count_if(F.col("source") == "popular").alias("n_popular")
    )
    counts = runtime.collect(tally).to_pandas()
    run.findings.append(
        f"Suggested tags for {counts['n_posts'].sum():,} posts; {counts['n_popular'].sum():,} of "
        "them got only popular tags."
    )
    examples = []
    for post in queries.orderBy(F.xxhash64("text")).select("text").head(_EXAMPLES):
        found = model.suggest(post.text, min(k, 3), explain=True)
        examples.append(
            {
                "post": " ".join(word for word in post.text.split() if "@" not in word)[:160],
                "tags": " ".join(f"#{each.hashtag}" for each in found),
                "why the first": ", ".join(found[0].words or ["popular"]) if found else None,
            }
        )
    text = "The tags that came first most often, and a few posts picked at random."
    run.sections.append(Section("Suggestions", text, [most_suggested(counts)], examples))
