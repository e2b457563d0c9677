"""Do the sides found in posts match known parties? python -m benchmarks.hashtag_sides POSTS.parquet

The file has author_id, text and party. The job does not see the party. The two largest parties
then judge the authors' positions, and the leans of the tags that 15 of their authors use.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.measure import DATA, POLARSPARK, measure
from polarspark.kernels.text.patterns import find_tags

MIN_AUTHORS = 15


def parties_own_leans(posts: pd.DataFrame) -> pd.Series:
    """(a - b) / (a + b), where a and b are the shares of the parties' authors that use a tag."""
    uses = posts.assign(hashtag=posts["text"].map(find_tags)).explode("hashtag")
    authors = uses.groupby(["hashtag", "party"])["author_id"].nunique().unstack(fill_value=0)
    shares = authors / posts.groupby("party")["author_id"].nunique()
    b, a = shares[authors.sum(axis=1) >= MIN_AUTHORS].T.iloc
    return (a - b) / (a + b)


def main(source: str) -> None:
    posts, output = pd.read_parquet(source), DATA / "sides"
    DATA.mkdir(exist_ok=True)
    posts.drop(columns="party").to_parquet(blind := DATA / "posts-without-party.parquet")
    paths = ["--input", blind, "--output", output, "--overwrite"]
    print(measure([*POLARSPARK, "hashtag-graph", *paths, "--author-table"]).output)

    largest = posts.groupby("party")["author_id"].nunique().nlargest(2).index
    posts = posts[posts["party"].isin(largest)].astype({"author_id": str})
    is_second = posts.groupby("author_id")["party"].first() == max(largest)
    positions = pd.read_parquet(output / "authors").set_index("author_id")["position"]
    positions = positions.reindex(is_second.index)
    auc = roc_auc_score(is_second, positions.fillna(0))
    print(
        f"AUC {max(auc, 1 - auc):.3f} over {len(positions):,} authors, of whom "
        f"{positions.isna().sum():,} have no position and count as 0"
    )
    own = parties_own_leans(posts)
    found = pd.read_parquet(output / "hashtags").set_index("hashtag")["lean"].reindex(own.index)
    print(
        f"r {np.sign(auc - 0.5) * own.corr(found):.3f} over {found.count():,} of {len(own):,} tags"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
