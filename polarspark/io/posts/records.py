"""The posts in one JSON record, as X (Twitter), Bluesky and Mastodon write them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from polarspark.errors import InputError
from polarspark.io.formats.base import Nesting, Record, RecordShape, Request
from polarspark.io.formats.json_records import REASON, names_in
from polarspark.io.table.columns import find_columns

NO_TEXT = "a record without text"
NOTICE = "skipped notice"
API_ERROR = "skipped error line"
RETWEET_PREFIX = r"^\s*RT\s+@(?P<account>[\w.-]+):?\s*"
LONG_FORM = "note/"  # starts the id of a post in an X archive's note-tweet.js

Post = dict[str, Any]
"""Fields as the record has them. A row that is no post has only a REASON."""

_PAGES = ("data", "statuses", "results", "orderedItems", "feed", "posts", "records")
_WRAPPERS = ("tweet", "post", "object", "payload")
_NOTICES = {
    *("delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning"),
    *("meta", "kind", "actor", "seq", *_PAGES),
}
_NESTED_COLUMNS = {
    *("extended_tweet", "retweeted_status", "referenced_tweets", "referenced_posts", "note_tweet"),
    *("note_post", "record", "commit", "reblog", "data", *_WRAPPERS),
}
_ALWAYS_READ = ("post_id", "text", "created_at", "lang", "is_retweet", "visibility")
_MAX_DEPTH = 6
_NOTHING: Record = {}
_retweet_prefix = re.compile(RETWEET_PREFIX)


@dataclass(frozen=True)
class PostFinder:
    """`usual` are an input's own keys for fields. `chosen` are the user's, which win."""

    usual: Mapping[str, str]
    chosen: Mapping[str, str]

    def posts_in(
        self, record: Any, included: Record = _NOTHING, depth: int = _MAX_DEPTH
    ) -> Iterator[Post]:
        """Every post of a record or a page. `included` has the page's originals by their ids."""
        if not isinstance(record, dict) or not depth:
            yield {REASON: NO_TEXT}
        elif (text := self._text(record)) is not None:
            yield self._post(record, text, included)
        elif page := _first_filled(record, _PAGES):
            includes = _dict(record.get("includes"))
            originals = _list(includes.get("tweets") or includes.get("posts"))
            included = {str(each.get("id")): each for each in originals}
            for each in page if isinstance(page, list) else [page]:
                yield from self.posts_in(each, included, depth - 1)
        elif inner := _dict(_first_filled(record, _WRAPPERS)):
            for post in self.posts_in(inner, included, depth - 1):
                yield _as_wrapped(post, record)
        elif note := _dict(record.get("noteTweet")):
            post = self._post(note, self._text(_dict(note.get("core")) or note) or "", included)
            yield post | {"post_id": f"{LONG_FORM}{note.get('noteTweetId')}"}
        elif link := _shared_link(record):  # a repost that holds nothing of its original
            post = self._post(record, "", included)
            yield post | {"is_retweet": True, "retweeted_account": _owner_of(link)}
        elif record.get("errors") or record.get("error"):
            yield {REASON: API_ERROR}
        elif self.usual.get("text", "text") in record:
            yield self._post(record, "", included)
        else:
            yield {REASON: NOTICE if record.keys() & _NOTICES else NO_TEXT}

    def _text(self, record: Record) -> str | None:
        if "text" in self.chosen:
            text = _at(record, self.chosen["text"])
            return text if isinstance(text, str) else None
        for text in (
            _dict(record.get("note_tweet") or record.get("note_post")).get("text"),
            _dict(record.get("extended_tweet")).get("full_text"),
            record.get("full_text"),
            record.get("text"),
        ):
            if isinstance(text, str):
                return text
        if isinstance(text := record.get("content"), str):
            is_html = "account" in record or "attributedTo" in record
            return f"<p>{text}" if is_html else text
        for text in (_body(record).get("text"), record.get(self.usual.get("text", "tweet"))):
            if isinstance(text, str):
                return text
        return None

    def _post(self, record: Record, text: str, included: Record) -> Post:
        usual, body = self.usual.get, _body(record) or record
        post = {field: record.get(key) for field, key in self.usual.items()}
        post |= {
            "post_id": _address(record) or _first(record, "id_str", usual("post_id"), "id", "uri"),
            "text": text,
            "created_at": _first(body, usual("created_at"), "created_at", "createdAt", "published"),
            "lang": _first(record, usual("lang"), "lang", "language") or _language_of(body),
            "visibility": "private" if _is_private(record) else record.get("visibility"),
            "author_id": _account_of(record, usual("author_id")),
        }
        original = record.get("retweeted_status") or record.get("reblog")
        for reference in _list(record.get("referenced_tweets") or record.get("referenced_posts")):
            if reference.get("type") in ("retweeted", "reposted"):
                original = included.get(str(reference.get("id")), reference)
        if original:
            named = _retweet_prefix.match(text)
            post["is_retweet"] = True
            post["text"] = self._text(_dict(original)) or text
            post["retweeted_account"] = named[1] if named else _account_of(_dict(original))
        for field in self.chosen.keys() - {"text"}:
            post[field] = _at(record, self.chosen[field])
        return post


