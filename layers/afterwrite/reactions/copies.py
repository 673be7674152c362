"""Copy: an attribute of one item, on all the items that refer to it.

Each source item is a group of the engine. Its facts are its value, and a member for each item that
refers to it. A new member is patched at once. A new value goes to all the members from the queue,
a page at a time, so that it holds up no stream.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from boto3.dynamodb.conditions import Key

from afterwrite.core import statements
from afterwrite.core.audit import Drift
from afterwrite.core.bookmarks import Bookmark
from afterwrite.core.changes import Change, version_at
from afterwrite.core.engine.check import facts_among
from afterwrite.core.engine.facts import Fact, Filing, Group, Version
from afterwrite.core.engine.patches import Target, stamp_on
from afterwrite.core.engine.rows import head_in, head_key
from afterwrite.core.engine.rules import Dossier, Outcome
from afterwrite.core.engine.run import Engine, Run
from afterwrite.core.isolation import attempt_together
from afterwrite.core.items import Item, as_stored, digest, size_of
from afterwrite.core.statements import Guard, Statement
from afterwrite.reactions.feed import Feed
from afterwrite.reactions.items import Items, decode, encode
from afterwrite.reactions.kind import (
    BAD_DATA,
    Check,
    Job,
    Kind,
    Step,
    Use,
    facts_table,
    is_news,
    is_overwrite,
    jobs_queue,
    shown,
)
from afterwrite.reactions.rules import Spec, only, rule_from

MEMBERS_A_PAGE = 1000

_VALUE, _MEMBER = "value", "member"
_FLOOR = "floor"  # the fact that holds the highest stamp found on a member
# `stamp` goes on each patch, and `since` is the stamp that the value first had.
_NEW_SUMMARY = {"value": None, "stamp": 0, "since": 0, "members": 0}


class Copy(Kind):
    """Keep a value of one item in `attribute` of every item that refers to it.

        Copy("authorName", of=users, value="name", onto=posts, by="authorId")

    `value` reads an item of `of`. `by` reads an item of `onto`, and gives the key of the item that
    it refers to. Where there is no such item, or no value, `attribute` is removed.
    """

    most_versions = 1

    def __init__(
        self,
        attribute: str,
        *,
        of: Items,
        value: Spec,
        onto: Items,
        by: Spec,
        name: str | None = None,
    ) -> None:
        super().__init__(name or attribute, of=of, onto=onto)
        self.attribute, self.of, self.onto = attribute, of, onto
        self._value, self._by = rule_from(value, "value"), rule_from(by, "by")
        values, references = self._value.reads | set(of.where), self._by.reads | set(onto.where)
        self.reads = [Use(of, values), Use(onto, references)]
        self.writes, self.mends = Use(onto, frozenset([attribute])), onto
        self._values = Feed(self.name, _VALUE, of, values, self._value_fact, self._engine)
        self._members = Feed(self.name, _MEMBER, onto, references, self._member_fact, self._engine)

    # The rules, for the engine.

    def target(self, group_id: str) -> None:
        """A group has many items to patch, so this class patches them and the engine does not."""

    def decide(self, dossier: Dossier) -> Outcome:
        summary = dict(dossier.summary or _NEW_SUMMARY)
        for before, after in dossier.changed:
            if after.key == _FLOOR:
                summary["stamp"] = max(summary["stamp"], after.value + 1)
            elif after.key.startswith(_MEMBER):
                summary["members"] += (after.value is not None) - (before.value is not None)
            elif after.value != summary["value"] or not summary["since"]:
                stamp = summary["stamp"] + 1
                summary |= {"value": after.value, "stamp": stamp, "since": stamp}
        return Outcome(summary)

    def _engine(self) -> Engine:
        return Engine(facts_table(), {self.name: self})

    def _value_fact(self, item: Item) -> tuple[Item, Any]:
        return self.of.key_of(item), as_stored({"it": self._value.apply(item)})["it"]

    def _member_fact(self, item: Item) -> tuple[Item, Item] | None:
        key = self.of.key_from(self._by.apply(item))
        return None if key is None else (key, self._reference_in(item))

    def _reference_in(self, item: Item) -> Item:
        """What must still hold of the item when a patch lands. DynamoDB's NULL cannot be tested."""
        names = self._members.reads - self.onto.key_types.keys()
        return dict.fromkeys(sorted(names - item.keys())) | {
            name: value for name, value in only(names, item).items() if value is not None
        }

    # Records.

    def parse(self, change: Change) -> Iterator[Filing | Item]:
        """Give filings, and the key of a member that may need a patch."""
        has_moved = is_news(change, self.onto, self._members.reads)
        if has_moved and change.new:
            yield change.keys
        elif is_overwrite(change, self.onto, self.attribute, self.stamp):
            yield change.keys
            # It may be older than the reaction, and so not yet a member.
            yield from self._members.source.found([change.new or {}], change.version)
        yield from self._values.filings(change)
        yield from self._members.filings(change)

    def apply(self, work: Sequence[Filing | Item]) -> None:
        filings = [each for each in work if isinstance(each, Filing)]
        keys = {encode(each): each for each in work if isinstance(each, dict)}.values()
        valued = dict.fromkeys(filing.group for filing in filings if filing.key.startswith(_VALUE))

        def step(run: Run) -> tuple[list[Statement], list[Job]]:
            table, facts = self.onto.table, [(filing.group, filing.key) for filing in filings]
            run.load((group for group, _ in facts), facts, ((table, key) for key in keys))
            run.file(filings)
            items = filter(None, (run.store.foreign(table, key) for key in keys))
            patches, _ = self._mending(run, list(items))
            summaries = {group: run.head(group).summary for group in valued}
            return patches, [
                Job(reaction=self.name, key=group.id, details={"since": int(summary["since"])})
                for group, summary in summaries.items()
                if summary["members"]
            ]

        patches, jobs = self._engine().derive(step)
        if jobs:
            jobs_queue().send(jobs)
        statements.execute(patches)

    def _mending(self, run: Run, items: Sequence[Item]) -> tuple[list[Statement], list[Drift]]:
        """Give the patches that these items need, as they are now, and what was wrong with them."""
        members = [(item, self._group_of(item)) for item in items if self.onto.picks(item)]
        groups = list(dict.fromkeys(group for _, group in members if group))
        run.load(groups)
        self._learn_values(run, [g for g in groups if not self._summary(run, g)["since"]])
        run.file(filter(None, (self._floor(run, *member) for member in members)))
        patches, drift = [], []
        for item, group in members:
            on_item, summary = stamp_on(item, self.stamp), self._summary(run, group)
            kept, value = item.get(self.attribute), summary["value"]
            if group is None and self.stamp not in item:
                continue  # it refers to nothing, so what it has is the app's own
            if kept != value:
                problem = f"{self.attribute} is {shown(kept)}, and should be {shown(value)}"
                drift.append(Drift(self.onto.key_of(item), problem))
            if group is None:
                patches.append(self._withdrawing(item))
            elif kept != value or on_item < summary["since"]:
                reference = self._reference_in(item)
                patches.append(self._patching(item, reference, value, summary["stamp"]))
        return patches, drift

    def _group_of(self, item: Item) -> Group | None:
        with suppress(*BAD_DATA):
            return next((group for group, _ in self._members.values_of(item)), None)
        return None

    def _summary(self, run: Run, group: Group | None) -> Item:
        return (run.head(group).summary if group else None) or _NEW_SUMMARY

    def _learn_values(self, run: Run, groups: Sequence[Group]) -> None:
        """Read source items whose records have not come, as they may be older than the reaction."""
        if groups:
            version, keys = run.now, [decode(group.id) for group in groups]
            absent = [
                Filing(group, self._values.fact_key(key), Version(version, None, found=True), key)
                for group, key in zip(groups, keys, strict=True)
            ]
            found = self._values.source.found(self.of.table.get_many(keys), version)
            run.file([*found, *absent])  # of two found at one version, the first is kept

    def _floor(self, run: Run, item: Item, group: Group | None) -> Filing | None:
        """Raise the group's stamp past that of an item which would refuse its patch."""
        on_item, summary = stamp_on(item, self.stamp), self._summary(run, group)
        was_edited = on_item == summary["stamp"] and item.get(self.attribute) != summary["value"]
        if group and (on_item > summary["stamp"] or was_edited):
            return Filing(group, _FLOOR, Version(version_at(0, str(on_item)), on_item))
        return None

    def _patching(self, item: Item, reference: Item, value: Any, stamp: int) -> Statement:
        guards = [Guard(name, "=", its) for name, its in reference.items()]
        target = Target(self.onto.table, self.onto.key_of(item), self.stamp, guards=guards)
        patch = target.patching(item, {self.attribute: value}, int(stamp))
        return patch._replace(size=size_of(value))

    def _withdrawing(self, item: Item) -> Statement:
        """Take our copy and our stamp off an item that no longer refers to anything."""
        as_read = self._reference_in(item) | {self.stamp: item[self.stamp]}
        guards = [Guard(name, "=", its) for name, its in as_read.items()]
        removed = dict.fromkeys([self.attribute, self.stamp])
        return statements.update(self.onto.table, self.onto.key_of(item), removed, guards)

    # Jobs.

    def run_job(self, job: Job) -> None:
        """Patch every member of a group whose value is new, or the one `member` that is named."""
        if "member" in job.details:
            self.apply([decode(job.details["member"])])
            return
        group, since, table = Group(self.name, job.key), job.details["since"], facts_table()
        members = Key("PK").eq(group.partition) & Key("SK").begins_with(_MEMBER)
        bookmark = Bookmark(table, {"PK": f"copying#{digest(*group)}", "SK": str(since)})
        pages = partial(table.pages, members, page_size=MEMBERS_A_PAGE)
        for page in bookmark.pages(lambda after: pages(after=after)):
            summary = head_in(table.get(head_key(group))).summary or _NEW_SUMMARY
            if summary["since"] != since:
                return  # whatever filed the newer value carries it to every member
            facts = [fact for _, fact in facts_among(page.items)]
            # A member that refuses its patch gets a job of its own, which is stored as a failure.
            refused = attempt_together(partial(self._patch_members, summary), facts)
            jobs_queue().send(
                job.model_copy(update={"details": {"member": encode(fact.source or {})}})
                for fact, _ in refused
            )

    def _patch_members(self, summary: Item, members: Sequence[Fact]) -> None:
        """Patch without reading. A member that has moved or gone meanwhile refuses it."""
        statements.execute(
            self._patching(member.source or {}, member.value, summary["value"], summary["stamp"])
            for member in members
        )

    # Backfill and verify.

    def steps(self) -> list[Step]:
        label = f"writing to {self.onto.variable}"
        writing = Step(label, self.onto.table, self._check_members, write_units=1)
        return [*self._values.steps(), *self._members.steps(), writing]

    def _check_members(self, items: Sequence[Item], check: Check) -> list[Drift]:
        step = partial(self._mending, items=items)
        patches, drift = self._engine().derive(step, is_dry=not check.repair)
        statements.execute(patches if check.repair else ())
        return drift
