"""What the four kinds of reaction have in common, and what the handler asks of each."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from boto3.dynamodb.conditions import ConditionBase

from afterwrite.core.audit import Drift
from afterwrite.core.changes import Change
from afterwrite.core.engine.patches import author_of
from afterwrite.core.errors import BadRecord
from afterwrite.core.items import Item, Model
from afterwrite.core.queue import Queue
from afterwrite.core.table import Table
from afterwrite.reactions.items import Items, variable_value
from afterwrite.reactions.rules import BadDeclaration, only

FACTS_VARIABLE = "AFTERWRITE_FACTS_TABLE"
JOBS_VARIABLE = "AFTERWRITE_JOBS_QUEUE"
BAD_DATA = (ValueError, BadRecord)  # what a rule raises for an item that it cannot read


def facts_table() -> Table:
    """Give the table in which this function's reactions keep their bookkeeping."""
    return Table(variable_value(FACTS_VARIABLE))


def jobs_queue() -> Queue:
    """Give the queue for work that must not hold up a stream."""
    return Queue(variable_value(JOBS_VARIABLE))


class Job(Model):
    """What that queue carries."""

    reaction: str
    key: str  # of the item that it is about, encoded
    details: dict[str, Any]


class Use(NamedTuple):
    """Attributes of some items, that a reaction reads or writes. None stands for all."""

    items: Items
    attributes: frozenset[str] | None

    def overlaps(self, other: "Use") -> bool:
        ours, theirs = self.attributes, other.attributes
        has_common = ours is None or theirs is None or bool(ours & theirs)
        return has_common and self.items.may_share_items_with(other.items)


class Check(NamedTuple):
    """How a page of a scan is to be checked."""

    version: str  # taken before the page was read, so it is lower than that of any later write
    repair: bool


class Step(NamedTuple):
    """One scan of a backfill or of `verify`. With no `table`, `check` is called just once."""

    label: str
    table: Table | None
    check: Callable[[Sequence[Item], Check], list[Drift]]
    where: ConditionBase | None = None
    write_units: int = 0  # for each small item, on a first backfill
    fires: bool = False  # it has outside effects, so it runs only when asked for


class Kind(ABC):
    """One reaction."""

    reads: Sequence[Use]
    writes: Use | None = None
    upstream: Sequence["Kind"] = ()  # the reactions whose results reach it, directly or not
    mends: Items | None = None  # it needs their stream too, to see the app overwrite a patch

    def __init__(self, name: str, **tables: object) -> None:
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][\w-]{0,63}", name, re.ASCII):
            raise BadDeclaration(
                f"{name!r} cannot name a reaction. Give a name of up to 64 letters, digits, _ or -."
            )
        for argument, items in tables.items():
            if not isinstance(items, Items):
                raise BadDeclaration(f'`{argument}` of {name} must be an Items("VARIABLE", key=).')
        self.name = name
        self.stamp = f"afterwrite{name[0].upper()}{name[1:]}"

    @abstractmethod
    def parse(self, change: Change) -> Iterator[Any]:
        """Give a record's pieces of work. Those given before bad data is met are still applied."""

    @abstractmethod
    def apply(self, work: Sequence[Any]) -> None:
        """Carry out those pieces. It is safe to repeat, in any order."""

    @abstractmethod
    def steps(self) -> list[Step]:
        """List the scans that compare all that it keeps with the source items, in order."""

    def follow(self, feeders: Sequence["Kind"]) -> None:
        """Learn which reactions write what this one reads. Each has learnt its own already."""
        self.upstream = [one for feeder in feeders for one in (*feeder.upstream, feeder)]

    def run_job(self, job: Job) -> None:
        raise BadRecord(f"{self.name} is no longer of the kind that made this job")


def is_news(change: Change, items: Items, reads: frozenset[str]) -> bool:
    """Say whether the record is of these items, and changes what a rule reads of them."""
    if change.table != items.table.name:
        return False
    old, new = (only(reads, i) if i and items.picks(i) else None for i in (change.old, change.new))
    return old != new or change.is_stand_in


def is_overwrite(change: Change, items: Items, attribute: str, stamp: str) -> bool:
    """Say whether the app has written one of these items so that it may lack our patch."""
    if change.table != items.table.name or change.new is None or not items.picks(change.new):
        return False
    if change.old is None or not items.picks(change.old):
        return True
    old, new = change.old, change.new
    changed = {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)}
    is_ours = changed <= {attribute, stamp} and author_of(change, stamp) == "us"
    return bool(changed & {attribute, stamp}) and not is_ours


def shown(value: object) -> str:
    """Put a key or a value into a sentence."""
    if isinstance(value, dict):
        return " ".join(map(str, value.values()))
    return "absent" if value is None else str(value)[:80]
