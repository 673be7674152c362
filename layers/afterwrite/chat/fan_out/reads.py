"""Keep what one attempt has read, so that several steps can share one request."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from boto3.dynamodb.conditions import Key

from afterwrite.chat.items import CONFIG, source_key
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batching import in_parallel
from afterwrite.core.items import Item
from afterwrite.core.table import Page, Table, get_across

# Members in a page of an audience. Even with the longest usernames, they fit in one item.
PAGE_SIZE = 300
_AFTER_MEMBERS = "member`"

Cursor = tuple[str, str | None]  # a chat, and the sort key that its next members start after


@dataclass
class Reads:
    tables: ChatTables
    _items: dict[tuple[str, str, str], Item | None] = field(default_factory=dict)
    _members: dict[Cursor, Page] = field(default_factory=dict)

    def load(self, wanted: Mapping[Table, Iterable[Item]]) -> None:
        """Read those of the keys that have not been read yet."""
        lacking = {
            table: {place: key for key in keys if (place := _place(table, key)) not in self._items}
            for table, keys in wanted.items()
        }
        if any(lacking.values()):
            for table, items in get_across({t: its.values() for t, its in lacking.items()}).items():
                self._items |= dict.fromkeys(lacking[table])
                self._items |= {_place(table, item): item for item in items}

    def item(self, table: Table, key: Item) -> Item | None:
        """Get an item that was loaded. None if it does not exist."""
        return self._items[_place(table, key)]

    def forget(self, table: Table, keys: Iterable[Item]) -> None:
        """Have the next `load` read these keys again."""
        for key in keys:
            self._items.pop(_place(table, key), None)

    def members(self, cursors: Iterable[Cursor]) -> dict[Cursor, Page]:
        """Read a page of each chat's member items.

        The config sorts just before the members, so a first page brings it along for free.
        """
        wanted = list(dict.fromkeys(cursors))
        lacking = [cursor for cursor in wanted if cursor not in self._members]
        self._members |= zip(lacking, in_parallel(self._query_members, lacking), strict=True)
        return {cursor: self._members[cursor] for cursor in wanted}

    def _query_members(self, cursor: Cursor) -> Page:
        chat_id, after = cursor
        match = Key("PartitionKey").eq(chat_id) & Key("SortKey").between(CONFIG, _AFTER_MEMBERS)
        start = source_key(chat_id, after) if after else None
        pages = self.tables.chats.pages(match, after=start, page_size=PAGE_SIZE)
        return next(page for page in pages if page.items or page.next is None)


def _place(table: Table, key: Item) -> tuple[str, str, str]:
    if "PartitionKey" in key:
        return table.name, key["PartitionKey"], key["SortKey"]
    return table.name, key["PK"], key["SK"]
