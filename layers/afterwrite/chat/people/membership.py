"""List the chats that one user is in, and their members, as that user sees them."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from boto3.dynamodb.conditions import Key

from afterwrite.chat.accounts import account_key, account_partition
from afterwrite.chat.blocks import blocks_among
from afterwrite.chat.items import CONFIG, MEMBER, of_kind, source_key
from afterwrite.chat.tables import ChatTables
from afterwrite.core.items import Item, compose_key, digest
from afterwrite.core.refusals import NotFound


def no_chat() -> NotFound:
    return NotFound("There is no such chat.", code="no_chat")


def withheld_key(inviter: str, chat_id: str, blocker: str) -> Item:
    """The key of a member whom only the inviter sees, as they block the inviter."""
    return account_key("withheld", inviter, chat_id, blocker)


def left_key(user: str, chat_id: str) -> Item:
    """The key of the name that a chat had for this user when they left it."""
    return account_key("left", user, chat_id)


def is_admin(member: Item) -> bool:
    return member.get("admin") is True


def keeping_names(new_name: str | None, earlier: dict[str, str | None]) -> Item | None:
    """A config's `earlierNames`: while it has `new_name`, these users see those names."""
    kept = {digest(user): name for user, name in earlier.items() if name != new_name}
    return {"inPlaceOf": new_name, "kept": kept} if kept else None


def seen_by(user: str, config: Item) -> Item:
    """A chat's `type` and `name`. A name that was given by someone they block is not shown."""
    name, earlier = config.get("name"), config.get("earlierNames")
    if isinstance(earlier, dict) and earlier.get("inPlaceOf") == name:
        name = earlier["kept"].get(digest(user), name)
    kind = "private" if config.get("type") == "private" else "group"
    return {"type": kind} | ({"name": name} if isinstance(name, str) else {})


@dataclass(frozen=True)
class Membership:
    tables: ChatTables
    user: str

    def chat(self, chat_id: str) -> Item:
        """Get a chat's `id`, `type`, `name` and the user's `admin`. Refuses a non-member."""
        for chat in self._mine([chat_id]):
            return chat
        raise no_chat()

    def is_admin_of(self, chat_id: str) -> bool:
        return any("admin" in chat for chat in self._mine([chat_id]))

    def chats(self, after: str | None, page_size: int) -> Iterator[Item]:
        pages = self.tables.chats.pages(
            Key("SortKey").eq(MEMBER + self.user),
            index=self.tables.chats_index,
            after=source_key(after, MEMBER + self.user) if after else None,
            page_size=page_size,
        )
        for page in pages:  # the index lags, so the table has the last word
            yield from self._mine([item["PartitionKey"] for item in page.items])

    def among(self, chat_ids: Sequence[str]) -> list[str]:
        """Those of these chats that have the user as a member."""
        keys = (source_key(chat_id, MEMBER + self.user) for chat_id in chat_ids)
        return [member["PartitionKey"] for member in self.tables.chats.get_many(keys)]

    def members(self, chat_id: str, after: str | None, page_size: int) -> Iterator[Item]:
        """List each member's `username`, and `admin` if they are one, in order."""
        self.chat(chat_id)
        items = self.tables.chats.items(
            of_kind(chat_id, MEMBER),
            after=source_key(chat_id, MEMBER + after) if after else None,
            page_size=page_size,
        )
        real = ((item["SortKey"].removeprefix(MEMBER), is_admin(item)) for item in items)
        withheld = sorted(pair for pair in self._withheld(chat_id) if pair[0] > (after or ""))
        name_of = itemgetter(0)
        for name, pairs in groupby(heapq.merge(real, withheld, key=name_of), key=name_of):
            _, admin = next(pairs)  # of one who is both, the real member comes first
            yield {"username": name} | ({"admin": True} if admin else {})

    def _withheld(self, chat_id: str) -> Iterator[tuple[str, bool]]:
        mine = Key("PK").eq(account_partition("withheld", self.user))
        items = self.tables.accounts.items(mine & Key("SK").begins_with(compose_key(chat_id, "")))
        roles = {item["username"]: is_admin(item) for item in items}
        # Another app may have lifted the block, and left the entry.
        blocks = blocks_among(self.tables.users, {(name, self.user) for name in roles})
        return ((name, roles[name]) for name, _ in blocks)

    def _mine(self, chat_ids: Sequence[str]) -> Iterator[Item]:
        """Those that have a config, and the user as a member."""
        sort_keys = (CONFIG, MEMBER + self.user)
        keys = (source_key(chat_id, sort) for chat_id in chat_ids for sort in sort_keys)
        found = {(i["PartitionKey"], i["SortKey"]): i for i in self.tables.chats.get_many(keys)}
        for chat_id in chat_ids:
            config, member = (found.get((chat_id, sort)) for sort in sort_keys)
            if config and member:
                role = {"admin": True} if is_admin(member) else {}
                yield {"id": chat_id} | seen_by(self.user, config) | role
