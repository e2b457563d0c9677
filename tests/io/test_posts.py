"""Posts as the platforms and people write them. Many formats share one read, to save time."""

import gzip
import json
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyspark.sql import functions as F
from pyspark.sql import types as T

from polarspark import InputError
from polarspark.engine import runtime
from polarspark.io.posts import json_posts
from polarspark.io.posts.reader import load_posts, read_posts
from polarspark.options.posts import PostsOptions

WHEN = datetime(2018, 10, 10, 20, 19, 24, tzinfo=UTC)
V1_TIME, ISO_TIME = "Wed Oct 10 20:19:24 +0000 2018", "2018-10-10T20:19:24.000Z"
RETWEETED = [{"type": "retweeted", "id": "90"}]
RECORDS = [
    {"id": 1, "id_str": "01", "text": "cut", "extended_tweet": {"full_text": "extended #a"}},
    {
        "id_str": "02",
        "full_text": "full &amp; this&nothing &#233;",
        "text": "cut",
        "lang": " EN-gb",
    },
    {"id_str": "03", "text": "lone \ud83d", "created_at": V1_TIME, "lang": "es"},
    {"id_str": "02", "text": "cut"},
    {"id_str": "04", "text": "RT @x: #cu…", "retweeted_status": {"full_text": "whole #cutoff"}},
    {"delete": {"status": {"id_str": "5", "user_id_str": "77"}}},
    {"limit": {"track": 5}},
    {
        "data": [
            {"id": "10", "text": "cut", "note_tweet": {"text": "note"}, "created_at": ISO_TIME},
            {"id": "11", "text": "RT @x: #cu…", "referenced_tweets": RETWEETED},
            {"id": "12", "text": "quote", "referenced_tweets": [{"type": "quoted", "id": "90"}]},
        ],
        "includes": {"tweets": [{"id": "90", "text": "included #cutoff"}]},
        "errors": [{"title": "Not Found"}],
    },
    {"errors": [{"title": "Too Many Requests"}]},
    {"id": "13", "text": "RT", "referenced_tweets": [RETWEETED[0] | {"text": "flat #cutoff"}]},
    {"uri": "at://did:plc:x/post/20", "record": {"text": "sky", "createdAt": ISO_TIME}},
    {
        "id": "30",
        "account": {},
        "content": '<p>a &lt;b&gt;</p><p><a href="x">#<span>Toot</span></a>',
    },
    {"id": "31", "account": {}, "content": "", "reblog": {"content": "<p>boosted</p>"}},
    {"id": "40", "text": "RT @x: no original #cu…"},
    {"id": "41", "text": " ".join(f"#t{n}" for n in range(1001))},
    {"id": "42", "text": "long " * 20_001},
]
OWN_POSTS = {
    "01": "extended #a",
    "02": "full & this&nothing é",
    "03": "lone ?",
    "10": "note",
    "12": "quote",
    "at://did:plc:x/post/20": "sky",
    "30": "a <b>\n#Toot",
}


def load(spark, path, **options):
    with runtime.workspace():
        loaded = load_posts(spark, path, PostsOptions(**options))
        rejects = [tuple(row) for row in loaded.counts.rejects.collect()]
        return runtime.collect(loaded.frame).to_pylist(), loaded.counts, rejects


def texts(posts):
    return {post["post_id"]: post["text"] for post in posts}


