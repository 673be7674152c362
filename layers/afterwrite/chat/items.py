"""The items of the Chats and Users tables, which any app may write."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from boto3.dynamodb.conditions import ConditionBase, Key
from pydantic import field_validator

from afterwrite.chat.graphemes import shorten
from afterwrite.core.items import MAX_ITEM_BYTES, Item, Model, as_json_value, digest, size_of
from afterwrite.core.moments import EPOCH, read_moment

CONFIG = "config"
MEMBER = "member_"
MESSAGE = "message_"
BLOCK = "block_"

# The API's own attributes of a message. A client's are nested, so that it can set no other.
CLIENT_ATTRIBUTES = "_attributes"
IDEMPOTENCY_KEY = "_idempotencyKey"
API_STAMP = "_api"  # when the API sent and last edited it, and which revision that made
API_TIME = "_at"  # of a member or a block: when the API wrote it

CLOCK_SKEW_SECONDS = 300  # a time further ahead than this is not put down to a fast clock

# Nothing parts the stamp from the id after it, so each form must show its own end.
_STAMP = re.compile(
    r"""
    \d{4}-\d\d-\d\d
        ([Tt ](\d\d:\d\d(:\d\d([.,]\d{1,9})?)?|\d{6}(?=Z))(\ ?OFFSET)?)?
    | \d{8}T\d{6}(\.\d{1,9})?OFFSET?
    | [1-9]\d{9}(\d{3}|\.\d{1,6})?
    """.replace(
        "OFFSET", r"(Z|[+-](0\d|1[0-4]):?(00|30|45)|\+(0\d|1[0-4])|-(0\d|1[0-2])(?=[_\#]))"
    ),
    re.VERBOSE | re.ASCII,
)
_SORTABLE = re.compile(r"2\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", re.ASCII)
_OWN_ATTRIBUTES = {"PartitionKey", "SortKey", "sender", "text", API_STAMP}
_LONGEST_NAME_BYTES = 1024 - len(MEMBER)
_LONGEST_IDEMPOTENCY_KEY = 256
DEEPEST = 32  # DynamoDB's limit on nesting
_KEYS_AND_NAMES_BYTES = 3000  # of a copy, besides its chat id, key and sender
_TEXT_ALWAYS_KEPT_BYTES = 4096


class Ref(NamedTuple):
    """One message."""

    chat_id: str
    key: str

    @classmethod
    def of(cls, item: Item) -> "Ref":
        return cls(item["PartitionKey"], item["SortKey"])

    @property
    def source_key(self) -> Item:
        return source_key(*self)


def source_key(partition: str, sort: str) -> Item:
    return {"PartitionKey": partition, "SortKey": sort}


def block_key(user: str, blocked: str) -> Item:
    return source_key(user, BLOCK + blocked)


def of_kind(partition: str, prefix: str) -> ConditionBase:
    """Match one kind of item in Chats or Users: a chat's members, say, or a user's friends."""
    return Key("PartitionKey").eq(partition) & Key("SortKey").begins_with(prefix)


def member_name(item: Item) -> str | None:
    """The username of a member item. None for any other item of the chat."""
    name: str = item["SortKey"].removeprefix(MEMBER)
    return name if name and name != item["SortKey"] else None


def joined_at(member: Item) -> int | None:
    """A member's joinedAt, in epoch seconds. None if it is missing or cannot be read."""
    with suppress(ValueError):
        stated = member.get("joinedAt")
        if isinstance(stated, str) and _SORTABLE.fullmatch(stated):  # spares the general parser
            return int(datetime.fromisoformat(stated).timestamp())
        return int(read_moment(stated).timestamp())
    return None


class Joined(NamedTuple):
    """When a member item says that its user joined. `exact` is there if the API wrote it."""

    second: int | None
    exact: str | None = None

    @classmethod
    def of(cls, member: Item) -> "Joined":
        if "joinedAt" not in member:
            return cls(None)
        stated = member["joinedAt"]
        is_exact = isinstance(stated, str) and stated == member.get(API_TIME)
        return cls(joined_at(member), stated if is_exact else None)


def message_key(id_or_key: str) -> str:
    """The sort key of a message, from its id or key. No other kind of item can be named."""
    return MESSAGE + id_or_key.removeprefix(MESSAGE)


def new_message(chat_id: str, key: str, sender: str, text: str) -> Item:
    return source_key(chat_id, key) | {"sender": sender, "text": text}


