"""File facts, decide each group that they reach, and write the outcomes.

    def step(run):
        run.file(filings)

    Engine(table, {"post": PostRules()}).derive(step)

A fact, the decisions that follow from it, and their results in other groups are stored in one
transaction. Patches and events follow, and any repeat of the step finishes those that are behind.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from boto3.dynamodb.conditions import Key

from afterwrite.core import events, statements
from afterwrite.core.batching import chunked, with_backoff
from afterwrite.core.changes import version_at
from afterwrite.core.engine import rows
from afterwrite.core.engine.facts import Fact, Filing, Group, Version, with_filings
from afterwrite.core.engine.patches import Target, stamp_on
from afterwrite.core.engine.rows import Head, head_key, row_key
from afterwrite.core.engine.rules import Changed, Dossier, Outcome, Rules
from afterwrite.core.engine.store import MOST_WRITES, Overtaken
from afterwrite.core.engine.view import View
from afterwrite.core.isolation import attempt_together
from afterwrite.core.items import Item, as_stored
from afterwrite.core.table import Table
from afterwrite.core.telemetry import log_fault

R = TypeVar("R")
_Waiting = dict[Group, dict[str, list[Filing]]]  # by group, and then by the key of the fact

_FACTS_AT_ONCE = 48  # so that two groups' worth fit a transaction, or one and its results
_MOST_DECISIONS = 1000  # that may follow from one, before it is taken for a cycle


@dataclass(frozen=True)
class Engine:
    """`table` holds the facts, and `rules` has the rules of each kind of group."""

    table: Table
    rules: Mapping[str, Rules]
    # The kinds whose patches and events are this caller's to write. None means all.
    patches: Collection[str] | None = None
    publishes: Collection[str] | None = None

    def derive(self, step: Callable[["Run"], R], *, is_dry: bool = False) -> R:
        """Call `step`, and then write what it decided. A dry run writes nothing.

        If another writer comes between, `step` is called again from fresh reads.
        """

        def attempt() -> R:
            run = Run(self, is_dry=is_dry)
            result = step(run)
            if not is_dry:
                run.finish()
            return result

        return with_backoff(attempt)

    def flagged(self) -> Iterator[tuple[Group, Head]]:
        """The groups whose outcome is flagged, or that have events to publish, without a scan."""
        for item in self.table.items(Key("flagged").eq(rows.FLAG), index=rows.FLAGGED_INDEX):
            yield Group(*item["group"]), rows.head_in(item)


class Behind(NamedTuple):
    """An item of the app's that lacks its group's latest patch."""

    group: Group
    target: Target
    item: Item
    head: Head

    @property
    def differences(self) -> Item:
        return self.target.differences(self.item, self.head.patch or {})


class Run(View):
    """One attempt at a step."""

    def __init__(self, engine: Engine, *, is_dry: bool) -> None:
        super().__init__(engine.table, engine.rules, is_dry=is_dry)
        self.engine = engine
        self.reached: dict[Group, None] = {}  # a set that keeps its order
        self._asked: set[Group] = set()  # by the caller, as opposed to reached through results
        self.changes: list[tuple[Group, Changed]] = []

    def file(
        self, filings: Iterable[Filing], groups: Iterable[Group] = (), *, recount: bool = False
    ) -> None:
        """File these versions, and decide their groups and any other `groups` as of now.

        With `recount`, each of those is decided from all its facts and not from its summary.
        """
        by_group: _Waiting = {group: {} for group in groups}
        for filing in filings:
            by_group.setdefault(filing.group, {}).setdefault(filing.key, []).append(filing)
        self.load(by_group, ((group, key) for group, keys in by_group.items() for key in keys))
        self._asked.update(by_group)
        self._reach(by_group)
        for group, by_key in by_group.items():
            for keys in list(chunked(by_key, _FACTS_AT_ONCE)) or [[]]:
                self._settle(group, {key: by_key[key] for key in keys}, recount=recount)
        while unfinished := [group for group in self.reached if self.head(group).unfinished]:
            self._settle(unfinished[0], {}, recount=True)

    def behind(self) -> list[Behind]:
        """The items, of all the groups that this run has reached, that still need their patch."""
        return [each for group in self.reached if (each := self._behind(group))]

    def finish(self) -> None:
        """Commit, patch the app's items, and publish. `derive` calls it."""
        self.store.commit()
        patches, publishes = self.engine.patches, self.engine.publishes
        due = [each for each in self.behind() if patches is None or each.group.kind in patches]
        for each, error in list(attempt_together(_patch, due)):
            # One that can never take its patch, being full, must not fail its neighbours' records.
            if each.group in self._asked:
                raise error
            log_fault("an item cannot be patched; run afterwrite verify", error)
        ours = (group for group in self.reached if publishes is None or group.kind in publishes)
        heads = {group: head for group in ours if (head := self.head(group)).events}
        events.publish(events.BusEvent(*each) for head in heads.values() for each in head.events)
        for group, head in heads.items():
            self._put_head(group, head._replace(events=(), revision=head.revision + 1))
            self.store.stage()
        self.store.commit()

    def _reach(self, groups: Iterable[Group]) -> None:
        """Take on these groups, and those that their earlier decisions changed."""
        new = [group for group in groups if group not in self.reached]
        told = [(Group(*each[:2]), each[2]) for group in new for each in self.head(group).told]
        self.load(group for group, _ in told)
        if any(0 < self.head(group).revision < revision for group, revision in told):
            raise Overtaken  # the read came in the middle of that transaction
        self.reached |= dict.fromkeys([*new, *(group for group, _ in told)])

    def _settle(self, origin: Group, filings: dict[str, list[Filing]], *, recount: bool) -> None:
        """Decide one group, and then each that its results change, as one draft."""
        waiting = {origin: filings}
        decided: dict[Group, None] = {}
        for _ in range(_MOST_DECISIONS):
            if not waiting:
                break
            group = next(iter(waiting))
            results = self._decide(group, waiting, recount and not decided)
            decided[group] = None
            writes = len(self.store.draft) + sum(1 + len(keys) for keys in waiting.values())
            room = max(0, (MOST_WRITES - writes) // 2)
            if len(results) > room:
                self._put_head(group, self.head(group)._replace(unfinished=True))
            self.load(result.group for result in results[:room])
            for result in results[:room]:
                waiting.setdefault(result.group, {}).setdefault(result.key, []).append(result)
        else:
            raise RecursionError(f"the results of a {origin.kind} keep changing each other")
        self.reached |= decided
        if self.store.draft or recount:
            self._note_told(origin, decided)
        self.store.stage()

    def _decide(self, group: Group, waiting: _Waiting, recount: bool) -> list[Filing]:
        """File what waits for the group, decide it, and give the results that are to be filed."""
        before, filings = self.head(group), waiting.pop(group)
        head, changed = self._file(group, before._replace(revision=before.revision + 1), filings)
        was_read_whole = False

        def all_facts() -> list[Fact]:
            nonlocal was_read_whole
            was_read_whole = True
            return self.facts(group)

        def last_result(of: Group, key: str) -> Any:
            return self.fact(of, key).value

        must_recount = recount or before.unfinished or before.summary is None
        dossier = Dossier(group, before.summary, changed, must_recount, all_facts, last_result)
        outcome = self.rules[group.kind].decide(dossier)
        results = self._results(group, outcome, waiting, only_changed=was_read_whole)
        head = self._stamped(group, _with_outcome(head, outcome))
        if not head.checksum and (not before.revision or changed) and outcome.patch is None:
            if before.revision:  # its last fact was erased
                self.store.put(head_key(group), None)
        elif changed or results or head._replace(revision=before.revision) != before:
            self._put_head(group, head)
        return results

    def _file(
        self, group: Group, head: Head, filings: Mapping[str, Sequence[Filing]]
    ) -> tuple[Head, list[Changed]]:
        changed, checksum = [], head.checksum
        for key, its in filings.items():
            before = self.fact(group, key)
            # Only a source item has a past. Anything else, such as a result, is simply replaced.
            most = self.rules[group.kind].most_versions if its[0].source else 1
            after = with_filings(before, map(_normalised, its), most)
            if after != before:
                row = rows.row_item(group, after, head.revision) if after.versions else None
                replaced = self.store.get(row_key(group, key))
                checksum += (head.revision if row else 0) - int((replaced or {}).get("revision", 0))
                self.store.put(row_key(group, key), row)
                changed.append(Changed(before, after))
        self.changes += [(group, each) for each in changed]
        return head._replace(checksum=checksum), changed

    def _results(
        self, giver: Group, outcome: Outcome, waiting: _Waiting, *, only_changed: bool
    ) -> list[Filing]:
        self.load((), outcome.results)
        filings, unchanged = [], []
        for (group, key), given in outcome.results.items():
            value, stored = (
                _as_stored(given),
                rows.fact_in(key, self.store.get(row_key(group, key))),
            )
            if only_changed and value == stored.value and key not in waiting.get(group, ()):
                unchanged.append(row_key(group, key))
            else:  # only one group gives this fact, so its versions can simply be numbered
                number = stored.versions[-1].at + 1 if stored.versions else 0
                filings.append(Filing(group, key, Version(version_at(number), value)))
        # No condition guards a row that is not written, so it must not have been read too early.
        if self.store.stored(head_key(giver)):
            self.store.confirm(unchanged, after=head_key(giver))
        return filings

    def _stamped(self, group: Group, head: Head) -> Head:
        """Raise the stamp if the patch is new, or if the item could not take it at the old one."""
        target, item = self._target(group), self.item(group)
        if target is None or head.patch is None:
            return head
        on_item = stamp_on(item, target.stamp)
        # Only a caller who names the group has had the chance to file an edit before we mend it.
        is_current = on_item == head.stamp and group in self._asked
        was_edited = is_current and item and target.differences(item, head.patch)
        if head.patch == self.head(group).patch and on_item <= head.stamp and not was_edited:
            return head
        return head._replace(stamp=max(head.stamp, on_item) + 1)

    def _note_told(self, origin: Group, decided: Iterable[Group]) -> None:
        head = self.head(origin)
        others = dict.fromkeys([*(Group(*each[:2]) for each in head.told), *decided])
        owing = (group for group in others if group != origin and self._owes_a_write(group))
        told = tuple([*group, self.head(group).revision] for group in owing)
        if head.revision and told != head.told:
            self._put_head(origin, head._replace(told=told, revision=head.revision + 1))

    def _owes_a_write(self, group: Group) -> bool:
        head = self.head(group)
        awaits_its_first_patch = head.revision and head.patch is None and self.item(group)
        return bool(head.events or head.unfinished or awaits_its_first_patch or self._behind(group))

    def _behind(self, group: Group) -> Behind | None:
        target, head = self._target(group), self.head(group)
        if target is None or head.patch is None or (item := self.item(group)) is None:
            return None
        is_behind = stamp_on(item, target.stamp) < head.stamp
        return Behind(group, target, item, head) if is_behind else None

    def _put_head(self, group: Group, head: Head) -> None:
        self.store.put(head_key(group), rows.head_item(group, head))


def _patch(due: Sequence[Behind]) -> None:
    statements.execute(
        its.target.patching(its.item, its.head.patch or {}, its.head.stamp) for its in due
    )


def _with_outcome(head: Head, outcome: Outcome) -> Head:
    return head._replace(
        summary=_as_stored(outcome.summary),
        patch=_as_stored(outcome.patch),
        events=(*head.events, *(_as_stored(list(event)) for event in outcome.events)),
        unfinished=False,
        flagged=outcome.flagged,
    )


def _normalised(filing: Filing) -> Filing:
    version = filing.version
    return filing._replace(version=version and version._replace(value=_as_stored(version.value)))


def _as_stored(value: Any) -> Any:
    """So that it compares equal with what a read gives back."""
    return value if value is None or type(value) is str else as_stored({"it": value})["it"]