@pytest.fixture
def dump(tmp_path):
    lines = "\r\n".join([*map(json.dumps, RECORDS), "", '{"id_str": "99", "text": "bro'])
    (tmp_path / "dump.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    return tmp_path / "dump.jsonl.gz"


@pytest.mark.smoke
def test_api_dumps_of_every_platform(spark, dump):
    posts, counts, rejects = load(spark, dump, max_unreadable=0.1)
    assert texts(posts) == OWN_POSTS
    assert [post["created_at"] for post in posts if post["created_at"]] == [WHEN] * 3
    assert counts.rejected == {
        "not a JSON object": 1,
        "repeated": 1,
        "skipped error line": 1,
        "skipped notice": 2,
        "skipped post of over 100,000 characters": 1,
        "skipped post with over 1,000 hashtags": 1,
        "skipped retweet": 5,
    }
    assert counts.read == 19 == len(posts) + len(rejects)
    assert ("not a JSON object", '{"id_str": "99", "text": "bro') in rejects
    assert not any("@x" in row or "77" in row for _, row in rejects)


def test_kept_retweets_have_the_whole_text_and_other_languages_can_go(spark, dump):
    posts, counts, _ = load(spark, dump, max_unreadable=0.1, retweets="keep", language="en")
    kept = {key: text for key, text in texts(posts).items() if key not in OWN_POSTS}
    assert kept == {
        "04": "whole #cutoff",
        "11": "included #cutoff",
        "13": "flat #cutoff",
        "31": "boosted",
        "40": "no original",
    }
    assert counts.rejected["skipped other language"] == 1
    assert texts(posts).keys() & {"02", "03"} == {"02"}


def test_many_broken_lines_stop_the_job_with_an_example(spark, dump):
    with pytest.raises(InputError, match=r"(?s)cannot be parsed.*bro"):
        load(spark, dump)


def test_archives_arrays_and_pretty_pages(spark, tmp_path):
    def tweets(*ids):
        return [{"id_str": each, "full_text": f"post {each}"} for each in ids]

    archive = json.dumps([{"tweet": tweet} for tweet in tweets("1", "2")], indent=2)
    outbox = [{"type": "Create", "object": {"id": "7", "content": "<p>post 7</p>"}}]
    files = {
        "a.js": f"window.YTD.tweets.part0 = {archive}",
        "b.json": json.dumps(tweets("3", "4", "cut"))[:-9],
        "c.json": json.dumps({"data": tweets("5", "6"), "meta": {}}, indent=2),
        "outbox.json": json.dumps({"orderedItems": [*outbox, {"type": "Announce", "object": "x"}]}),
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    posts, counts, _ = load(spark, tmp_path, max_unreadable=0.2)
    assert texts(posts) == {str(n): f"post {n}" for n in range(1, 8)}
    assert counts.rejected == {"not a JSON object": 1, "skipped retweet": 1}


def test_csv_with_line_breaks_and_ids_that_a_spreadsheet_spoiled(spark, tmp_path):
    rows = [
        "Tweet_ID;text;Full Text;is_retweet",
        '007;cut;"two\nlines; ""quoted""";FALSE',
        *(f"{id};cut;post {n};" for n, id in enumerate(["6.29E+17", "629000000000000000"] * 2)),
        "8;cut;shared;TRUE",
    ]
    (tmp_path / "posts.csv").write_text("\r\n".join(rows), encoding="utf-16")
    posts, counts, _ = load(spark, tmp_path / "posts.csv")
    assert {post["text"]: post["post_id"] for post in posts} == {
        'two\nlines; "quoted"': "007",
        **dict.fromkeys(["post 0", "post 2"]),
        **dict.fromkeys(["post 1", "post 3"], "629000000000000000"),
    }
    assert counts.rejected == {"skipped retweet": 1}


@pytest.mark.parametrize(("name", "separator"), [("tweet", "\t"), ("content", ",")])
def test_a_table_needs_no_id(spark, tmp_path, name, separator):
    (tmp_path / "posts.txt").write_text(f"who{separator}{name}\nme{separator}#a\nme{separator}#a\n")
    posts = read_posts(spark, tmp_path / "posts.txt")
    assert [tuple(row) for row in posts.collect()] == [(None, "#a", None, None)] * 2


def test_flat_json_keeps_ids_as_numbers(spark, tmp_path):
    (tmp_path / "posts.json").write_text(json.dumps({"Post_ID": 2**62 + 1, "Tweet": "#a"}))
    assert texts(load(spark, tmp_path / "posts.json")[0]) == {2**62 + 1: "#a"}


def test_a_dataframe_with_an_apis_nested_columns(spark):
    whole = F.struct(F.lit("whole #tag").alias("full_text")).alias("extended_tweet")
    frame = spark.range(1).select("id", F.lit("cut").alias("text"), whole)
    assert texts(load(spark, frame)[0]) == {0: "whole #tag"}


def test_a_language_filter_needs_a_language_column(spark):
    with pytest.raises(InputError, match='columns="lang=NAME"'):
        read_posts(spark, spark.range(1).select(F.lit("#a").alias("text")), language="en")


KEYS = st.sampled_from(
    [
        "id",
        "id_str",
        "text",
        "content",
        "data",
        "includes",
        "tweets",
        "tweet",
        "record",
        "langs",
        "contentMap",
        "referenced_tweets",
        "type",
        "retweeted_status",
        "note_tweet",
        "created_at",
        "lang",
        "reason",
        "object",
        "commit",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=12,
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.dictionaries(KEYS, VALUES), min_size=1, max_size=3),
    st.integers(0, 300),
    st.sampled_from([T.LongType(), T.StringType()]),
)
def test_any_json_cut_anywhere_gives_posts_or_reasons(records, cut, id_type):
    for whole in ("\n".join(map(json.dumps, records)), json.dumps(records, indent=1)):
        lines = pa.array((whole[:cut] + whole[cut + 3 :]).split("\n"))
        for table in json_posts._tables(json_posts._records(iter([lines])), {}, id_type):
            assert all((r["text"] is None) != (r["reason"] is None) for r in table.to_pylist())
