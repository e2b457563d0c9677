"""Posts as the platforms and people write them. Many formats share one read, to save time."""

import gzip
import json
import zipfile
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyspark.sql import functions as F

from polarspark import InputError
from polarspark.engine import runtime
from polarspark.io.formats import byte_ranges, json_records
from polarspark.io.formats.base import RecordShape
from polarspark.io.formats.pieces import Piece
from polarspark.io.posts import authors
from polarspark.io.posts.fields import POSTS_WITH_AUTHORS
from polarspark.io.posts.languages import language_codes
from polarspark.io.posts.reader import load_posts, read_posts
from polarspark.io.posts.records import PostFinder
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


def load(spark, path, purpose="posts", **options):
    with runtime.workspace():
        loaded = load_posts(spark, path, PostsOptions(**options), purpose)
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
    assert ("not a JSON object", "dump.jsonl.gz, line 18") in rejects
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
    with pytest.raises(InputError, match=r"(?s)cannot be parsed.*line 18"):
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


def write_lines(path, records):
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def sides(spark, path, **options):
    """Each post as (author, retweeted, mentions, text): those used, and the dropped retweets."""
    names = "author_id", "retweeted_account", "mentions", "text"
    with runtime.workspace():
        loaded = load_posts(spark, path, PostsOptions(**options), "sides")
        frames = loaded.frame, loaded.dropped_retweets
        found = [sorted(map(tuple, frame.select(*names).collect())) for frame in frames]
        return *found, " ".join(row.row for row in loaded.counts.rejects.collect())


def test_authors_retweets_and_mentions_of_every_platform(spark, tmp_path):
    def event(collection, **record):
        record = {"$type": collection, **record}
        return {"did": "did:f", "seq": 1, "collection": collection, "rkey": "3k", "record": record}

    sky = {"uri": "at://did:h/post/1", "author": {"did": "did:h"}, "record": {"text": "#sky"}}
    records = [
        {"id": "1", "user": {"id_str": "ann"}, "text": "x" * 40 + " to @Bo_1 and me@x.example"},
        {
            "id": "2",
            "user": {"id_str": "bea"},
            "text": "RT @Cy: #cu…",
            "retweeted_status": {"text": "#cutoff", "user": {"id_str": "9"}},
        },
        {
            "data": [
                {"id": "3", "author_id": "cat", "text": "cut", "note_post": {"text": "#long"}},
                {"id": "4", "author_id": "dan", "text": "RT", "referenced_posts": RETWEETED},
            ],
            "includes": {"posts": [{"id": "90", "author_id": "8", "text": "#included"}]},
        },
        {"id": "5", "account": {"id": "eve"}, "content": "#toot", "visibility": "unlisted"},
        {"id": "6", "account": {"id": "eve"}, "content": "#secret", "visibility": "direct"},
        {"$type": "message", "payload": event("app.bsky.feed.post", text="#jet")},
        {"payload": event("app.bsky.feed.repost", subject={"uri": "at://did:z/post/1"})},
        {"payload": event("app.bsky.feed.like")},
        {"post": sky, "reason": {"$type": "#reasonRepost", "by": {"did": "did:g"}}},
    ]
    posts, dropped, rejects = sides(spark, write_lines(tmp_path / "dump.jsonl", records))
    assert posts == [
        ("ann", None, ["bo_1"], "x" * 32),
        ("cat", None, [], "#long"),
        ("did:f", None, [], "#jet"),
        ("eve", None, [], "#toot"),
    ]
    assert dropped == [
        ("bea", "cy", [], "#cutoff"),
        ("dan", "8", [], "#included"),
        ("did:f", "did:z", [], ""),
        ("did:g", "did:h", [], "#sky"),
    ]
    assert not any(name in rejects for name in ("bea", "dan", "did:", "eve", "secret", "Cy"))


