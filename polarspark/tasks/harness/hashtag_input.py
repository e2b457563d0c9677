"""What the hashtag jobs share: reading posts, and reporting how many were left at each step."""

from typing import Any

from pyspark.sql import DataFrame

from polarspark.hashtags.generate import generate_posts
from polarspark.io.posts.cleaning import RETWEET
from polarspark.io.posts.reader import load_posts
from polarspark.options.posts import PostsOptions
from polarspark.report.page import Section
from polarspark.tasks.harness.run import Run


def read(run: Run, path: str, name: str = "input", **overrides: Any) -> DataFrame:
    """Posts from a path, or from `generated:N`. A query is answered even if its text is empty."""
    kind, _, number = path.partition(":")
    data: Any = path
    if kind == "generated" and number.isdecimal():
        data = generate_posts(run.spark, int(number), run.options.seed + (name != "input"))
        run.findings.append(f"The {name} posts are simulated.")
    with run.stage("read"):
        how = PostsOptions(**run.options.pick(PostsOptions) | overrides)
        return run.take(
            load_posts(run.spark, data, how, "tags" if name == "input" else "queries"), name
        )


def describe_funnel(run: Run, n_tagged: int, n_short: int) -> None:
    counts = run.row_counts["input"]
    funnel = {
        "rows read": counts.read,
        "retweets dropped": counts.rejected.get(RETWEET, 0),
        "posts": counts.used,
        "tagged": n_tagged,
        "too short to train on": n_short,
    }
    run.facts["funnel"] = {step.replace(" ", "_"): count for step, count in funnel.items()}
    run.findings.append(
        f"{n_tagged:,} of {counts.used:,} posts have a hashtag; "
        f"{n_short:,} of those are too short to train on."
    )
    rows = [
        {"step": step, "count": count, "share": f"{count / counts.read:.1%}"}
        for step, count in funnel.items()
    ]
    text = "Too short means two words or fewer, not counting tags, links and mentions."
    run.sections.append(Section("From rows to tagged posts", text, table=rows))
