"""Find everyone whose device may show a user's profile, so that they can be told of a change."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from boto3.dynamodb.conditions import ConditionBase, Key

from afterwrite.chat.accounts import account_partition
from afterwrite.chat.inbox import notices
from afterwrite.chat.inbox.notices import Notice
from afterwrite.chat.items import CONFIG, MEMBER, member_name, of_kind, source_key
from afterwrite.chat.people.chats import private_chat_id
from afterwrite.chat.people.friends import FRIEND
from afterwrite.chat.tables import ChatTables
from afterwrite.core.items import Item
from afterwrite.core.table import Table


@dataclass(frozen=True)
class Onlookers:
    """A query, and the notices that a page of its items calls for."""

    table: Table
    match: ConditionBase
    notices: Callable[[Sequence[Item]], Iterable[Notice]]
    index: str | None = None


def of_profile(tables: ChatTables, name: str) -> list[Onlookers]:
    """List the queries that find who is shown this profile.

    Friends, those asked to be, and partners. A group's member list is read when it is shown.
    """
    accounts = tables.accounts

    def as_friends(items: Sequence[Item]) -> Iterable[Notice]:
        friends = (item["SortKey"].removeprefix(FRIEND) for item in items)
        return (notices.about(friend, "friends") for friend in friends if friend)

    def as_asked(items: Sequence[Item]) -> Iterable[Notice]:
        return (notices.about(item["username"], "friends") for item in items)

    def as_partners(items: Sequence[Item]) -> Iterable[Notice]:
        for item in items:
            chat_id = item.get("chatId") or private_chat_id(name, item["username"])
            yield notices.chat(item["username"], chat_id)

    def as_members(items: Sequence[Item]) -> Iterable[Notice]:
        """Of private chats that another app made."""
        configs = tables.chats.get_many(source_key(i["PartitionKey"], CONFIG) for i in items)
        for chat_id in sorted(c["PartitionKey"] for c in configs if c.get("type") == "private"):
            members = islice(tables.chats.items(of_kind(chat_id, MEMBER), page_size=3), 3)
            for user in filter(None, map(member_name, members)):
                if user != name and chat_id != private_chat_id(name, user):
                    yield notices.chat(user, chat_id)

    return [
        Onlookers(tables.users, of_kind(name, FRIEND), as_friends),
        Onlookers(accounts, Key("PK").eq(account_partition("asked", name)), as_asked),
        Onlookers(accounts, Key("PK").eq(account_partition("partner", name)), as_partners),
        Onlookers(tables.chats, Key("SortKey").eq(MEMBER + name), as_members, tables.chats_index),
    ]