class Message(Model):
    """What every copy of a message holds."""

    sender: str
    stamp: str  # the writer's own time, as `sortable` spells it
    text: str | None = None
    attributes: dict[str, Any] | None = None  # whatever else the writer stored
    truncated: bool | None = None
    idempotency_key: str | None = None  # for the sender's copy alone
    sent_by_api: bool | None = None  # then `stamp` is by the API's clock
    # These two are None unless the API wrote these very words.
    api_revision: int | None = None
    api_edited_at: str | None = None

    @classmethod
    def read(cls, item: Item) -> "Message":
        """Read the writer's item, shortened if a copy would not fit. Raises ValueError."""
        ref, text = Ref.of(item), item.get("text")
        others = {name: value for name, value in item.items() if name not in _OWN_ATTRIBUTES}
        if "text" in item and not isinstance(text, str):
            others["text"], text = text, None
        idempotency_key = others.pop(IDEMPOTENCY_KEY, None)
        if not isinstance(idempotency_key, str) or len(idempotency_key) > _LONGEST_IDEMPOTENCY_KEY:
            idempotency_key = None
        if isinstance(others.get(CLIENT_ATTRIBUTES), Mapping):
            others = {**others.pop(CLIENT_ATTRIBUTES), **others}
        room = MAX_ITEM_BYTES - _KEYS_AND_NAMES_BYTES
        room -= size_of(ref.chat_id) + 4 * size_of(ref.key) + size_of(item.get("sender"))
        kept = _fitting(others, room - min(size_of(text), _TEXT_ALWAYS_KEPT_BYTES))
        shortened = text and shorten(text, room - size_of(kept))
        stamp = sortable(_time_of(item))
        return cls.model_validate(
            {name: item[name] for name in ("sender",) if name in item}
            | _read_api_stamp(item, stamp)
            | {
                "stamp": stamp,
                "text": shortened,
                "attributes": kept or None,
                "idempotencyKey": idempotency_key,
                "truncated": (shortened != text or len(kept) < len(others)) or None,
            }
        )

    @field_validator("sender", mode="before")
    @classmethod
    def _username(cls, sender: object) -> str:
        if not isinstance(sender, str) or not 0 < len(sender.encode()) <= _LONGEST_NAME_BYTES:
            raise ValueError(f"must be a username of 1 to {_LONGEST_NAME_BYTES} bytes")
        return sender


def api_stamp(item: Item, revision: int, *, sent: str | None, edited: str | None = None) -> Item:
    """The attribute with which the API signs a message, as `item` has it after the write."""
    times = {name: time for name, time in (("sent", sent), ("edited", edited)) if time}
    return {API_STAMP: times | {"revision": revision, "words": _digest_of_words(item)}}


def _read_api_stamp(item: Item, stamp: str) -> Item:
    """Another app may edit or forward the item and leave the stamp, so each part is checked."""
    signed = item.get(API_STAMP)
    if not isinstance(signed, Mapping):
        return {}
    fields: Item = {"sentByApi": signed.get("sent") == stamp or None}
    if signed.get("words") == _digest_of_words(item):
        fields |= {"apiRevision": signed.get("revision"), "apiEditedAt": signed.get("edited")}
    return fields


def _digest_of_words(item: Item) -> str:
    words = {name: value for name, value in item.items() if name != API_STAMP}
    return digest(json.dumps(as_json_value(words), sort_keys=True))


def now_sortable() -> str:
    """The present, by this machine's clock."""
    return sortable(datetime.now(UTC))


def sortable(moment: datetime) -> str:
    """Spell a moment in UTC at a fixed width, so that text order is time order."""
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%f}Z"


@lru_cache(maxsize=256)
def sortable_second(epoch_seconds: float) -> str:
    return sortable(EPOCH + timedelta(seconds=epoch_seconds))


def _time_of(item: Item) -> datetime:
    if stamp := _STAMP.match(item["SortKey"], len(MESSAGE)):
        with suppress(ValueError):  # an id that only looks like a stamp
            return read_moment(stamp.group())
    if item.get("sentAt") is None:
        raise ValueError("the message has no time: no stamp starts its key, and it has no sentAt")
    try:
        return read_moment(item["sentAt"])
    except ValueError as error:
        raise ValueError(f"sentAt: {error}") from None


def _fitting(attributes: Item, room: int) -> Item:
    """Smallest first, and none that would nest too deeply one level further down."""
    kept = {}
    room -= size_of({})
    for name, value in sorted(attributes.items(), key=lambda pair: (size_of(pair[1]), pair[0])):
        size = 1 + size_of(name) + size_of(value)
        if size <= room and depth_of(value) < DEEPEST:
            kept[name] = value
            room -= size
    return kept


def depth_of(value: object) -> int:
    """How many levels deep a value is, counting itself."""
    inner = (
        value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else []
    )
    return 1 + max(map(depth_of, inner), default=0)
