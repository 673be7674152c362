"""The account of one run: its invocations, the faults that struck them, and who wrote what."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from afterwrite_prove.calls import Call
from afterwrite_prove.names import Json
from afterwrite_prove.process.sandbox import Site
from afterwrite_prove.proof.script import LATE, Upset

# A resource; the key of an item there, or None for all of it; and an attribute, or None for all.
Place = tuple[str, str | None, str | None]

_SUM = re.compile(r'(#?\w+)[\w.#"\[\]]*\s*=[^=]*?(?:[+-]|list_append)')
_ADD = re.compile(r"(#?\w+)[\w.#\[\]]*\s+(:\w+)")


class Blow(NamedTuple):
    """An upset that struck a call."""

    upset: Upset
    call: str
    service: str
    words: str
    site: Site


@dataclass(eq=False)
class Invocation:
    function: str
    event: Any
    subjects: list[str]  # each record's sequence number or message id
    is_repeat: bool
    upset: Upset | None = None  # that made Lambda send this again
    depth: int = 0  # how many invocations led to it, each started by the one before
    is_redrive: bool = False
    is_alongside: bool = False  # another invocation of its function was still running
    blows: list[Blow] = field(default_factory=list)
    read: set[str] = field(default_factory=set)  # the resources that it has read
    sdk_retried: bool = False
    response: Any = None
    error: BaseException | None = None
    site: Site | None = None  # of its error, or else of its handler
    given_up: str | None = None  # what Lambda then kept: everything, a pointer or nothing

    @property
    def is_late(self) -> bool:
        """Whether it got old records after newer ones."""
        return self.is_redrive or bool(self.upset and self.upset.kind == LATE)

    @property
    def is_from_a_stream(self) -> bool:
        return bool(self.subjects) and self.subjects[0].isdigit()


class Dropped(NamedTuple):
    """Records or messages that AWS gave up on, and did not keep whole."""

    function: str
    subjects: list[str]
    kept: str  # a pointer, or nothing


class Change(NamedTuple):
    """One attempt at a call, as the maker of whatever it changed."""

    invocation: Invocation
    site: Site
    call: Call
    is_struck: bool

    def adds_to(self, attribute: str) -> bool:
        """Whether the call adds to that attribute, as `ADD n :one` and `SET n = n + :one` do."""
        request = self.call.request
        parts = [request, *request.get("Statements", []), *request.get("TransactStatements", [])]
        parts += [each["Update"] for each in request.get("TransactItems", []) if "Update" in each]
        return any(attribute in _added_to(part) for part in parts)


def _added_to(update: Json) -> set[str]:
    text = update.get("UpdateExpression") or update.get("Statement", "")
    values = update.get("ExpressionAttributeValues", {})
    added = [name for name, value in _ADD.findall(text) if "N" in values.get(value, {})]
    names = update.get("ExpressionAttributeNames", {})
    return {names.get(name, name) for name in (*added, *_SUM.findall(text))}


class Changes:
    """Each change that a function made, by its place."""

    def __init__(self) -> None:
        self.at: defaultdict[Place, list[Change]] = defaultdict(list)
        self.functions: set[str] = set()
        self.deleted: set[Place] = set()  # items, whoever deleted them

    def note(self, change: Change, *places: Place) -> None:
        self.functions.add(change.invocation.function)
        for place in places:
            self.at[place].append(change)

    def nearest(self, place: Place) -> list[Change]:
        """Those of the attribute, or else of its item, or else of its resource."""
        wider = (place, (*place[:2], None), (place[0], None, None))
        return next((self.at[each] for each in wider if self.at.get(each)), [])

    def repeats_a_record(self, place: Place) -> bool:
        """Whether one record changed the place in two invocations, or by one call made twice."""
        changes = self.at.get(place, [])
        subjects = Counter(s for each in {c.invocation for c in changes} for s in each.subjects)
        requests = Counter(id(each.call.request) for each in changes)
        return max([*subjects.values(), *requests.values()], default=0) > 1
