"""What an import would do, worked out before anything is written."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from afterwrite.core.items import Item
from afterwrite_cli.parts.rentals.amendments import Amendment, Differences

SCREENFUL = 20


class Change(NamedTuple):
    row: int
    what: str
    item: Item  # to add, or as it is stored
    differences: Differences


@dataclass
class Changes:
    declared_new: Container[int] = ()  # rows that the user says are no corrections
    additions: list[Change] = field(default_factory=list)
    corrections: list[Change] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # any of these stops the import
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    history: list[str] = field(default_factory=list)  # tenants who will hold no property

    def add(self, row: int, what: str, item: Item) -> None:
        self.additions.append(Change(row, f"row {row}: add the {what}", item, {}))

    def correct(self, row: int, what: str, item: Item, differences: Differences) -> None:
        what = f"row {row}: correct the {what}: {Amendment(item, differences)}"
        self.corrections.append(Change(row, what, item, differences))

    def problem(self, row: int, cause: object) -> None:
        self.problems.append(f"row {row}, {cause}")

    def doubt(self, row: int, text: str) -> None:
        self.doubts.append(f"row {row}: {text}")

    def note(self, row: int, text: str) -> None:
        self.notes.append(f"row {row}: {text}")

    def added(self, kind: str) -> list[Item]:
        return [addition.item for addition in self.additions if addition.item["Type"] == kind]

    def skip_corrections(self) -> None:
        """Leave out a new property that only a corrected payment would have moved to."""
        moved_to = {c.differences.get("propertyId", (0, 0))[1] for c in self.corrections}
        unused = moved_to - {addition.item.get("propertyId") for addition in self.additions}
        self.additions = [new for new in self.additions if new.item.get("id", "") not in unused]
