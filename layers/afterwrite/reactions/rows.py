"""Rows: a table that is derived from another.

A row belongs to one source item, so it can be its own fact: it holds that item's key and version,
and becomes a tombstone when the item no longer gives it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from afterwrite.core.audit import Drift
from afterwrite.core.changes import Change
from afterwrite.core.errors import explain
from afterwrite.core.items import Item, as_stored
from afterwrite.core.reaction import Rows as Given
from afterwrite.core.reaction import keyed_rows
from afterwrite.core.versions import TOMBSTONE, Row, keep_latest
from afterwrite.reactions.items import Items, encode
from afterwrite.reactions.kind import BAD_DATA, Check, Kind, Step, Use, is_news
from afterwrite.reactions.rules import rule_from

_SOURCE = "afterwriteSource"
_OUR_VERSION = re.compile(r"\d{11}-\d{40}\+?")


class Rows(Kind):
    """Keep the table `into` equal to the rows that `rule` gives for each item.

        Rows("byTag", of=posts, into=tags, rule=tag_rows)

    `rule` gives one row, several, or None. Each row has the key of `into`, and that key must be
    its source item's alone. A row that is no longer given is left with only `deleted: true`.
    """

    def __init__(
        self,
        name: str,
        *,
        of: Items,
        into: Items,
        rule: Callable[[Any], Given],
        version_attribute: str = "version",
    ) -> None:
        super().__init__(name, of=of, into=into)
        self.of, self.into, self._rule = of, into, rule_from(rule, "rule")
        self._version, self._reads = version_attribute, self._rule.reads | set(of.where)
        self.reads, self.writes = [Use(of, self._reads)], Use(into, None)

    def parse(self, change: Change) -> Iterator[Row]:
        if not is_news(change, self.of, self._reads):
            return
        before = []
        with suppress(Exception):  # an item that could not be read had no rows
            before = self._rows(change.old, change.version)
        # Of two with the same key and version, the later one is kept.
        yield from (Row(row.key, None, change.version, likely_new=False) for row in before)
        yield from self._rows(change.new, change.version, likely_new=change.is_insert)

    def apply(self, work: Sequence[Row]) -> None:
        keep_latest(self.into.table, work, attribute=self._version)

    def _rows(self, item: Item | None, version: str, *, likely_new: bool = False) -> list[Row]:
        if item is None or not self.of.picks(item):
            return []
        source = {_SOURCE: self.of.key_of(item)}
        rows = keyed_rows(self._rule.apply(item), self.into.key_types, [self._version, _SOURCE])
        return [
            Row(key, as_stored(_present(dict(values) | source)), version, likely_new)
            for key, values in rows
        ]

    def steps(self) -> list[Step]:
        return [
            Step(f"reading {self.of.variable}", self.of.table, self._check_items, write_units=1),
            Step(f"finding what left {self.of.variable}", self.into.table, self._check_rows),
        ]

    def _check_items(self, items: Sequence[Item], check: Check) -> list[Drift]:
        rows: dict[str, Row] = {}
        drift = []
        for item in items:
            try:
                rows |= {encode(row.key): row for row in self._rows(item, check.version)}
            except BAD_DATA as error:
                drift.append(Drift(self.of.key_of(item), explain(error), repairable=False))
        found = self.into.table.get_many(row.key for row in rows.values())
        stored = {encode(self.into.key_of(row)): row | {self._version: None} for row in found}
        wrong = [row for at, row in rows.items() if _present(stored.get(at, {})) != row.values]
        return drift + self._mend(wrong, "the row is missing or wrong", check)

    def _check_rows(self, rows: Sequence[Item], check: Check) -> list[Drift]:
        live = [row for row in rows if self._is_ours(row) and not TOMBSTONE.keys() & row]
        given: set[str] = set()
        for item in self.of.table.get_many(row[_SOURCE] for row in live if _SOURCE in row):
            with suppress(*BAD_DATA):
                given.update(encode(row.key) for row in self._rows(item, check.version))
        keys = (key for key in map(self.into.key_of, live) if encode(key) not in given)
        strays = [Row(key, None, check.version, likely_new=False) for key in keys]
        return self._mend(strays, "no item gives this row", check)

    def _is_ours(self, row: Item) -> bool:
        return self.into.picks(row) and bool(_OUR_VERSION.fullmatch(str(row.get(self._version))))

    def _mend(self, rows: Sequence[Row], problem: str, check: Check) -> list[Drift]:
        if check.repair:
            self.apply(rows)
        return [Drift(row.key, problem) for row in rows]


def _present(values: Item) -> Item:
    return {name: value for name, value in values.items() if value is not None}
