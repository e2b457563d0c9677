"""Sides in posts, against counts made with pandas."""

import numpy as np
import pandas as pd
import pytest

from polarspark import InputError, hashtag_graph, run_job
from polarspark.hashtags.generate import generate_block
from polarspark.hashtags.use import period_unit
from polarspark.kernels.text.patterns import find_tags
from tests.browser import DESKTOP, PHONE, chromium, opened_report


@pytest.fixture(scope="module")
def posts():
    posts = generate_block(0, 3000, 0, n_authors=120).to_pandas()
    own_campaign = posts[posts["author_id"] == 7].index
    posts.loc[own_campaign, "text"] += " #vote7 #team7 #go7"
    posts.loc[0, "created_at"] = pd.Timestamp(0, tz="UTC")
    party = np.where(posts["author_id"] >= 116, "Other", np.where(posts["author_id"] % 2, "R", "L"))
    return posts.assign(party=party, author_id="person" + posts["author_id"].astype(str))


@pytest.fixture(scope="module")
def uses(posts):
    """A row for each tag of each post, retweets included."""
    tags = posts["text"].map(lambda text: sorted({*find_tags(text)}))
    uses = posts.assign(hashtag=tags, is_retweet=posts["text"].str.startswith("RT @"))
    return uses.explode("hashtag").dropna(subset="hashtag")


def lean_of(rows, posts):
    shares = (
        rows.groupby("party")["author_id"].nunique() / posts.groupby("party")["author_id"].nunique()
    )
    left, right = shares.fillna(0)[["L", "R"]]
    return (right - left) / (right + left)


@pytest.fixture(scope="module")
def labelled(spark, posts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sides")
    posts.to_parquet(folder / "posts.parquet")
    record = run_job("hashtag-graph", spark, input=folder / "posts.parquet", output=folder / "out")
    return folder / "out", record


def test_labels_are_the_sides_and_retweets_count(labelled, posts, uses):
    folder, record = labelled
    assert record["sides"] == {"L": 58, "R": 58}
    tags = pd.read_parquet(folder / "hashtags")
    for tag in tags.itertuples():
        rows = uses[uses["hashtag"] == tag.hashtag]
        assert tag.n_authors == rows["author_id"].nunique()
        assert tag.n_posts == (~rows["is_retweet"]).sum()
        if rows.query("party != 'Other'")["author_id"].nunique() < 5:
            assert np.isnan([tag.lean, tag.lean_error]).all()
        else:
            assert tag.lean == pytest.approx(lean_of(rows, posts))
            assert 0 < tag.lean_error < 0.5
    assert 0 < tags["lean"].isna().sum() < len(tags) / 2


def test_a_story_has_the_lean_of_its_own_posts_and_is_not_one_authors(labelled, posts, uses):
    stories = pd.read_parquet(labelled[0] / "stories")
    n_posts = pd.read_parquet(labelled[0] / "hashtags").set_index("hashtag")["n_posts"]
    assert n_posts["vote7"] > 10
    assert "vote7" not in {*stories["hashtags"].explode()}
    for story in stories.dropna(subset="lean").itertuples():
        if 2 * n_posts[story.hashtags[0]] > n_posts[story.hashtags].sum():
            continue  # a hub has a test of its own
        rows = uses[uses["hashtag"].isin(story.hashtags)]
        assert story.n_authors == rows["author_id"].nunique()
        assert story.lean == pytest.approx(lean_of(rows, posts))
    assert stories["lean"].count() >= 6


def test_the_timeline_counts_each_sides_posts_by_day(labelled, uses):
    timeline = pd.read_parquet(labelled[0] / "timeline")
    assert labelled[1]["period"] == "day"  # although one post is from 1970
    rows = uses.query("hashtag == 'rent' and party != 'Other'")
    expected = rows.groupby([rows["created_at"].dt.floor("D"), "party"])["is_retweet"]
    found = (
        timeline.query("hashtag == 'rent'").dropna(subset="label").set_index(["period", "label"])
    )
    assert found["n_retweets"].to_dict() == expected.sum().to_dict()
    assert (found["n_posts"] + found["n_retweets"]).to_dict() == expected.size().to_dict()
    overall = timeline[timeline["hashtag"].isna() & timeline["story_id"].isna()]
    assert overall["n_posts"].sum() == labelled[1]["funnel"]["tagged"]
    assert timeline.query("hashtag == 'vote7'")["camp"].isna().tolist()[:1] == [True]


def test_no_author_is_written_unasked(labelled):
    for path in labelled[0].rglob("*"):
        if path.suffix == ".parquet":
            assert "person" not in pd.read_parquet(path).to_csv()
        elif path.is_file():
            assert b"person7" not in path.read_bytes()


def test_the_report_says_which_side_uses_a_tag(labelled):
    assert "<td>#carfree<td>mostly L<" in (labelled[0] / "report.html").read_text()


@pytest.mark.platform
@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_map_finds_a_tag_and_says_its_side(labelled, screen):
    with chromium() as browser, opened_report(browser, labelled[0] / "report.html", screen) as page:
        page.get_by_placeholder("Find a tag or a story").fill("carfree")
        assert "mostly L" in page.locator("output", has_text="#carfree").inner_text()


def test_sides_are_found_without_labels(spark, posts, uses):
    frame = spark.createDataFrame(posts.drop(columns="party")).repartition(3)
    graph = hashtag_graph(frame, author_table=True)
    authors = graph.authors.toPandas()
    is_odd = authors["author_id"].str.removeprefix("person").astype(int) % 2
    assert len(authors) == 120
    assert abs(np.corrcoef(authors["camp"], is_odd)[0, 1]) > 0.95
    assert ((authors["position"] > 0) == authors["camp"]).all()
    found = graph.nodes.query("n_authors >= 15").set_index("hashtag")["lean"]
    own = [lean_of(uses[uses["hashtag"] == tag], posts) for tag in found.index]
    assert abs(np.corrcoef(found, own)[0, 1]) > 0.95


def test_authors_drawn_at_random_have_no_sides(spark, posts):
    authors = np.random.default_rng(0).permutation(posts["author_id"])
    graph = hashtag_graph(spark.createDataFrame(posts[["text"]].assign(author_id=authors)))
    assert graph.sides is None
    assert graph.nodes["lean"].isna().all()
    assert graph.nodes["n_authors"].max() > 50


def test_the_author_table_needs_authors(spark):
    with pytest.raises(InputError, match='columns="author=NAME"'):
        hashtag_graph(spark.createDataFrame([("#a",)], "text string"), author_table=True)


@pytest.mark.parametrize(
    ("n_days", "unit"), [(1, "hour"), (30, "day"), (700, "week"), (4000, "month"), (9000, "year")]
)
def test_the_period_follows_the_span_of_the_posts(n_days, unit):
    assert period_unit({0: 1} | dict.fromkeys(range(19_000, 19_000 + n_days), 500)) == unit
