"""Turn a table's items into the engine's facts, from its stream or from a scan."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from boto3.dynamodb.conditions import Attr

from afterwrite.core.audit import Drift
from afterwrite.core.changes import Change
from afterwrite.core.engine.check import Source, Values, facts_among
from afterwrite.core.engine.facts import Filing, Group, Version
from afterwrite.core.engine.run import Engine, Run
from afterwrite.core.errors import explain
from afterwrite.core.items import Item, compose_key, digest
from afterwrite.reactions.items import Items, decode, encode
from afterwrite.reactions.kind import BAD_DATA, Check, Step, facts_table, is_news, shown


@dataclass(frozen=True)
class Feed:
    """Each of `items` gives one reaction a fact, or none."""

    reaction: str
    role: str  # starts the keys of these facts, as a reaction may have two feeds
    items: Items
    reads: frozenset[str]
    fact_of: Callable[[Item], tuple[Item, Any] | None]  # the key of its group, and its value
    engine: Callable[[], Engine]

    @property
    def source(self) -> Source:
        """The table as the engine checks it. An item that is bad data gives no fact."""

        def values_of(item: Item) -> Values:
            with suppress(*BAD_DATA):
                return self.values_of(item)
            return {}

        return Source(self.items.table, list(self.items.key_types), values_of)

    def group(self, key: Item) -> Group:
        return Group(self.reaction, encode(key))

    def fact_key(self, item: Item) -> str:
        return f"{self.role}#{digest(encode(self.items.key_of(item)))}"

    def values_of(self, item: Item | None) -> Values:
        fact = self.fact_of(item) if item and self.items.picks(item) else None
        return {(self.group(fact[0]), self.fact_key(item)): fact[1]} if item and fact else {}

    def filings(self, change: Change) -> Iterator[Filing]:
        """Give a tombstone for what the item gave before this record, then what it gives now."""
        if not is_news(change, self.items, self.reads):
            return
        before: Values = {}
        with suppress(Exception):  # an item that could not be read gave nothing
            before = self.values_of(change.old)
        for place in before:
            yield Filing(*place, Version(change.version, None), change.keys)
        for place, value in self.values_of(change.new).items():
            yield Filing(*place, Version(change.version, value), change.keys)

    def steps(self) -> list[Step]:
        """File each item, and then drop each fact that its item no longer gives."""
        table, partitions = self.items.table, compose_key("group", self.reaction, "")
        ours = Attr("PK").begins_with(partitions) & Attr("SK").begins_with(f"{self.role}#")
        return [
            Step(f"reading {self.items.variable}", table, self._check_items, write_units=4),
            Step(f"finding what left {self.items.variable}", facts_table(), self._check_gone, ours),
        ]

    def _check_items(self, items: Sequence[Item], check: Check) -> list[Drift]:
        unreadable = []
        for item in items:
            try:
                self.values_of(item)
            except BAD_DATA as error:
                unreadable.append(Drift(self.items.key_of(item), explain(error), repairable=False))
        return unreadable + self._file(self.source.found(items, check.version), check)

    def _check_gone(self, rows: Sequence[Item], check: Check) -> list[Drift]:
        facts = list(facts_among(rows))
        items = self.items.table.get_many(fact.source for _, fact in facts if fact.source)
        return self._file(self.source.gone(facts, items, check.version), check)

    def _file(self, filings: Sequence[Filing], check: Check) -> list[Drift]:
        def step(run: Run) -> list[Drift]:
            run.file(filings)
            return [
                Drift(after.source or {}, _problem(group, before.value, after.value))
                for group, (before, after) in run.changes
                if before.value != after.value
            ]

        return self.engine().derive(step, is_dry=not check.repair) if filings else []


def _problem(group: Group, filed: Any, found: Any) -> str:
    result = f"{group.kind} of {shown(decode(group.id))}"
    if filed is None:
        return f"this item is missing from {result}"
    if found is None:
        return f"this item is still in {result}, though it was deleted or changed"
    return f"this item has changed since it went into {result}"
