"""Write chats, members and messages. The stream does the rest. Callers decide who may do what."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from boto3.dynamodb.conditions import Attr, Key

from afterwrite.chat.items import (
    API_TIME,
    CONFIG,
    MEMBER,
    MESSAGE,
    new_message,
    now_sortable,
    source_key,
)
from afterwrite.core import statements
from afterwrite.core.items import Item, digest
from afterwrite.core.table import Action, Table

Kind = Literal["private", "group"]

_ABSENT = Attr("SortKey").not_exists()
_IS_MESSAGE = Attr("SortKey").begins_with(MESSAGE)


def private_chat_id(one: str, other: str) -> str:
    """The id of two people's chat. Both get the same, so opening it at once makes only one."""
    return "private-" + digest(*sorted((one, other)))


def new_message_key() -> str:
    return f"{MESSAGE}{now_sortable()}{uuid.uuid4().hex[:16]}"


def new_config(chat_id: str, kind: Kind, name: str | None) -> Item:
    return source_key(chat_id, CONFIG) | {"type": kind} | ({"name": name} if name else {})


@dataclass(frozen=True)
class Chats:
    table: Table

    def create(self, chat_id: str, kind: Kind, name: str | None, members: Iterable[str]) -> bool:
        """Make a chat. False if it exists. The config goes last, so a chat with one is whole."""
        if self.config(chat_id):
            return False
        self.add_members(chat_id, members)
        return self.table.put(new_config(chat_id, kind, name), _ABSENT)

    def config(self, chat_id: str) -> Item | None:
        return self.table.get(source_key(chat_id, CONFIG))

    def is_member(self, chat_id: str, user: str) -> bool:
        return self.member(chat_id, user) is not None

    def add_members(self, chat_id: str, users: Iterable[str], exact: str | None = None) -> None:
        """Add members.

        Someone who is already there keeps their joinedAt. Only the API gives an `exact` one.
        """
        joined = {"joinedAt": exact or now_sortable(), API_TIME: exact}
        items = (source_key(chat_id, MEMBER + user) | joined for user in dict.fromkeys(users))
        statements.execute(statements.insert(self.table, item) for item in items)

    def joining(self, chat_id: str, user: str, exact: str, **more: object) -> Action:
        """The API's write that adds a member. It fails if they are already there."""
        member = source_key(chat_id, MEMBER + user) | {"joinedAt": exact, API_TIME: exact} | more
        return self.table.putting(member, _ABSENT)

    def member(self, chat_id: str, user: str) -> Item | None:
        return self.table.get(source_key(chat_id, MEMBER + user))

    def send(self, chat_id: str, key: str, sender: str, text: str) -> None:
        """Write a message, as another app would. It is safe to repeat with the same `key`."""
        self.table.put(new_message(chat_id, key, sender, text), _ABSENT)

    def edit(self, chat_id: str, key: str, text: str) -> bool:
        """Change a message's text. False if there is no such message."""
        return self.table.update(source_key(chat_id, key), {"text": text}, _IS_MESSAGE)

    def delete(self, chat_id: str, key: str) -> bool:
        """Delete a message. False if there is none."""
        return self.table.delete(source_key(chat_id, key), _IS_MESSAGE)

    def delete_chat(self, chat_id: str) -> None:
        """Delete a chat's config, members and messages. The first is what empties the inboxes."""
        for page in self.table.pages(Key("PartitionKey").eq(chat_id)):
            self.table.delete_many(source_key(chat_id, item["SortKey"]) for item in page.items)
