"""Recompute collaborators' copies from the configs, and find what outlived its trip."""

from collections.abc import Iterator, Sequence

from pydantic import ValidationError

from afterwrite.core.audit import Checked, Drift
from afterwrite.core.batching import with_backoff
from afterwrite.core.errors import explain
from afterwrite.core.items import Item, by_place, key_in, place_of
from afterwrite.core.table import Action, Table, as_read, transact
from afterwrite.trips.items import CONFIG, USER, Trip, config_key, copy_key

_PAGE = 200


def audit(table: Table, *, repair: bool) -> Iterator[Checked]:
    for page in table.pages(page_size=_PAGE):
        drift = _strays(table, [item for item in page.items if item["SK"] != CONFIG], repair)
        for item in page.items:
            if item["SK"] == CONFIG:
                drift += _check_copies(table, key_in(item), repair)
        yield Checked(len(page.items), drift)


def _check_copies(table: Table, key: Item, repair: bool) -> list[Drift]:
    """The order of the reads matters: the clock, then the config, then the copies."""
    now = table.repair_version(key) if repair else ""
    if (config := table.get(key)) is None:
        return []
    try:
        trip = Trip.of_config(config)
    except ValidationError as error:
        return [Drift(key, explain(error), repairable=False)]
    keys = {user: copy_key(user, trip.id) for user in trip.collaborators}
    stored = by_place(table.get_many(keys.values()))
    drift = []
    for user, its_key in keys.items():
        copy = stored.get(place_of(its_key), {})
        version = str(copy.get("version"))
        in_step = version.startswith(trip.version())
        if not in_step or copy != trip.copy_for(user, version):
            problem = f"a collaborator's copy of the trip is {'wrong' if copy else 'missing'}"
            drift.append(Drift(its_key, problem))
            if repair:
                due = trip.copy_for(user, max(trip.version(now), version if in_step else ""))
                _mend(table, trip.id, config, table.putting(due, as_read(copy, "version")))
    return drift


def _strays(table: Table, items: Sequence[Item], repair: bool) -> list[Drift]:
    """Configs are read after the items, so a trip that was made meanwhile is seen."""
    configs = {c["PK"]: c for c in table.get_many(config_key(_trip_of(item)) for item in items)}
    drift, orphans = [], []
    for item in items:
        key, config = key_in(item), configs.get(_trip_of(item))
        if config is None:
            drift.append(Drift(key, "its trip was deleted"))
            orphans.append(key)
        elif item["PK"].startswith(USER) and _is_stranger(key, config):
            drift.append(Drift(key, "the trip does not list this collaborator"))
            if repair:
                _mend(table, config["PK"], config, table.deleting(key))
    if repair:
        table.delete_many(orphans)
    return drift


def _trip_of(item: Item) -> str:
    return str(item.get("id") or "?") if item["PK"].startswith(USER) else str(item["PK"])


def _is_stranger(key: Item, config: Item) -> bool:
    try:
        trip = Trip.of_config(config)
    except ValidationError:
        return False  # the config itself is reported
    return all(key != copy_key(user, trip.id) for user in trip.collaborators)


def _mend(table: Table, trip_id: str, config: Item, action: Action) -> None:
    """Only while the config is as it was read. If it has changed, its record finishes the work."""
    unchanged = as_read(config, "PK", "revision", "name", "collaborators")
    with_backoff(lambda: transact(table.checking(config_key(trip_id), unchanged), action))
