"""The default method against the best published one, on small and single-event parts of a corpus.

python -m benchmarks.hashtag_corpora POSTS PATTERN...   A part is the posts that match a pattern.
"""

import sys

from pyspark.sql import functions as F

import polarspark
from polarspark.engine.local_spark import start_local


def main(source: str, *patterns: str) -> None:
    spark = start_local("corpora")
    with polarspark.workspace():
        posts = polarspark.read_posts(spark, source)
        parts = [(f"{n:,} at random", posts, n) for n in (300, 3000)]
        parts += [(p, posts.where(F.lower("text").rlike(p)), 3000) for p in patterns]
        for name, part, most in parts:
            result = polarspark.evaluate_hashtags(part, max_posts=most)
            scores = result.metrics.query("metric == 'map@5'").set_index("method")["value"]
            rival = scores.drop("ranker").idxmax()
            print(
                f"{name}: {result.n_queries:,} posts, ranker {scores['ranker']:.3f}, "
                f"{rival} {scores[rival]:.3f}, popular {scores['popular']:.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
