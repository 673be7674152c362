"""Compare the facts with the app's table. Backfill, verify and repair all file what this finds."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from afterwrite.core.engine import rows
from afterwrite.core.engine.facts import Fact, Filing, Group, Version
from afterwrite.core.engine.view import View
from afterwrite.core.items import Item
from afterwrite.core.table import Table

Values = Mapping[tuple[Group, str], Any]  # by group and the fact's key


@dataclass(frozen=True)
class Source:
    """A table of the app's, and what each of its items should be filed as."""

    table: Table
    key_names: Sequence[str]
    values_of: Callable[[Item], Values]

    def key_of(self, item: Item) -> Item:
        return {name: item[name] for name in self.key_names}

    def found(self, items: Iterable[Item], version: str) -> list[Filing]:
        """Filings for these items. `version` must have been taken before they were read."""
        return [
            Filing(group, key, Version(version, value, found=True), self.key_of(item))
            for item in items
            for (group, key), value in self.values_of(item).items()
        ]

    def gone(
        self, facts: Iterable[tuple[Group, Fact]], items: Iterable[Item], version: str
    ) -> list[Filing]:
        """Tombstones for those facts that none of `items`, their sources, gives any more."""
        given = {place for item in items for place in self.values_of(item)}
        return [
            Filing(group, fact.key, Version(version, None, found=True), fact.source)
            for group, fact in facts
            if fact.source and fact.value is not None and (group, fact.key) not in given
        ]

    def recheck(self, run: View, facts: Sequence[tuple[Group, Fact]]) -> list[Filing]:
        """Read these facts' source items, and give the filings that bring the facts up to date."""
        version = run.now
        items = self.table.get_many(fact.source for _, fact in facts if fact.source)
        return self.found(items, version) + self.gone(facts, items, version)


def version_for_a_scan(table: Table, *, is_dry: bool) -> str:
    """For the items of a scan that starts now: above every earlier write, and below every later."""
    if not is_dry:
        time.sleep(2)  # a version has whole seconds, and the clock's is taken a second early
    return View(table, {}, is_dry=is_dry).now


def facts_among(items: Iterable[Item]) -> Iterator[tuple[Group, Fact]]:
    """The live facts of source items, in a scan of the engine's table."""
    for item in items:
        if item["SK"] != rows.HEAD and (group := rows.group_of(item)):
            fact = rows.fact_in(item["SK"], item)
            if fact.value is not None:
                yield group, fact


def groups_among(items: Iterable[Item]) -> list[Group]:
    """The groups whose heads are in a scan of the engine's table."""
    return [Group(*item["group"]) for item in items if item["SK"] == rows.HEAD]
