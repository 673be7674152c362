"""Describe chats and threads as the API shows them: with names, partners and markers."""

from collections.abc import Sequence

from afterwrite.chat.inbox import frames, rows
from afterwrite.chat.items import CONFIG, MEMBER, source_key
from afterwrite.chat.people import membership, public_profiles
from afterwrite.chat.people.partners import partners_in
from afterwrite.chat.tables import ChatTables
from afterwrite.core.items import Item, by_place, place_of


def described(tables: ChatTables, user: str, threads: Sequence[Item]) -> list[Item]:
    """Each thread with its chat's `type` and `name`, and for a private chat its `partner`.

    A name that a chat got after the user left it is not theirs to see.
    """
    chat_ids, member = [thread["chatId"] for thread in threads], MEMBER + user
    keys = (source_key(chat_id, sort) for chat_id in chat_ids for sort in (CONFIG, member))
    found = {(i["PartitionKey"], i["SortKey"]): i for i in tables.chats.get_many(keys)}
    left = {c: membership.left_key(user, c) for c in chat_ids if (c, member) not in found}
    last_seen = by_place(tables.accounts.get_many(left.values()))

    def about(chat_id: str) -> Item:
        config = found.get((chat_id, CONFIG), {})
        if chat_id in left:
            name = last_seen.get(place_of(left[chat_id]), {}).get("name")
            config = {"type": config.get("type"), "name": name}
        return membership.seen_by(user, config)

    return _with_partners(tables, user, [t | about(t["chatId"]) for t in threads], "chatId")


def completed(tables: ChatTables, user: str, chats: list[Item]) -> list[Item]:
    """Each chat with its `partner`, and with the user's markers, which an empty thread has too."""
    threads = by_place(tables.inbox.get_many(rows.thread_key(user, chat["id"]) for chat in chats))
    marked = [
        chat | frames.markers_of(threads.get(place_of(rows.thread_key(user, chat["id"])), {}))
        for chat in chats
    ]
    return _with_partners(tables, user, marked, "id")


def _with_partners(tables: ChatTables, user: str, chats: list[Item], by: str) -> list[Item]:
    names = partners_in(tables, user, [chat[by] for chat in chats if chat["type"] == "private"])
    profiles = public_profiles.seen_by(tables, user, names.values())
    return [c | {"partner": profiles[names[c[by]]]} if c[by] in names else c for c in chats]
