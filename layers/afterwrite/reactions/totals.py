"""Total: a count or a sum over many items.

Each target item is a group of the engine, and each counted item one of its facts. The group's
summary is the total, so one more item costs the same however many there are.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal, localcontext
from typing import Any

from boto3.dynamodb.conditions import Attr

from afterwrite.core import statements
from afterwrite.core.audit import Drift
from afterwrite.core.batching import Unfinished, chunked, packed, with_backoff
from afterwrite.core.changes import Change
from afterwrite.core.engine.check import groups_among
from afterwrite.core.engine.facts import Fact, Filing, Group
from afterwrite.core.engine.patches import Target
from afterwrite.core.engine.rows import HEAD
from afterwrite.core.engine.rules import Changed, Dossier, Outcome
from afterwrite.core.engine.run import Engine, Run
from afterwrite.core.errors import BadRecord
from afterwrite.core.isolation import attempt_together
from afterwrite.core.items import Item, compose_key, digest, size_of
from afterwrite.core.telemetry import count, logger
from afterwrite.reactions.feed import Feed
from afterwrite.reactions.items import EXACT, Items, decode, encode
from afterwrite.reactions.kind import Check, Kind, Step, Use, facts_table, is_overwrite, shown
from afterwrite.reactions.rules import Rule, Spec, rule_from

SMALL_TABLE = 10_000  # items. A total counts such a table by itself, and needs no backfill.

_SMALL_TABLE_BYTES = 4_000_000
# A check adds up a group's facts afresh, unless they are so many that memory would grow with them.
_MOST_RECOUNTED = 1000
_RECOUNTS_AT_ONCE = 50
_NEW_SUMMARY: Item = {"total": Decimal(), "facts": 0}
_ONE = Rule(frozenset(), lambda _: 1)


class Total(Kind):
    """Keep a count of items, or a sum over them, in `attribute` of the item that they refer to.

        Total("likes", of=likes, onto=posts, by="postId")
        Total("spent", of=orders, onto=customers, by="customerId", add="price")

    `by` gives the key of that item, and `add` the number to add, which is otherwise 1. An item for
    which either gives None is left out. With `create`, an item that is missing from `onto` is made.
    """

    most_versions = 1

    def __init__(
        self,
        attribute: str,
        *,
        of: Items,
        onto: Items,
        by: Spec,
        add: Spec | None = None,
        create: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(name or attribute, of=of, onto=onto)
        self.attribute, self.of, self.onto, self.create = attribute, of, onto, create
        self._by = rule_from(by, "by")
        self._add = _ONE if add is None else rule_from(add, "add")
        reads = self._by.reads | self._add.reads | frozenset(of.where)
        self.reads, self.writes = [Use(of, reads)], Use(onto, frozenset([attribute]))
        self.mends = None if create else onto
        self._feed = Feed(self.name, "item", of, reads, self._fact_of, self._filing_engine)
        self._is_known_complete = False

    def of_items(self, items: Iterable[Item]) -> dict[Any, Decimal]:
        """Work out the totals for these items, by the key that each is kept on. For unit tests."""
        totals: dict[Any, Decimal] = defaultdict(Decimal)
        for key, amount in filter(None, map(self._fact_of, filter(self.of.picks, items))):
            values = tuple(key.values())
            totals[values if values[1:] else values[0]] += amount
        return dict(totals)

    # The rules, for the engine.

    def target(self, group_id: str) -> Target:
        return Target(self.onto.table, decode(group_id), self.stamp)

    def decide(self, dossier: Dossier) -> Outcome:
        summary, changed = dossier.summary or _NEW_SUMMARY, dossier.changed
        if dossier.must_recount and summary["facts"] <= _MOST_RECOUNTED:
            summary = _NEW_SUMMARY
            changed = [Changed(Fact(fact.key), fact) for fact in dossier.all_facts()]
        with localcontext(EXACT):
            total = summary["total"] + sum(
                (new.value or 0) - (old.value or 0) for old, new in changed
            )
        facts = summary["facts"] + sum(not old.versions for old, _ in changed)
        return Outcome({"total": total, "facts": facts}, {self.attribute: total})

    def _fact_of(self, item: Item) -> tuple[Item, Decimal] | None:
        key, amount = self.onto.key_from(self._by.apply(item)), self._add.apply(item)
        if key is None or amount is None:
            return None
        amount = int(amount) if isinstance(amount, bool) else amount
        if not isinstance(amount, int | float | Decimal) or not Decimal(amount).is_finite():
            raise BadRecord(f"what it adds is a {type(amount).__name__}, and not a finite number")
        return key, Decimal(str(amount))

    # Records.

    def parse(self, change: Change) -> Iterator[Filing | Group]:
        if is_overwrite(change, self.onto, self.attribute, self.stamp):
            yield self._feed.group(self.onto.key_of(change.keys))
        yield from self._feed.filings(change)

    def apply(self, work: Sequence[Filing | Group]) -> None:
        filings = [each for each in work if isinstance(each, Filing)]
        groups = [each.group if isinstance(each, Filing) else each for each in work]
        if not self._start():
            self._filing_engine().derive(lambda run: run.file(filings, groups))
            # A backfill may have ended meanwhile, and passed these groups before they were filed.
            if not self._start():
                count("NeedsAPerson")
                logger.warning("waiting for afterwrite backfill", extra={"reaction": self.name})
                return
        self._write(filings, groups)

    def _filing_engine(self) -> Engine:
        """An engine that only files, since a count that may be partial is never written."""
        return Engine(facts_table(), {self.name: self}, patches=())

    def _write(
        self, filings: Sequence[Filing], groups: Sequence[Group], check: Check | None = None
    ) -> list[Drift]:
        """File, and bring the groups' items up to date. Gives what was wrong with those."""
        engine = Engine(facts_table(), {self.name: self})
        is_dry = check is not None and not check.repair

        def step(run: Run) -> tuple[list[Drift], list[Item]]:
            run.file(filings, groups, recount=check is not None)
            drift, missing = [], []
            for group in run.reached:
                key, item, head = decode(group.id), run.item(group), run.head(group)
                total = head.summary["total"]
                if item is None and self.create:
                    missing.append(key | {self.attribute: total, self.stamp: head.stamp})
                kept = (item or {}).get(self.attribute)
                if (item or self.create) and (0 if kept is None else kept) != total:
                    counted = f"what is counted comes to {total:f}"
                    drift.append(Drift(key, f"{self.attribute} is {shown(kept)}, and {counted}"))
            return drift, missing

        def attempt() -> list[Drift]:
            drift, missing = engine.derive(step, is_dry=is_dry)
            inserts = (statements.insert(self.onto.table, row) for row in missing)
            if not is_dry and not all(statements.execute(inserts)):
                raise Unfinished("another writer made the total's row first")
            return drift

        return with_backoff(attempt) if self.create else attempt()

    # Whether every item has been counted.

    def is_waiting(self) -> bool:
        """Say whether items remain that only a backfill will count."""
        if (state := facts_table().get(self._state_key)) is None:
            return next(self.of.table.items(page_size=1), None) is not None
        return state.get("counted") != self._declaration

    @property
    def _state_key(self) -> Item:
        return {"PK": "total", "SK": self.name}

    @property
    def _declaration(self) -> str:
        """Changes with the table, or with the attributes that are read. The count is then stale."""
        reads = (repr(sorted(rule.reads)) for rule in (self._by, self._add))
        return digest(self.of.table.name, encode(self.of.where), *reads)

    def _start(self) -> bool:
        """Say whether the count is complete. The first call ever counts a small table."""
        if not self._is_known_complete:
            is_fed = all(one._start() for one in self.upstream if isinstance(one, Total))
            state = facts_table().get(self._state_key) or self._count_if_small(is_fed)
            self._is_known_complete = is_fed and state.get("counted") == self._declaration
        return self._is_known_complete

    def _count_if_small(self, is_fed: bool) -> Item:
        engine = self._filing_engine()
        version = Run(engine, is_dry=False).now
        scan = self.of.table.items(page_size=SMALL_TABLE + 1)
        parts = packed(scan, SMALL_TABLE, size_of, _SMALL_TABLE_BYTES)
        items = next(parts, [])
        if not is_fed or next(parts, None):
            facts_table().put(self._state_key, Attr("PK").not_exists())
            return self._state_key
        filings = []
        for item in items:
            with suppress(Exception):  # its record, or `verify`, names an item that cannot be read
                filings += self._feed.source.found([item], version)
        groups = list(dict.fromkeys(filing.group for filing in filings))
        for some in chunked(filings, 500):
            list(attempt_together(lambda its: engine.derive(lambda run: run.file(its)), some))
        for its_groups in chunked(groups, 500):
            list(attempt_together(lambda its: self._write([], its), its_groups))
        return self._note_complete()

    def _note_complete(self) -> Item:
        facts_table().put(state := self._state_key | {"counted": self._declaration})
        return state

    # Backfill and verify.

    def steps(self) -> list[Step]:
        label = f"writing to {self.onto.variable}"
        steps = [
            *self._feed.steps(),
            Step("ending its wait", None, self._check_wait),
            Step(label, self.onto.table, self._check_targets, write_units=3),
        ]
        if self.create:
            ours = Attr("PK").begins_with(compose_key("group", self.name, ""))
            heads = ours & Attr("SK").eq(HEAD)
            steps.append(Step("making rows", facts_table(), self._check_missing, heads))
        return steps

    def _check_wait(self, _: Sequence[Item], check: Check) -> list[Drift]:
        was_waiting = self.is_waiting()
        if check.repair:
            self._note_complete()
        return [Drift({"reaction": self.name}, "it waits for its backfill")] if was_waiting else []

    def _check_targets(self, items: Sequence[Item], check: Check) -> list[Drift]:
        groups = [self._feed.group(self.onto.key_of(i)) for i in items if self.onto.picks(i)]
        parts = chunked(groups, _RECOUNTS_AT_ONCE)
        return [drift for part in parts for drift in self._write([], part, check)]

    def _check_missing(self, heads: Sequence[Item], check: Check) -> list[Drift]:
        groups = groups_among(heads)
        rows = self.onto.table.get_many(decode(group.id) for group in groups)
        present = {self._feed.group(self.onto.key_of(row)) for row in rows}
        return self._write([], [g for g in groups if g not in present], check)