def test_a_table_with_authors_labels_and_twarcs_columns(spark, tmp_path):
    rows = [
        "id,author.username,wing,referenced_tweets.retweeted.id,retweeted_username,text,created_at",
        f"1,ann, L ,,,one\\n#tag @Bo,{ISO_TIME}",
        "2,bo,R,,,#late,yesterday",
        f"3,cy,,77,Ann,#shared,{ISO_TIME}",
        f"4,di,R,,,RT @bo: #whole #cu…,{ISO_TIME}",
    ]
    (tmp_path / "posts.csv").write_text("\n".join(rows))
    _, dropped, _ = sides(spark, tmp_path / "posts.csv")
    assert dropped == [("cy", "ann", [], "#shared"), ("di", "bo", [], "#whole")]
    assert sides(spark, tmp_path / "posts.csv", columns="lang=wing", language="L")[1] == dropped[:1]
    posts, counts, _ = load(spark, tmp_path / "posts.csv", columns="label=wing")
    assert [(each["author_id"], each["label"], each["text"]) for each in posts] == [
        ("ann", "L", "one\n#tag @Bo"),
        ("bo", "R", "#late"),
    ]
    assert counts.notes["unreadable_times"] == 1
    without, *_ = load(spark, tmp_path / "posts.csv", "tags", columns="label=wing")
    assert list(without[0]) == ["post_id", "text", "created_at", "lang"]


def test_files_that_are_named_after_accounts_stay_out_of_the_rejects(spark, tmp_path):
    for n, name in enumerate(["ann", "bea"]):
        (tmp_path / f"{name}.csv").write_text(f"id,text\n{n},#a\n1{n},RT @cy: #b\n")
    _, counts, rejects = load(spark, tmp_path)
    assert sorted(rejects) == [("skipped retweet", "10"), ("skipped retweet", "11")]
    assert "ann" not in str(counts.notes)


def test_columns_may_name_a_nested_key(spark, tmp_path):
    record = {"text": "#a", "user": {"id": 5, "name": "Ann", "about": {"party": "L"}}}
    path = write_lines(tmp_path / "posts.jsonl", [record])
    (post,), *_ = load(spark, path, columns="author=user.name,label=user.about.party")
    assert (post["author_id"], post["label"]) == ("Ann", "L")
    with pytest.raises(InputError, match=r"user\.nick"):
        load(spark, path, columns="author=user.nick")


def test_mentions_are_handles_and_not_addresses():
    texts = ["@A @b_1, (@c.bsky.social).", "", "me@x.example x.example/@d @ @@", "@e@m.example @A"]
    assert authors.mentions(pa.array(texts)).to_pylist() == [
        ["a", "b_1", "c.bsky.social"],
        [],
        [],
        ["e@m.example", "a"],
    ]


def test_languages_by_code_or_by_name():
    written = ["English", "eng", "en-GB", "Simplified Chinese", "LANGUAGE UNDEFINED", "qme", None]
    assert language_codes(pa.array(written)).to_pylist() == [*["en"] * 3, "zh", *[None] * 3]


def test_a_retweet_column_is_a_flag_unless_it_counts(spark, tmp_path):
    header = "content,language,publish_date,retweet\n"
    rows = "#a,English,2018-10-10 20:19:24,0\n#b,Croatian,,0\n#c,English,,1\n"
    (tmp_path / "flag.csv").write_text(header + rows)
    (post,), counts, _ = load(spark, tmp_path / "flag.csv", language="en")
    assert (post["text"], post["created_at"]) == ("#a", WHEN)
    assert counts.rejected == {"skipped other language": 1, "skipped retweet": 1}
    (tmp_path / "count.csv").write_text(header + rows + "#d,English,,12\n")
    assert len(load(spark, tmp_path / "count.csv")[0]) == 4


def test_an_input_of_only_retweets_names_the_option(spark, tmp_path):
    (tmp_path / "posts.csv").write_text("text\nRT @a: #b\n")
    with pytest.raises(InputError, match='retweets="keep"'):
        load(spark, tmp_path / "posts.csv")


def test_a_table_without_a_header(spark, tmp_path):
    row = '"0","10{0}","Wed Oct 10 13:19:24 PDT 2018","NO_QUERY","user","a post, #t{0}"\n'
    (tmp_path / "posts.csv").write_text("".join(map(row.format, range(3))))
    with pytest.raises(InputError, match=r"no header.*text=6"):
        load(spark, tmp_path / "posts.csv")
    posts, *_ = load(spark, tmp_path / "posts.csv", columns="text=6,id=2,time=3")
    assert texts(posts) == {f"10{n}": f"a post, #t{n}" for n in range(3)}
    assert {post["created_at"] for post in posts} == {WHEN}


