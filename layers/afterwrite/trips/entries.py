"""Read and write the entries of one trip, as one user."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr, ConditionBase, Key

from afterwrite.core.batching import Unfinished, with_backoff
from afterwrite.core.items import Item
from afterwrite.core.refusals import Invalid, NotFound
from afterwrite.core.table import Action, Table, as_read, transact
from afterwrite.trips.etags import must_match
from afterwrite.trips.items import CONFIG, config_key, present
from afterwrite.trips.times import ends_before_it_starts
from afterwrite.trips.trips import Commit, no_trip

_TIMES = ("startTimestamp", "endTimestamp")
_FIELDS = ("name", "notes", *_TIMES, "location")


@dataclass(frozen=True)
class Entries:
    table: Table
    user: str
    trip_id: str
    commit: Commit = transact

    def create(self, entry_id: str, fields: Item) -> None:
        _check_times(fields)
        entry = present(fields) | {"id": entry_id} | self._key(entry_id)
        if not self._write(self.table.putting(entry)):
            raise no_trip()

    def get(self, entry_id: str) -> Item:
        self._must_collaborate()
        # The config is the only other item in the trip's partition.
        item = None if entry_id == CONFIG else self.table.get(self._key(entry_id))
        if item is None:
            raise NotFound("There is no such entry.", code="no_entry")
        return _entry(item)

    def all(self, after: str | None = None, page_size: int | None = None) -> Iterator[Item]:
        """List the entries, oldest first, from after the one with that id."""
        self._must_collaborate()
        items = self.table.items(
            Key("PK").eq(self.trip_id),
            after=self._key(after) if after else None,
            page_size=page_size,
        )
        return (_entry(item) for item in items if item["SK"] != CONFIG)

    def update(self, entry_id: str, fields: Item, if_match: str | None = None) -> Item:
        """Set an entry's fields. Those that are None are removed, and the rest are kept."""

        def updating(entry: Item, unchanged: ConditionBase) -> Action:
            if not fields.keys().isdisjoint(_TIMES):
                _check_times(entry | fields)
            return self.table.updating(self._key(entry_id), fields, unchanged)

        if fields:
            return present(self._change(entry_id, if_match, updating) | fields)
        entry = self.get(entry_id)
        must_match(if_match, entry)
        return entry

    def delete(self, entry_id: str, if_match: str | None = None) -> None:
        key = self._key(entry_id)
        self._change(entry_id, if_match, lambda _, unchanged: self.table.deleting(key, unchanged))

    def _change(
        self, entry_id: str, if_match: str | None, write: Callable[[Item, ConditionBase], Action]
    ) -> Item:
        """Gives the entry as it was just before."""

        def attempt() -> Item:
            entry = self.get(entry_id)
            must_match(if_match, entry)
            if not self._write(write(entry, Attr("SK").exists() & as_read(entry, *_FIELDS))):
                raise Unfinished("the entry kept changing")
            return entry

        return with_backoff(attempt)

    def _key(self, entry_id: str) -> Item:
        return {"PK": self.trip_id, "SK": entry_id}

    def _must_collaborate(self) -> None:
        config = self.table.get(config_key(self.trip_id)) or {}
        if self.user not in config.get("collaborators", ()):
            raise no_trip()

    def _write(self, *actions: Action) -> bool:
        """With the check in the same transaction, no entry can land after the trip's deletion."""
        allowed = Attr("collaborators").contains(self.user)
        check = self.table.checking(config_key(self.trip_id), allowed)
        return with_backoff(lambda: self.commit(check, *actions))


def _entry(item: Item) -> Item:
    return {"id": item["SK"]} | {name: item[name] for name in _FIELDS if name in item}


def _check_times(entry: Item) -> None:
    if ends_before_it_starts(*map(entry.get, _TIMES)):
        raise Invalid("must not be before startTimestamp", "endTimestamp")
