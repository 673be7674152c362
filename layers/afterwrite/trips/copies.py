"""Make collaborators' copies agree with a trip's config as it is now."""

from collections.abc import Container

from afterwrite.core.batching import Unfinished, in_parallel, with_backoff
from afterwrite.core.items import Item, by_place, place_of
from afterwrite.core.table import Action, Table, as_read, transact
from afterwrite.trips.items import Trip, config_key, copy_key, is_as_read


def out_of_step(
    table: Table, trip_id: str, *, mend: bool, among: Container[str] | None = None
) -> dict[str, Item]:
    """Find, by collaborator, each wrong copy, or {} for a missing one. `mend` rewrites them.

    The order of the reads matters: the clock, then the config, then the copies.
    """
    found: dict[str, Item] = {}

    def attempt() -> None:
        now = table.repair_version(config_key(trip_id)) if mend else ""
        if (config := table.get(config_key(trip_id))) is None:
            return
        trip = Trip.of_config(config)
        wrong = _wrong_copies(table, trip, among)
        found.update(wrong)

        def rewrite(user: str) -> bool:
            stored = str(wrong[user].get("version"))
            version = max(trip.version(now), stored if stored.startswith(trip.version()) else "")
            write = table.putting(trip.copy_for(user, version), as_read(wrong[user], "version"))
            return while_unchanged(table, config, write)

        if mend and not all(in_parallel(rewrite, wrong)):
            raise Unfinished("the trip kept changing")

    with_backoff(attempt)
    return found


def while_unchanged(table: Table, config: Item, action: Action) -> bool:
    """Make a write only if the trip's config is still as it was read."""
    unchanged = table.checking(config_key(config["PK"]), is_as_read(config))
    return with_backoff(lambda: transact(unchanged, action))


def _wrong_copies(table: Table, trip: Trip, among: Container[str] | None) -> dict[str, Item]:
    users = [user for user in trip.collaborators if among is None or user in among]
    stored = by_place(table.get_many(copy_key(user, trip.id) for user in users))
    wrong = {}
    for user in users:
        copy = stored.get(place_of(copy_key(user, trip.id)), {})
        version = str(copy.get("version"))
        if not version.startswith(trip.version()) or copy != trip.copy_for(user, version):
            wrong[user] = copy
    return wrong
