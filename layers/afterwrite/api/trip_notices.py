"""Tell collaborators' devices to read a trip, or one of its entries, again."""

from collections.abc import Sequence
from typing import NamedTuple

from afterwrite.chat.inbox import notices
from afterwrite.chat.people.logins import Logins
from afterwrite.chat.tables import ChatTables
from afterwrite.core.batching import chunked
from afterwrite.core.changes import Change
from afterwrite.core.table import Table
from afterwrite.trips.changes import collaborators_in
from afterwrite.trips.items import CONFIG, USER, config_key, shown_in

_NOTICES_AT_ONCE = 1000


class TripUpdate(NamedTuple):
    """One user's copy of a trip has changed, or an entry has for every collaborator."""

    trip_id: str
    sub: str | None = None
    entry_id: str | None = None


def read_change(change: Change) -> TripUpdate | None:
    """Read a record of the Trips stream. None if it changes nothing that a device shows."""
    partition, sort_key = change.keys.get("PK"), change.keys.get("SK")
    if not isinstance(partition, str) or not isinstance(sort_key, str) or sort_key == CONFIG:
        return None
    if not partition.startswith(USER):
        return TripUpdate(partition, entry_id=sort_key)
    change.require_images()
    if shown_in(change.old or {}) == shown_in(change.new or {}):
        return None
    copy = change.new or change.old or {}
    if not isinstance(copy.get("user"), str) or not isinstance(copy.get("id"), str):
        raise ValueError("the copy names no user or no trip")
    return TripUpdate(copy["id"], sub=copy["user"])


def tell(tables: ChatTables, trips: Table, updates: Sequence[TripUpdate]) -> None:
    """Write the notices. The entries of a deleted trip go in silence: it has no collaborators."""
    keys = (config_key(update.trip_id) for update in updates if not update.sub)
    subs_of = {config["PK"]: sorted(collaborators_in(config)) for config in trips.get_many(keys)}
    addressed = [
        (sub, update)
        for update in dict.fromkeys(updates)
        for sub in ([update.sub] if update.sub else subs_of.get(update.trip_id, ()))
    ]
    names = Logins(tables.accounts).usernames(sub for sub, _ in addressed)
    due = (notices.trip(names[sub], u.trip_id, u.entry_id) for sub, u in addressed if sub in names)
    for some in chunked(due, _NOTICES_AT_ONCE):
        notices.write(tables, some)
