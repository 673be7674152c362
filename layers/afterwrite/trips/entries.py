"""The entries of one trip, as one user may reach them."""

from collections.abc import Iterator
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr, Key

from afterwrite.core.batching import with_backoff
from afterwrite.core.items import Item
from afterwrite.core.refusals import NotFound
from afterwrite.core.table import Action, Table, transact
from afterwrite.trips.items import CONFIG, config_key, new_id
from afterwrite.trips.trips import NO_TRIP

_NO_ENTRY = "There is no such entry."


@dataclass(frozen=True)
class Entries:
    table: Table
    user: str
    trip_id: str

    def create(self, fields: Item) -> Item:
        entry = {name: value for name, value in fields.items() if value is not None}
        entry["id"] = new_id()
        self._write(self.table.putting(entry | self._key(entry["id"])))
        return entry

    def get(self, entry_id: str) -> Item:
        self._must_collaborate()
        entry = self.table.get(self._key(entry_id))
        if entry is None:
            raise NotFound(_NO_ENTRY)
        return entry | {"id": entry_id}

    def all(self, after: str | None = None, page_size: int | None = None) -> Iterator[Item]:
        """Oldest first, from after the entry with that id."""
        self._must_collaborate()
        items = self.table.items(
            Key("PK").eq(self.trip_id),
            after={"PK": self.trip_id, "SK": after} if after else None,
            page_size=page_size,
        )
        return (item | {"id": item["SK"]} for item in items if item["SK"] != CONFIG)

    def update(self, entry_id: str, fields: Item) -> Item:
        """Fields that are None are removed, and those not named are kept."""
        if fields:
            self._write(self.table.updating(self._key(entry_id), fields, Attr("SK").exists()))
        return self.get(entry_id)

    def delete(self, entry_id: str) -> None:
        self._write(self.table.deleting(self._key(entry_id), Attr("SK").exists()))

    def _key(self, entry_id: str) -> Item:
        if entry_id == CONFIG:  # the only other item in the trip's partition
            self._must_collaborate()
            raise NotFound(_NO_ENTRY)
        return {"PK": self.trip_id, "SK": entry_id}

    def _must_collaborate(self) -> None:
        config = self.table.get(config_key(self.trip_id)) or {}
        if self.user not in config.get("collaborators", ()):
            raise NotFound(NO_TRIP)

    def _write(self, action: Action) -> None:
        """With the check in the same transaction, no entry can land after the trip's deletion."""
        allowed = Attr("collaborators").contains(self.user)
        check = self.table.checking(config_key(self.trip_id), allowed)
        if not with_backoff(lambda: transact(check, action)):
            self._must_collaborate()
            raise NotFound(_NO_ENTRY)
