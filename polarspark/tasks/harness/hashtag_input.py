"""What the hashtag jobs share: reading posts, and reporting how many were left at each step."""

from typing import Any

from polarspark.hashtags.generate import generate_posts
from polarspark.io.posts.cleaning import Purpose
from polarspark.io.posts.reader import LoadedPosts, load_posts
from polarspark.io.table.row_counts import RETWEET
from polarspark.options.posts import PostsOptions
from polarspark.tasks.harness.run import Run


def read(run: Run, path: str, purpose: Purpose, **overrides: Any) -> LoadedPosts:
    """Posts from a path, or from `generated:N`."""
    name = "queries" if purpose == "queries" else "input"
    kind, _, number = path.partition(":")
    data: Any = path
    if kind == "generated" and number.isdecimal():
        data = generate_posts(run.spark, int(number), run.options.seed + (name != "input"))
        run.findings.append(f"The {name} posts are simulated.")
    with run.stage("read"):
        how = PostsOptions(**run.options.pick(PostsOptions) | overrides)
        posts = load_posts(run.spark, data, how, purpose)
    run.take(posts, name)
    if n_timeless := posts.counts.notes.get("unreadable_times"):
        run.findings.append(
            f"{n_timeless:,} posts have a time that could not be read, and count as having none. "
            "--time-format says how the times are written."
        )
    return posts


def describe_funnel(run: Run, n_tagged: int, n_short: int) -> None:
    counts = run.row_counts["input"]
    run.facts["funnel"] = {
        "rows_read": counts.read,
        "retweets_dropped": counts.rejected.get(RETWEET, 0),
        "posts": counts.used,
        "tagged": n_tagged,
        "too_short_to_train_on": n_short,
    }
    run.note(
        f"{n_tagged:,} of {counts.used:,} posts have a hashtag, and {n_short:,} of those have "
        "fewer than three words besides tags, links and mentions."
    )
