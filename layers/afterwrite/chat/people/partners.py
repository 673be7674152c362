"""Find the other person of a private chat: its *partner*."""

from collections.abc import Sequence

from afterwrite.chat.accounts import account_key, erased_among
from afterwrite.chat.items import MEMBER, member_name, of_kind
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batching import in_parallel
from afterwrite.core.items import Item, by_place, place_of


def partner_key(user: str, chat_id: str) -> Item:
    """The key that names a user's partner, even after the partner has left."""
    return account_key("partner", user, chat_id)


def partners_in(tables: ChatTables, user: str, chat_ids: Sequence[str]) -> dict[str, str]:
    """Find the partner of each private chat. One who was erased is left out."""
    stored = by_place(tables.accounts.get_many(partner_key(user, chat) for chat in chat_ids))

    def partner_in(chat_id: str) -> str | None:
        if known := stored.get(place_of(partner_key(user, chat_id))):
            return str(known["username"])
        names = map(member_name, tables.chats.items(of_kind(chat_id, MEMBER), page_size=3))
        return next((name for name in names if name and name != user), None)

    found = dict(zip(chat_ids, in_parallel(partner_in, chat_ids), strict=True))
    erased = erased_among(tables.accounts, filter(None, found.values()))
    return {chat_id: name for chat_id, name in found.items() if name and name not in erased}
