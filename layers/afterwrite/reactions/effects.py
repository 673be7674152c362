"""Once: an outside effect, on the record that makes its condition true.

The record queues a job, so that a slow receiver holds up no stream. The job keeps the effect's
state in a row of the facts table: `queued`, then `done` or `unknown`.

An item's first effect has the row `first`, and each later one a row named by its record's version.
So a backfill, which may take only `first`, never repeats what a record has done.
"""

import inspect
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal, get_args

from boto3.dynamodb.conditions import Attr, Key

from afterwrite.core import aws
from afterwrite.core.audit import Drift
from afterwrite.core.changes import Change, seconds_in, version_at
from afterwrite.core.deadline import overtime
from afterwrite.core.engine.rows import FLAGGED_INDEX
from afterwrite.core.errors import BadRecord, NotYet, TryAgain, error_code, explain
from afterwrite.core.items import Item, compose_key, digest, key_in
from afterwrite.core.once import UNCLAIMED, Claim, had_no_effect
from afterwrite.core.table import as_read
from afterwrite.core.telemetry import count, log_fault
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
    jobs_queue,
)
from afterwrite.reactions.rules import BadDeclaration, Rule, Spec, only, reader_for, rule_from

Occasion = Literal["write", "delete", "expiry", "delete or expiry"]

_FIRST = "first"
_FLAG = "effect"  # puts an unknown effect in the facts table's index
_CLAIM_SECONDS = 910  # longer than Lambda lets any function run
_LOOK_AGAIN_SECONDS = 120
_SCAN_SECONDS = 12  # a scan may show a write that is this much later than its version
_DONE: Item = {"status": "done", "item": None, "flagged": None, "reason": None}
_ALWAYS = Rule(frozenset(), lambda _: True)
_services: set[str] = set()  # that `client` has been asked for


def client(service: str) -> Any:
    """Give a boto3 client that never repeats a call by itself, as a plain one would."""
    _services.add(service)
    return aws.client(service, attempts=1)


def hang_up() -> None:
    """Close those clients' connections. One that died while idle would make an effect unknown."""
    for service in list(_services):
        aws.client(service, attempts=1).close()


