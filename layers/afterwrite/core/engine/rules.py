"""What a domain gives the engine: for each kind of group, a pure decision from its facts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from afterwrite.core.engine.facts import Fact, Group
from afterwrite.core.engine.patches import Target
from afterwrite.core.events import BusEvent
from afterwrite.core.items import Item


class Changed(NamedTuple):
    before: Fact
    after: Fact


@dataclass(frozen=True)
class Dossier:
    """All that the rules may know of one group.

    Rules that can add `changed` to `summary` should, as that costs the same in a group of any size.
    Otherwise, and always when `must_recount` is set, they work from `all_facts()`.
    """

    group: Group
    summary: Any  # from the last decision; None before the first
    changed: Sequence[Changed]  # since then
    must_recount: bool
    all_facts: Callable[[], Sequence[Fact]]
    last_result: Callable[[Group, str], Any]  # what this group last gave another, by key


@dataclass(frozen=True)
class Outcome:
    """A decision. Its values are any that DynamoDB can store."""

    summary: Any
    patch: Item | None = None  # for the group's item in the app's table; None removes an attribute
    # Facts for other groups, by group and key. After `all_facts()`, give every one, with None for
    # those that no longer apply. Otherwise give only those that have changed.
    results: Mapping[tuple[Group, str], Any] = field(default_factory=dict)
    events: Sequence[BusEvent] = ()  # published at least once, after the decision is stored
    flagged: bool = False  # `Run.flagged` finds such groups without a scan


class Rules(Protocol):
    """The rules of one kind of group."""

    @property
    def most_versions(self) -> int:
        """How many versions to keep of each source item. 1, unless the rules ask what was."""

    def target(self, group_id: str) -> Target | None:
        """The item of the app's that this group's outcome patches, if there is one."""

    def decide(self, dossier: Dossier) -> Outcome: ...
