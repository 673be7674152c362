"""The keys of the Deliveries table. docs/chat-storage.md describes the items."""

from afterwrite.chat.items import Ref
from afterwrite.core.items import Item, compose_key, digest

STATES = "message#"
PAGES = "audience#"
FORMER_CHATS = "former#"


def in_chat(chat_id: str, *parts: str) -> Item:
    return {"PK": compose_key(chat_id), "SK": compose_key(*parts)}


def state(ref: Ref) -> Item:
    return in_chat(ref.chat_id, "message", ref.key)


def page(ref: Ref, number: int) -> Item:
    return in_chat(ref.chat_id, "audience", ref.key, str(number))


def withheld(ref: Ref, user: str) -> Item:
    return in_chat(ref.chat_id, "withheld", ref.key, alias_of(user))


def config(chat_id: str) -> Item:
    return in_chat(chat_id, "config")


def deletion(chat_id: str) -> Item:
    return in_chat(chat_id, "deleted")


def last_member_change(chat_id: str) -> Item:
    return in_chat(chat_id, "members")


def person(alias: str) -> Item:
    """The key of the name behind an alias, or of the time at which it was erased."""
    return {"PK": compose_key("user", alias), "SK": "user"}


def former_chat(alias: str, chat_id: str) -> Item:
    """The key that leads an erasure to a chat that its user has left."""
    return person(alias) | {"SK": compose_key("former", chat_id)}


def was_ever_blocked(user: str) -> Item:
    """The key of a marker that someone has blocked this user through the API."""
    return person(alias_of(user)) | {"SK": "blocked"}


def lifted_block(user: str, until: str, blocker_alias: str = "") -> Item:
    """The key of the span of a block against this user that has been lifted."""
    return person(alias_of(user)) | {"SK": compose_key("unblocked", until, blocker_alias)}


def alias_of(user: str) -> str:
    """Hash a username, for wherever an erasure would not find the name itself."""
    return digest("user", user)


def bookmark(job_digest: str) -> Item:
    return {"PK": compose_key("job", job_digest), "SK": "bookmark"}
