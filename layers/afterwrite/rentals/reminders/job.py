"""The reminder job: page through the tenants and then the properties, and visit those that are due.

All of its work is safe to repeat. `legs` keeps a scheduled run going until it is done.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any, Literal

from boto3.dynamodb.conditions import Key

from afterwrite.core.batching import chunked
from afterwrite.core.items import Item, Model, key_in
from afterwrite.core.moments import read_moment
from afterwrite.core.set_aside import set_aside
from afterwrite.core.telemetry import count
from afterwrite.rentals.items import ALL_PROPERTIES, ALL_TENANTS
from afterwrite.rentals.ledger import adoption
from afterwrite.rentals.reminders.steps import Step
from afterwrite.rentals.settings import Policy
from afterwrite.rentals.statuses import layout
from afterwrite.rentals.tables import Rentals

Phase = Literal["tenants", "properties"]

_INDEXES: dict[Phase, tuple[str, str]] = {
    "tenants": ("GSI2", ALL_TENANTS),
    "properties": ("GSI1", ALL_PROPERTIES),
}
_STEP = 100
_CLOCKS_DIFFER = timedelta(minutes=5)


class Position(Model):
    phase: Phase = "tenants"
    after: dict[str, str] | None = None


class Run(Model):
    """The job's event."""

    time: str | None = None  # from the schedule
    on: date | None = None  # act as on this date
    dry_run: bool = False
    manual: bool = False  # the caller reads the texts, and starts the next leg itself
    resume: Position = Position()
    only: dict[str, str] | None = None  # the key of one item, to redrive it
    # Once a scheduled run has needed a second leg:
    id: str | None = None
    leg: int = 0
    holder: str = ""
    started_at: int | None = None


@dataclass
class Job:
    """One invocation's share of a run, and its reply."""

    rentals: Rentals
    run: Run
    function: str
    totals: dict[str, int] = field(init=False)
    lists: dict[str, list[Any]] = field(init=False)

    def __post_init__(self) -> None:
        policy = self.rentals.policy
        self.today, is_future = _date_of(self.run, policy)
        if is_future and not policy.allow_future_runs:
            self.run = self.run.model_copy(update={"dry_run": True, "manual": True})
        self.totals = dict.fromkeys(("tenants", "properties", "reminders", "statusChanges"), 0)
        self.lists = {"texts": [], "deferred": [], "setAside": []}

    def steps(self, start: Position) -> Iterator[Position]:
        """Do the work from there, and give the position after each full step."""
        run, rentals = self.run, self.rentals
        if run.only:
            self._visit(start.phase, [run.only])
            return
        if not run.dry_run:
            adoption.file_old_items(rentals)
        for phase in list(_INDEXES)[list(_INDEXES).index(start.phase) :]:
            index, partition = _INDEXES[phase]
            after = start.after if phase == start.phase else None
            listed = rentals.tenants.items(
                Key(f"{index}PK").eq(partition), index=index, after=after
            )
            for items in chunked(listed, _STEP):
                self._visit(
                    phase, [i for i in items if layout.is_due(i, self.today, rentals.policy)]
                )
                self.totals[phase] += len(items)
                if len(items) == _STEP:  # so that a small run needs no bookmark
                    last = {name: items[-1][name] for name in ("PK", "SK", f"{index}PK")}
                    yield Position(phase=phase, after=last)
        if not run.dry_run:
            self._tidy()
            count("ReminderRuns")

    def reply(self, resume: Position | None) -> dict[str, Any]:
        about = {"on": str(self.today), "dryRun": self.run.dry_run}
        return about | self.lists | self.totals | {"resume": resume.to_item() if resume else None}

    def _visit(self, phase: Phase, items: list[Item]) -> None:
        step = Step(self.rentals, self.today, self.run.dry_run)
        step.run(items)
        found = step.found
        self.totals["reminders"] += len(found.texts)
        self.totals["statusChanges"] += found.status_changes
        if self.run.manual:
            self.lists["texts"] += [text.to_item() for text in found.texts]
            self.lists["deferred"] += [
                text.to_item() | {"cause": doubt.cause} for text, doubt in found.deferred
            ]
        for item, error in [] if self.run.dry_run else found.bad:
            keys, cause = key_in(item), json.dumps(key_in(item))
            event = {"only": keys, "resume": {"phase": phase}}
            stored = set_aside(self.function, error, cause=cause, keys=keys, event=event)
            self.lists["setAside"].append(stored)

    def _tidy(self) -> None:
        """Publish the events that a command has left, and see to texts that nothing else will."""
        if self.rentals.policy.event_bus_name:
            engine = self.rentals.engine(self.today, publishes=None)
            for groups in chunked(
                (group for group, head in engine.flagged() if head.events), _STEP
            ):
                engine.derive(lambda run: run.file((), groups))  # noqa: B023 (it runs at once)
        self.rentals.outbox.tidy()


def _date_of(run: Run, policy: Policy) -> tuple[date, bool]:
    """The date to act on, and whether it is in the future. A past one would turn statuses back."""
    today = policy.today()
    if run.on:
        return max(run.on, today), run.on > today
    with suppress(ValueError):
        scheduled = read_moment(run.time).astimezone(policy.time_zone)
        is_early = scheduled - datetime.now(policy.time_zone) > _CLOCKS_DIFFER
        return max(scheduled.date(), today), scheduled.date() > today and is_early
    return today, False
