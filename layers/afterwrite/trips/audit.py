"""Recompute collaborators' copies from the configs, and find what outlived its trip."""

from collections.abc import Iterator, Sequence
from functools import partial

from pydantic import ValidationError

from afterwrite.core.audit import Checked, Drift
from afterwrite.core.errors import explain
from afterwrite.core.isolation import attempt_each, attempt_together
from afterwrite.core.items import Item, key_in
from afterwrite.core.table import Table
from afterwrite.trips import copies
from afterwrite.trips.items import CONFIG, USER, Trip, config_key, copy_key

_PAGE = 200


def audit(table: Table, *, repair: bool) -> Iterator[Checked]:
    """Check every trip's copies and entries. With `repair`, mend what is wrong too.

    An item that cannot be checked or mended is named, and the rest goes on.
    """
    for page in table.pages(page_size=_PAGE):
        configs = [item for item in page.items if item["SK"] == CONFIG]
        others = [item for item in page.items if item["SK"] != CONFIG]
        strays: dict[str, Drift] = {}
        failed = list(attempt_together(partial(_find_strays, table, repair, strays), others))
        wrong, unchecked = attempt_each(partial(_check_copies, table, repair), configs)
        drift = [*strays.values(), *(one for some in wrong for one in some)]
        drift += [Drift(key_in(i), explain(e), repairable=False) for i, e in failed + unchecked]
        yield Checked(len(page.items), drift)


def _check_copies(table: Table, repair: bool, config: Item) -> list[Drift]:
    return [
        Drift(
            copy_key(user, config["PK"]),
            f"a collaborator's copy of the trip is {'wrong' if copy else 'missing'}",
        )
        for user, copy in copies.out_of_step(table, config["PK"], mend=repair).items()
    ]


def _find_strays(
    table: Table, repair: bool, found: dict[str, Drift], items: Sequence[Item]
) -> None:
    """Configs are read after the items, so a trip that was made meanwhile is seen."""
    configs = {c["PK"]: c for c in table.get_many(config_key(_trip_of(item)) for item in items)}
    orphans = []
    for item in items:
        key, config = key_in(item), configs.get(_trip_of(item))
        if config is None:
            found[str(key)] = Drift(key, "its trip was deleted")
            orphans.append(key)
        elif item["PK"].startswith(USER) and _is_stranger(key, config):
            found[str(key)] = Drift(key, "the trip does not list this collaborator")
            if repair:  # if the config has changed, its record finishes the work
                copies.while_unchanged(table, config, table.deleting(key))
    if repair:
        table.delete_many(orphans)


def _trip_of(item: Item) -> str:
    return str(item.get("id") or "?") if item["PK"].startswith(USER) else str(item["PK"])


def _is_stranger(key: Item, config: Item) -> bool:
    try:
        trip = Trip.of_config(config)
    except ValidationError:
        return False  # the config itself is reported
    return all(key != copy_key(user, trip.id) for user in trip.collaborators)
