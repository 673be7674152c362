"""Tables in memory, with just what the engine and rentals ask of them. Nothing ever fails."""

import time
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

from afterwrite.core.changes import Change, version_at
from afterwrite.core.engine import run, store
from afterwrite.core.items import as_stored, key_in, place_of
from afterwrite.core.table import Page, Table


class MemoryTable(Table):
    """It ignores conditions, since only one writer is at work at a time."""

    def __init__(self, name):
        vars(self).update(name=name, rows={}, changes=[])

    def get(self, key):
        return self.rows.get(place_of(key))

    def get_many(self, keys):
        return [self.rows[p] for p in dict.fromkeys(map(place_of, keys)) if p in self.rows]

    def pages(self, match=None, **_):
        """`match` is a partition, perhaps with the start of a sort key."""
        parts = match.get_expression()["values"] if match else ()
        if match and match.expression_operator == "AND":
            parts = parts[0].get_expression()["values"] + parts[1].get_expression()["values"]
        partition, prefix = [*parts[1::2], "", ""][:2]
        places = (p for p in self.rows if partition in ("", p[0]) and p[1].startswith(prefix))
        yield Page([self.rows[place] for place in sorted(places)], None)

    def write(self, key, item):
        """Put the item, or with None delete it, and add the change to `changes`."""
        old, new, now = self.rows.pop(place_of(key), None), item and as_stored(item), time.time()
        self.rows.update({place_of(key): new} if new else {})
        if old != new:
            version = version_at(int(now), str(10 * len(self.changes) + 10))
            change = Change(key_in(key), old, new, version, int(now), not old, table=self.name)
            self.changes.append(change)
        return True

    def put(self, item, when=None):
        return self.write(item, item)

    def update(self, key, values, when=None):
        item = (self.get(key) or key) | values
        return self.put({name: value for name, value in item.items() if value is not None})

    def delete_many(self, keys):
        for key in keys:
            self.write(key, None)

    def putting(self, item, when=None):
        return partial(self.write, item, item)

    def deleting(self, key, when=None):
        return partial(self.write, key, None)

    def repair_version(self, any_key):
        return version_at(int(time.time()) - 1)


@contextmanager
def engine_in_memory():
    """Send the engine's batches and transactions to each table's own methods."""

    def get_across(wanted):
        return {table: table.get_many(keys) for table, keys in wanted.items()}

    def patch_items(due):
        for each in due:
            target = each.target
            target.table.update(target.key, each.differences | {target.stamp: each.head.stamp})

    with (
        patch.multiple(store, get_across=get_across, transact=lambda *all_: all(w() for w in all_)),
        patch.multiple(run, _patch=patch_items, with_backoff=lambda attempt: attempt()),
        patch("afterwrite.core.aws.IN_FLIGHT", 1),
    ):
        yield
