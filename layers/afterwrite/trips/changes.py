"""Read a record of the Trips stream as a change to a trip, or its deletion."""

from dataclasses import dataclass

from afterwrite.core.changes import Change
from afterwrite.core.items import Item
from afterwrite.trips.items import CONFIG, Trip


@dataclass(frozen=True)
class TripChanged:
    trip: Trip
    version: str
    added: frozenset[str]
    removed: frozenset[str]


@dataclass(frozen=True)
class TripDeleted:
    trip_id: str
    collaborators: frozenset[str]


TripChange = TripChanged | TripDeleted


def read_change(change: Change) -> TripChange | None:
    if change.keys.get("SK") != CONFIG or not isinstance(change.keys.get("PK"), str):
        return None
    change.require_images()
    before = collaborators_in(change.old)
    if change.new is None:
        return TripDeleted(change.keys["PK"], before)
    trip = Trip.of_config(change.new)
    now = frozenset(trip.collaborators)
    return TripChanged(trip, trip.version(change.version), now - before, before - now)


def collaborators_in(config: Item | None) -> frozenset[str]:
    """List a config's collaborators.

    Lenient, so that a damaged config can still be deleted with all that is its own.
    """
    listed = (config or {}).get("collaborators")
    users = listed if isinstance(listed, list | set) else ()
    return frozenset(user for user in users if isinstance(user, str))