def test_a_replayed_bluesky_post_counts_once(spark, tmp_path):
    commit = {"collection": "app.bsky.feed.post", "rkey": "3k", "record": {"text": "#a"}}
    events = [{"did": "did:a", "commit": commit}, {"payload": {"did": "did:a", **commit}}]
    posts, counts, _ = load(spark, write_lines(tmp_path / "events.jsonl", events))
    assert texts(posts) == {"at://did:a/app.bsky.feed.post/3k": "#a"}
    assert counts.rejected == {"repeated": 1}
    (tmp_path / "posts.csv").write_text("uri,timestamp_utc,text\n" + "at://a/1,1539202764,#a\n" * 2)
    assert [post["created_at"] for post in load(spark, tmp_path / "posts.csv")[0]] == [WHEN]


def write_zip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_an_x_archive_gives_long_posts_whole_and_no_messages(spark, tmp_path):
    start = "A thought that goes on and on"
    tweets = {"1": "#short", "2": f"@bo {start} #cu… https://t.co/x"}
    note = {"noteTweetId": "9", "createdAt": ISO_TIME, "core": {"text": f"{start} #cutoff"}}
    parts = {
        "tweets": [
            {"tweet": {"id_str": id, "full_text": text, "created_at": V1_TIME}}
            for id, text in tweets.items()
        ],
        "note-tweet": [{"noteTweet": note}],
        "direct-messages": [{"text": "#secret"}],
        "deleted-tweets": [{"tweet": {"id_str": "3", "full_text": "#gone"}}],
    }
    members = {
        f"data/{name}.js": f"window.YTD.x.part0 = {json.dumps(records, indent=2)}"
        for name, records in parts.items()
    }
    posts, counts, _ = load(spark, write_zip(tmp_path / "twitter.zip", members))
    assert sorted(texts(posts).values()) == ["#short", f"{start} #cutoff"]
    assert counts.rejected == {"repeated": 1}


def test_a_mastodon_archive_gives_only_its_public_posts(spark, tmp_path):
    def note(text, to, cc=()):
        audience = {"to": to, "cc": cc}
        post = {"id": text, "attributedTo": "me", "content": text, **audience}
        return {"type": "Create", "actor": "me", "object": post, **audience}

    public = ["https://www.w3.org/ns/activitystreams#Public"]
    notes = [
        note("public", public),
        note("unlisted", ["me/followers"], public),
        note("followers", ["me/followers"]),
        note("direct", ["https://x.example/users/Public"]),
    ]
    members = {"outbox.json": json.dumps({"orderedItems": notes}), "actor.json": '{"id": "me"}'}
    posts, counts, _ = load(spark, write_zip(tmp_path / "archive.zip", members))
    assert sorted(texts(posts)) == ["public", "unlisted"]
    assert counts.rejected == {"skipped post that is not public": 2}


def test_several_tasks_read_csv_files_whose_columns_differ_in_order(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(byte_ranges, "MIN_SPLIT_BYTES", 1)
    monkeypatch.setattr(byte_ranges, "MAX_SPLIT_BYTES", 2000)
    expected = {str(n): f"say\n{n},no\nmore" for n in range(300)}
    first, second = list(expected.items())[:150], list(expected.items())[150:]
    (tmp_path / "a.csv").write_text("id,text\n" + "".join(f'{n},"{t}"\n' for n, t in first))
    (tmp_path / "b.csv").write_text("text;id\n" + "".join(f'"{t}";{n}\n' for n, t in second))
    posts, counts, _ = load(spark, tmp_path)
    assert (texts(posts), counts.read) == (expected, 300)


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
        *("payload", "noteTweet", "rkey", "user", "to", "actor", "uri", "reblog", "Announce"),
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
    st.sampled_from([set(), {"post_id"}]),
)
def test_any_json_cut_anywhere_gives_posts_or_reasons(records, cut, longs):
    keys = {field.name: field.name for field in POSTS_WITH_AUTHORS.fields}
    shape = RecordShape(keys, PostFinder({}, {}).posts_in)
    for whole in ("\n".join(map(json.dumps, records)), json.dumps(records, indent=1)):
        lines = pa.array((whole[:cut] + whole[cut + 3 :]).split("\n"))
        for table in json_records.tables(
            (json_records.records_in(Piece(iter([lines]))), None), shape, longs
        ):
            assert all(r["text"] is not None or r["reason"] for r in table.to_pylist())
