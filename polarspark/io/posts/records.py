"""The posts in one JSON record, as Twitter, Bluesky and Mastodon write them."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

NO_TEXT = "a record without text"
NOTICE = "skipped notice"
API_ERROR = "skipped error line"

_PAGES = ("data", "statuses", "results", "orderedItems", "feed", "posts", "records")
_WRAPPERS = ("tweet", "post", "object")
_NOTICES = {
    *("delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning"),
    *("meta", "kind", "actor"),
}
_MAX_DEPTH = 6

Record = Mapping[str, Any]


class Post(NamedTuple):
    """Values are as the record has them. A row that is no post has only a `reason`."""

    post_id: Any = None
    text: str | None = None
    created_at: Any = None
    lang: Any = None
    is_retweet: bool = False
    reason: str | None = None


def posts_in(record: Any, keys: Mapping[str, str]) -> Iterator[Post]:
    """Every post of a record or a page. `keys` are this input's own names for flat fields."""
    return _unwrap(record, keys, {}, _MAX_DEPTH)


def _unwrap(record: Any, keys: Mapping[str, str], included: Record, depth: int) -> Iterator[Post]:
    if not isinstance(record, dict) or not depth:
        yield Post(reason=NO_TEXT)
    elif (text := _text(record, keys)) is not None:
        yield _post(record, text, keys, included)
    elif page := next((record[key] for key in _PAGES if record.get(key)), None):
        originals = _list(_dict(record.get("includes")).get("tweets"))
        included = {str(each.get("id")): each for each in originals}
        for each in page if isinstance(page, list) else [page]:
            yield from _unwrap(each, keys, included, depth - 1)
    elif inner := next((record[key] for key in _WRAPPERS if _dict(record.get(key))), None):
        repost = str(_dict(record.get("reason")).get("$type")).endswith("reasonRepost")
        for post in _unwrap(inner, keys, included, depth - 1):
            shared = repost or record.get("type") == "Announce"
            yield post._replace(post_id=None, is_retweet=True) if shared else post
    elif record.get("type") == "Announce":  # a Mastodon boost holds only a link
        yield Post(record.get("id"), "", record.get("published"), is_retweet=True)
    elif "errors" in record or "error" in record:
        yield Post(reason=API_ERROR)
    elif keys.get("text", "text") in record:
        yield _post(record, "", keys, included)
    else:
        is_notice = record.keys() & {*_NOTICES, *_PAGES}
        yield Post(reason=NOTICE if is_notice else NO_TEXT)


def _body(record: Record) -> Record:
    """Where Bluesky keeps a post's text, time and language."""
    return _dict(
        record.get("record") or record.get("value") or _dict(record.get("commit")).get("record")
    )


def _text(record: Record, keys: Mapping[str, str]) -> str | None:
    for text in (
        _dict(record.get("note_tweet")).get("text"),
        _dict(record.get("extended_tweet")).get("full_text"),
        record.get("full_text"),
        record.get("text"),
    ):
        if isinstance(text, str):
            return text
    if isinstance(text := record.get("content"), str):
        is_html = "account" in record or "attributedTo" in record
        return f"<p>{text}" if is_html else text
    for text in (_body(record).get("text"), record.get(keys.get("text", "tweet"))):
        if isinstance(text, str):
            return text
    return None


def _post(record: Record, text: str, keys: Mapping[str, str], included: Record) -> Post:
    original = record.get("retweeted_status") or record.get("reblog")
    for reference in _list(record.get("referenced_tweets")):
        if reference.get("type") == "retweeted":
            original = included.get(str(reference.get("id")), reference)
    if isinstance(original, dict):
        text = _text(original, keys) or text
    body = _body(record) or record
    languages = body.get("langs") or list(_dict(record.get("contentMap")))
    return Post(
        _first(record, "id_str", keys.get("post_id"), "id", "uri"),
        text,
        _first(body, keys.get("created_at"), "created_at", "createdAt", "published"),
        _first(record, keys.get("lang"), "lang", "language")
        or (languages[0] if languages and isinstance(languages, list) else None),
        bool(original) or record.get(keys.get("is_retweet", "is_retweet")) is True,
    )


def _first(record: Record, *keys: str | None) -> Any:
    for key in keys:
        if key and (value := record.get(key)) is not None:
            return value
    return None


def _dict(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Record]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
