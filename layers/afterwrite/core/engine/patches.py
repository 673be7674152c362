"""Stamped patches to the app's items.

A stamp is a revision that only rises. A patch lands only on an item whose stamp is lower, so a late
or repeated one cannot undo a newer one, and a stream record shows whether we made it.
"""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

from afterwrite.core import statements
from afterwrite.core.changes import Change
from afterwrite.core.items import Item
from afterwrite.core.statements import Guard, Statement
from afterwrite.core.table import Table


def _is_equal(item: Item, attribute: str, value: object) -> bool:
    return bool(item.get(attribute) == value)


class Target(NamedTuple):
    """An item of the app's, and the attribute that holds our stamp on it."""

    table: Table
    key: Item
    stamp: str
    # Whether the item already says this. If so, it keeps its own spelling.
    says: Callable[[Item, str, object], bool] = _is_equal
    guards: Sequence[Guard] = ()  # what else must hold of the item for a patch to land

    def differences(self, item: Item, patch: Item) -> Item:
        """The part of `patch` that would change what the item says."""
        return {name: value for name, value in patch.items() if not self.says(item, name, value)}

    def patching(self, item: Item, patch: Item, stamp: int) -> Statement:
        """The write. It never creates the item."""
        values = {name: item.get(name) for name in patch} | self.differences(item, patch)
        is_garbled = not isinstance(item.get(self.stamp, Decimal()), Decimal)
        guard = Guard(self.stamp, "<", stamp)
        if is_garbled:  # DynamoDB finds no order between a number and anything else
            guard = Guard(self.stamp, "=", item[self.stamp])
        values[self.stamp] = stamp
        return statements.update(self.table, self.key, values, [guard, *self.guards])


def stamp_on(item: Item | None, attribute: str) -> int:
    """The item's stamp, or 0 if it has none."""
    stamp = (item or {}).get(attribute)
    return int(stamp) if isinstance(stamp, Decimal) else 0


def author_of(change: Change, attribute: str) -> Literal["us", "app", "stale copy"]:
    """Who made this write. A stale copy is the app putting back what it read before our patch."""
    before, after = stamp_on(change.old, attribute), stamp_on(change.new, attribute)
    if change.old is None or not after or after == before:
        return "app"
    return "us" if after > before else "stale copy"
