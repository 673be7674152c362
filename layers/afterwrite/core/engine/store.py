"""One run's view of the tables: what it has read, under what it has yet to commit.

A commit is one transaction, which fails unless each item is still at the revision that was read.
It also passes if the very same commit has just been made, by a second reader of the stream or by a
request whose reply was lost. That spares the writer a second read.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count

from boto3.dynamodb.conditions import Attr, Key

from afterwrite.core.batching import Unfinished
from afterwrite.core.engine.rows import HEAD
from afterwrite.core.items import Item, digest, place_of, size_of
from afterwrite.core.table import Action, Table, get_across, transact

MOST_WRITES = 100  # in one transaction
_MOST_BYTES = 3_000_000  # of the 4 MB that one may hold

Place = tuple[str, str]
Writes = dict[Place, Item | None]  # None deletes


class Overtaken(Unfinished):
    """Another writer changed a group since it was read. The run starts again."""

    def __init__(self) -> None:
        super().__init__("another writer kept changing the same group")


class Store:
    def __init__(self, table: Table, *, is_dry: bool) -> None:
        self.table = table
        self.draft: Writes = {}  # one decision and all that follows from it
        self._is_dry = is_dry
        self._staged: Writes = {}  # whole drafts, which share a transaction while they fit
        self._stored: dict[str, dict[str, Item | None]] = defaultdict(dict)  # by PK, then SK
        self._foreign: dict[tuple[str, frozenset[object]], Item | None] = {}
        self._read_at: dict[Place, int] = {}  # by a count of the reads
        self._reads = count()

    def load(self, ours: Iterable[Item], theirs: Iterable[tuple[Table, Item]] = ()) -> None:
        """Read, together, those of these keys that have not been read yet."""
        wanted: dict[Table, list[Item]] = defaultdict(list)
        wanted[self.table] = [key for key in ours if key["SK"] not in self._stored[key["PK"]]]
        for table, key in theirs:
            if (table.name, frozenset(key.items())) not in self._foreign:
                wanted[table].append(key)
        found = get_across({table: keys for table, keys in wanted.items() if keys})
        self._note(wanted.pop(self.table), found.get(self.table, []))
        for table, keys in wanted.items():
            self._foreign |= {(table.name, frozenset(key.items())): None for key in keys}
            for item in found[table]:
                self._foreign[table.name, frozenset((n, item[n]) for n in keys[0])] = item

    def confirm(self, keys: Iterable[Item], *, after: Item) -> None:
        """Read these again, unless they were read after that item, and so are no older than it."""
        since = self._read_at[place_of(after)]
        due = [key for key in keys if self._read_at[place_of(key)] <= since]
        self._note(due, self.table.get_many(due))

    def query(self, partition: str, prefix: str = "") -> list[Item]:
        """Read a partition's stored items, or those whose SK starts with `prefix`."""
        match = Key("PK").eq(partition)
        items = list(self.table.items(match & Key("SK").begins_with(prefix) if prefix else match))
        known = (
            sort_key for sort_key in list(self._stored[partition]) if sort_key.startswith(prefix)
        )
        self._note([{"PK": partition, "SK": sort_key} for sort_key in known], items)
        return items

    def stored(self, key: Item) -> Item | None:
        """An item of ours, as it was read or last committed."""
        if key["SK"] not in self._stored[key["PK"]]:
            self.load([key])
        return self._stored[key["PK"]][key["SK"]]

    def get(self, key: Item) -> Item | None:
        """An item of ours, as it will be once this run's writes are committed."""
        for writes in (self.draft, self._staged):
            if place_of(key) in writes:
                return writes[place_of(key)]
        return self.stored(key)

    def partition(self, partition: str) -> list[Item]:
        """As `get`, for each item of a partition that has been read or written."""
        items = dict(self._stored[partition])
        for writes in (self._staged, self.draft):
            items |= {place[1]: item for place, item in writes.items() if place[0] == partition}
        return [item for _, item in sorted(items.items()) if item]

    def foreign(self, table: Table, key: Item) -> Item | None:
        """An item of another table, as it was first read."""
        place = table.name, frozenset(key.items())
        if place not in self._foreign:
            self.load([], [(table, key)])
        return self._foreign[place]

    def put(self, key: Item, item: Item | None) -> None:
        self.stored(key)  # its revision guards the write
        self.draft[place_of(key)] = item

    def stage(self) -> None:
        """End the draft. It will be committed whole."""
        together = self._staged | self.draft
        if not self._is_dry and (len(together) > MOST_WRITES or _size(together) > _MOST_BYTES):
            self.commit()
        self._staged |= self.draft
        self.draft = {}

    def commit(self) -> None:
        """Write what is staged. Raises Overtaken if any of it has changed since it was read."""
        if self._is_dry or not self._staged:
            return
        name = digest(json.dumps(sorted(self._staged.items()), sort_keys=True, default=str))
        if not transact(*(self._writing(*write, name) for write in self._staged.items())):
            raise Overtaken
        for (partition, sort_key), item in self._staged.items():
            self._stored[partition][sort_key] = item
        self._staged = {}

    def _writing(self, place: Place, item: Item | None, commit: str) -> Action:
        stored, revision = self._stored[place[0]][place[1]], Attr("revision")
        as_read = revision.eq(stored["revision"]) if stored else revision.not_exists()
        if item is None:
            return self.table.deleting({"PK": place[0], "SK": place[1]}, as_read)
        return self.table.putting(item | {"commit": commit}, as_read | Attr("commit").eq(commit))

    def _note(self, keys: Iterable[Item], items: Iterable[Item]) -> None:
        """Keep a read. Raises Overtaken if it differs from an earlier one."""
        read: Writes = dict.fromkeys(map(place_of, keys)) | {place_of(i): i for i in items}
        number = next(self._reads)
        for (partition, sort_key), item in read.items():
            if sort_key != HEAD or (partition, sort_key) not in self._read_at:
                self._read_at[partition, sort_key] = number
            earlier = self._stored[partition].setdefault(sort_key, item)
            if (earlier or {}).get("revision") != (item or {}).get("revision"):
                raise Overtaken


def _size(writes: Mapping[Place, Item | None]) -> int:
    return sum(map(size_of, writes.values()))
