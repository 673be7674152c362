"""What an import would do, worked out before anything is written."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from afterwrite.core.items import Item
from afterwrite_cli.parts.rentals.amendments import Amendment

SCREENFUL = 20


class Addition(NamedTuple):
    row: int
    what: str
    item: Item


class Correction(NamedTuple):
    row: int
    what: str
    amendment: Amendment


@dataclass
class Changes:
    declared_new: Container[int] = ()  # rows that the user says are no corrections
    additions: list[Addition] = field(default_factory=list)
    corrections: list[Correction] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # any of these stops the import
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    history: list[str] = field(default_factory=list)  # tenants who will hold no property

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
        moved_to = {c.amendment.differences.get("propertyId", (0, 0))[1] for c in self.corrections}
        unused = moved_to - {addition.item.get("propertyId") for addition in self.additions}
        self.additions = [new for new in self.additions if new.item.get("id", "") not in unused]