def find_shape(sample: list[Record], request: Request) -> RecordShape:
    """Every platform has text, ids and times. Other fields are read if the sample shows them."""
    names = names_in(sample)
    unwanted = {field for field, name in request.choices.items() if name.lower() == "none"}
    found = {f: names[at] for f, at in find_columns(request.spec, names, request.choices).items()}
    chosen = {f: found.get(f, name) for f, name in request.choices.items() if f not in unwanted}
    finder = PostFinder(found, chosen)
    posts = [post for each in sample for post in finder.posts_in(each) if REASON not in post]
    seen = {field for post in posts for field, value in post.items() if value is not None}
    if sample and (missing := next((f for f in chosen if f not in seen), None)):
        raise InputError(
            f"--columns names {chosen[missing]!r}, which the first posts of {request.name} do not "
            f"have. Its records have: {', '.join(names[:20])}. Write a nested key as user.name."
        )
    if "author_id" in seen or not posts:  # a document may be too long for its head to show any
        seen |= {"author_id", "retweeted_account"}
    read = (seen | set(_ALWAYS_READ)) - unwanted | {"text"}
    keys = {field.name: field.name for field in request.spec.fields if field.name in read}
    return RecordShape(keys, finder.posts_in)


NESTING = Nesting(frozenset(_NESTED_COLUMNS), find_shape)


def _as_wrapped(post: Post, wrapper: Record) -> Post:
    """A Bluesky feed and a Mastodon outbox say outside a post who shared it, and with whom."""
    if _is_private(wrapper):
        post["visibility"] = "private"
    reason = _dict(wrapper.get("reason"))
    if str(reason.get("$type")).endswith("reasonRepost") or wrapper.get("type") == "Announce":
        sharer = _dict(reason.get("by")).get("did") or wrapper.get("actor")
        post |= {"post_id": None, "is_retweet": True, "retweeted_account": post.get("author_id")}
        post["author_id"] = sharer
    return post


def _is_private(record: Record) -> bool:
    """An ActivityPub post is public only if it is addressed to the public."""
    if "to" not in record or not record.keys() & {"attributedTo", "actor", "cc"}:
        return False
    return not re.search(r"(#|\bas:|')Public'", str([record["to"], record.get("cc")]))


def _shared_link(record: Record) -> str | None:
    if record.get("type") == "Announce":
        return str(record.get("object"))
    body = _body(record)
    is_repost = body.get("$type") == "app.bsky.feed.repost"
    return str(_dict(body.get("subject")).get("uri")) if is_repost else None


def _owner_of(link: Any) -> str | None:
    """The account in the address of a post on Bluesky or Mastodon."""
    match = re.match(r"at://([^/]+)|(https?://.+)/statuses/", str(link))
    return match and (match[1] or match[2])


def _account_of(record: Record, key: str | None = None) -> Any:
    account = _first(record, "author_id", key, "user", "author", "account", "did")
    if isinstance(account, dict):
        return _first(account, "id_str", "id", "did", "screen_name", "username", "handle", "acct")
    if account is not None:
        return account
    uri = record.get("uri")
    return _first(record, "attributedTo", "actor") or (uri and _owner_of(uri))


def _address(record: Record) -> str | None:
    """A Jetstream event has no id, but the parts of its post's address."""
    commit = _dict(record.get("commit")) or record
    if "did" not in record or "rkey" not in commit:
        return None
    return f"at://{record['did']}/{commit.get('collection')}/{commit['rkey']}"


def _language_of(body: Record) -> Any:
    languages = body.get("langs") or list(_dict(body.get("contentMap")))
    return languages[0] if languages and isinstance(languages, list) else None


def _body(record: Record) -> Record:
    """Where Bluesky keeps a post's text, time and language."""
    return _dict(
        record.get("record") or record.get("value") or _dict(record.get("commit")).get("record")
    )


def _at(record: Record, path: str) -> Any:
    """The value of a key, or of a path of keys such as user.name."""
    key, _, rest = path.partition(".")
    return record.get(path) if path in record or not rest else _at(_dict(record.get(key)), rest)


def _first(record: Record, *keys: str | None) -> Any:
    for key in keys:
        if key and (value := record.get(key)) is not None:
            return value
    return None


def _first_filled(record: Record, keys: tuple[str, ...]) -> Any:
    return next(filter(None, map(record.get, keys)), None)


def _dict(value: Any) -> Record:
    return value if isinstance(value, dict) else _NOTHING


def _list(value: Any) -> list[Record]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
