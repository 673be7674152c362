"""Read groups: their heads, their facts, and the items of the app's that they patch."""

import time
from collections.abc import Iterable, Mapping
from functools import cached_property

from afterwrite.core.batching import in_parallel
from afterwrite.core.changes import version_at
from afterwrite.core.deadline import pause
from afterwrite.core.engine import rows
from afterwrite.core.engine.facts import Fact, Group
from afterwrite.core.engine.patches import Target
from afterwrite.core.engine.rows import HEAD, Head, head_key, row_key
from afterwrite.core.engine.rules import Rules
from afterwrite.core.engine.store import Overtaken, Store
from afterwrite.core.items import Item
from afterwrite.core.table import Table


class View:
    """The reading half of a run. It reads each item once, and sees the run's own writes."""

    def __init__(self, table: Table, rules: Mapping[str, Rules], *, is_dry: bool) -> None:
        self.store, self.rules, self.is_dry = Store(table, is_dry=is_dry), rules, is_dry
        self._queried: set[tuple[Group, str]] = set()

    @cached_property
    def now(self) -> str:
        """A version for what is read after this: lower than that of any later write."""
        if self.is_dry:  # nothing is kept, so what is read may simply outrank all that is filed
            return version_at(int(time.time()) + 1)
        return self.store.table.repair_version({"PK": "clock", "SK": "clock"})

    def load(
        self,
        groups: Iterable[Group],
        facts: Iterable[tuple[Group, str]] = (),
        others: Iterable[tuple[Table, Item]] = (),
    ) -> None:
        """Read these groups' heads and items, these facts and any other items, together."""
        ours, theirs = [row_key(*fact) for fact in facts], []
        for group in groups:
            ours.append(head_key(group))
            theirs += [(target.table, target.key)] if (target := self._target(group)) else []
        for table, key in others:
            ours.append(key) if table == self.store.table else theirs.append((table, key))
        self.store.load(ours, theirs)

    def load_whole(self, groups: Iterable[Group]) -> None:
        """Read all the facts of these groups, side by side."""
        self.load_ranges((group, "") for group in groups)

    def load_ranges(self, ranges: Iterable[tuple[Group, str]]) -> None:
        """Read, side by side, each group's facts whose keys start with its prefix."""
        due = [its for its in dict.fromkeys(ranges) if not {its, (its[0], "")} & self._queried]
        self.load(group for group, _ in due)
        in_parallel(lambda its: self._query(*its), due)

    def head(self, group: Group) -> Head:
        return rows.head_in(self.store.get(head_key(group)))

    def item(self, group: Group) -> Item | None:
        """The item of the app's that the group patches, as it was before this run."""
        target = self._target(group)
        return self.store.foreign(target.table, target.key) if target else None

    def fact(self, group: Group, key: str) -> Fact:
        return self._fact_in(group, key, self.store.get(row_key(group, key)))

    def facts(self, group: Group, prefix: str = "") -> list[Fact]:
        """The group's facts, or those whose keys start with `prefix`, in order of key."""
        self.load_ranges([(group, prefix)])
        return [
            self._fact_in(group, row["SK"], row)
            for row in self.store.partition(group.partition)
            if row["SK"] != HEAD and row["SK"].startswith(prefix)
        ]

    def _target(self, group: Group) -> Target | None:
        return self.rules[group.kind].target(group.id)

    def _fact_in(self, group: Group, key: str, row: Item | None) -> Fact:
        stored, head = self.store.stored(row_key(group, key)), self.store.stored(head_key(group))
        if stored and stored["revision"] > rows.head_in(head).revision:
            raise Overtaken  # the row was read after a transaction, and the head before it
        return rows.fact_in(key, row)

    def _query(self, group: Group, prefix: str) -> None:
        if head := self.store.stored(head_key(group)):
            found = self.store.query(group.partition, prefix)
            checksum = sum(row["revision"] for row in found) - head["revision"]
            # DynamoDB may show a transaction's head a moment before its rows.
            if not prefix and checksum != head.get("checksum", 0):
                pause(1)
                self.store.query(group.partition)
        self._queried.add((group, prefix))