class Once(Kind):
    """Call `do` with an item, on the record that makes `when` true of it.

        Once("welcome", of=users, do=send_welcome)
        Once("archive", of=sessions, on="expiry", do=archive)

    With no `when`, that is the record that adds the item. `do` is called at most once, and if it
    cannot be known whether that worked, the effect is listed for a person. With `at_least_once` it
    is called until it works, with a second argument: a key by which the receiver can tell a repeat.
    """

    def __init__(
        self,
        name: str,
        *,
        of: Items,
        do: Callable[..., object],
        when: Spec | None = None,
        on: Occasion = "write",
        at_least_once: bool = False,
    ) -> None:
        super().__init__(name, of=of)
        if on not in get_args(Occasion):
            raise BadDeclaration(f"`on` of {name} is one of: {', '.join(get_args(Occasion))}.")
        self.of, self.on, self.at_least_once, self._do = of, on, at_least_once, do
        self._when = _ALWAYS if when is None else rule_from(when, "when")
        self._model = reader_for(do, "do")
        if inspect.isgeneratorfunction(do):
            raise BadDeclaration(f"`do` of {name} has a yield, so calling it would do nothing.")
        self._takes_key = len(inspect.signature(do).parameters) > 1
        if at_least_once and not self._takes_key:
            raise BadDeclaration(
                f"{name} may repeat its effect, so `do` must take a second parameter, `key: str`, "
                "and pass it to the receiver."
            )
        self._reads = self._when.reads | self._model.reads | set(of.where)
        self.reads = [Use(of, self._reads)]
        self._stamps: set[str] = set()  # of the totals and copies that its condition reads

    def follow(self, feeders: Sequence[Kind]) -> None:
        super().follow(feeders)
        condition = self._when.reads | set(self.of.where)
        for feeder in feeders:
            if feeder.writes and condition & (feeder.writes.attributes or set()):
                self._stamps.add(feeder.stamp)

    def fires(self, old: Item | None, new: Item | None, *, expired: bool = False) -> bool:
        """Say whether a write that turns `old` into `new` has the effect. None is no item."""
        if self.on == "write":
            return self._holds(new) and not self._holds(old)
        occasion = "expiry" if expired else "delete"
        return new is None and occasion in self.on and self._holds(old)

    def _holds(self, item: Item | None) -> bool:
        return item is not None and self.of.picks(item) and bool(self._when.apply(item))

    # Records.

    def parse(self, change: Change) -> Iterator[Job]:
        if change.is_stand_in or not is_news(change, self.of, self._reads | self._stamps):
            return
        if self.on == "write" and self._stamps:
            # The app's PutItem wipes such a value for a moment, so it may become true many times.
            is_due = self._is_kept(change.new) and self._holds(change.new)
            if is_due and (not self._is_kept(change.old) or self._may_be_news(change.old)):
                yield self._job(change.new or {}, change.version, only_first=True)
        elif self.on == "write" and not self._is_readable(change.old):
            # Its own record could not have the effect, so this correction does, if none has.
            if self._holds(change.new):
                yield self._job(change.new or {}, change.version, only_first=True)
        elif self.fires(change.old, change.new, expired=change.is_expiry):
            yield self._job(change.new or change.old or {}, change.version, only_first=False)

    def apply(self, work: Sequence[Job]) -> None:
        jobs_queue().send(work)

    def _is_kept(self, item: Item | None) -> bool:
        return item is not None and self._stamps <= item.keys()

    def _may_be_news(self, old: Item | None) -> bool:
        return not self._is_readable(old) or not self._holds(old)

    def _is_readable(self, item: Item | None) -> bool:
        with suppress(Exception):
            if item and self._holds(item):
                self._model.apply(item)
            return True
        return False

    def _job(self, item: Item, version: str, *, only_first: bool) -> Job:
        self._model.apply(item)  # bad data is stored with its record, which says more than a job
        details = {"item": encode(only(self._model.reads, item)), "version": version}
        key = encode(self.of.key_of(item))
        return Job(reaction=self.name, key=key, details=details | {"onlyFirst": only_first})

    # Jobs.

    def _key(self, job: Job, slot: str) -> Item:
        return {"PK": compose_key("effect", self.name, job.key), "SK": slot}

    def _row_for(self, job: Job) -> Item:
        """Find or make the row of the job's effect."""
        table, version = facts_table(), job.details["version"]

        def row_at(slot: str) -> Item:
            key = self._key(job, slot)
            new = key | job.details | {"reaction": self.name, "key": job.key, "status": "queued"}
            return new if table.put(new, Attr("PK").not_exists()) else table.get(key) or new

        first = row_at(_FIRST)
        covers_it = (
            first["version"] >= version if first["onlyFirst"] else first["version"] == version
        )
        return first if covers_it or job.details["onlyFirst"] else row_at(version)

    def run_job(self, job: Job) -> None:
        """Have the job's effect, if it is still owed."""
        row = self._row_for(job)
        if row["status"] != "queued":
            return
        if "claim" in row:
            self._await_claim(row)
            return
        arguments = [self._model.apply(decode(row["item"])), effect_id(row)][: 1 + self._takes_key]
        if self.at_least_once:
            self._do_until_done(row, arguments)
        else:
            self._do_at_most_once(row, arguments)

    def _do_until_done(self, row: Item, arguments: Sequence[object]) -> None:
        try:
            self._do(*arguments)
        except OSError as error:  # as the HTTP libraries raise
            raise TryAgain(f"{self.name} met {error_code(error)}") from error
        with overtime():
            facts_table().update(key_in(row), _DONE)

    def _do_at_most_once(self, row: Item, arguments: Sequence[object]) -> None:
        claim = Claim(facts_table(), key_in(row))
        with claim.given_back_on_error():
            claim.take({"status": "queued"})
        try:
            with overtime():
                self._do(*arguments)
        except Exception as error:
            if isinstance(error, TryAgain | BadRecord) or had_no_effect(error):
                claim.settle(UNCLAIMED)
                raise
            log_fault("an effect is unknown", error, reaction=self.name)
            claim.settle(_unknown(explain(error)))
        else:
            claim.settle(_DONE)

    def _await_claim(self, row: Item) -> None:
        if time.time() - int(row["claimedAt"]) < _CLAIM_SECONDS:
            raise NotYet(_LOOK_AGAIN_SECONDS)  # to find that worker's result, or its death
        unknown = _unknown("the function stopped after claiming it")
        facts_table().update(key_in(row), unknown, as_read(row, "status", "claim"))

    # Backfill.

    def steps(self) -> list[Step]:
        label = f"firing for {self.of.variable}"
        firing = Step(label, self.of.table, self._fire, write_units=3, fires=True)
        return [firing] if self.on == "write" else []

    def _fire(self, items: Sequence[Item], check: Check) -> list[Drift]:
        """Have the effect for each item that `when` holds of, unless it has ever had it."""
        version, jobs, drift = version_at(seconds_in(check.version) + _SCAN_SECONDS), [], []
        for item in items:
            try:
                jobs += [self._job(item, version, only_first=True)] if self._holds(item) else []
            except BAD_DATA as error:
                drift.append(Drift(self.of.key_of(item), explain(error), repairable=False))
        had = facts_table().get_many(self._key(job, _FIRST) for job in jobs)
        fired = {row["key"] for row in had}
        jobs = [job for job in jobs if job.key not in fired]
        self.apply(jobs if check.repair else [])
        return drift + [Drift(decode(job.key), f"it has not had {self.name}") for job in jobs]


def effect_id(row: Item) -> str:
    """Give the key that stays the same however often this effect is tried."""
    return digest(row["PK"], row["SK"])


def unknown_effects() -> list[Item]:
    """Read the rows of the effects that may or may not have happened."""
    table = facts_table()
    listed = table.items(Key("flagged").eq(_FLAG), index=FLAGGED_INDEX)
    rows = table.get_many(map(key_in, listed))  # the index may be behind
    return sorted((row for row in rows if "flagged" in row), key=lambda row: row["version"])


def resolve(row: Item, *, again: bool) -> None:
    """Act on a person's word that an unknown effect is to be tried again, or did happen."""
    if row["status"] == "queued" and "claim" in row:
        return  # an earlier retry is under way
    unchanged = as_read(row, "status", "claim")
    if not again:
        facts_table().update(key_in(row), _DONE, unchanged)
        return
    # It stays listed until it is done, so a crash from here on loses nothing.
    if facts_table().update(key_in(row), {"status": "queued"} | UNCLAIMED, unchanged):
        details = {name: row[name] for name in ("item", "version", "onlyFirst")}
        jobs_queue().send([Job(reaction=row["reaction"], key=row["key"], details=details)])


def _unknown(reason: str) -> Item:
    count("NeedsAPerson")
    return {"status": "unknown", "reason": reason, "flagged": _FLAG}
