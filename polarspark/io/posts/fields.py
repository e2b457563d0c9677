"""What is read of a post, and the names that exports give it."""

from typing import Literal

from polarspark.io.table.columns import Field, TableSpec


def _optional(name: str, key: str, kind: Literal["id", "time", "text"], aliases: str) -> Field:
    return Field(name, key, kind, tuple(aliases.split()), required=False, may_be_empty=True)


_TEXT_NAMES = "fulltext tweet content tweettext rawcontent body message post status recordtext"
_OF_POST = (
    _optional("post_id", "id", "id", "idstr tweetid statusid id uri"),
    Field("text", "text", "text", tuple(_TEXT_NAMES.split()), may_be_empty=True),
    _optional(
        "created_at",
        "time",
        "time",
        "timestamp datetime tweetcreated tweettime published date createdatutc createdutc "
        "timestamputc datetimeutc tweetcreatedat publishedat publishdate postedat created",
    ),
    _optional("lang", "lang", "text", "language tweetlanguage langs"),
    _optional(
        "is_retweet",
        "retweet",
        "text",
        "retweetedstatusid retweetedid referencedtweetsretweetedid referencedpostsretweetedid "
        "retweetid retweetstatusid isrepost isreblog retweet repost",
    ),
    _optional("post_type", "type", "text", "tweettype referencedtweets referencedposts type"),
    _optional("visibility", "visibility", "text", ""),
)
OF_AUTHOR = (
    _optional(
        "author_id",
        "author",
        "text",
        "useridstr userid authordid did author authorusername authorhandle userscreenname "
        "screenname username userhandle handle user accountid account acct fromuser",
    ),
    _optional("label", "label", "text", "party politicalparty partyname affiliation side"),
    _optional(
        "retweeted_account",
        "retweeted",
        "text",
        "retweetedusername retweetscreenname retweeteduser retweeteduserid retweetuserid",
    ),
)
POSTS = TableSpec("posts", _OF_POST)
POSTS_WITH_AUTHORS = TableSpec("posts", _OF_POST + OF_AUTHOR)
