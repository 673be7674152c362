"""What a domain tells `afterwrite verify`."""

from dataclasses import dataclass

from afterwrite.core.items import Item


@dataclass(frozen=True)
class Drift:
    """One way in which derived data differs from what the source items give."""

    keys: Item
    problem: str
    repairable: bool = True  # False when the source item itself needs a person


@dataclass(frozen=True)
class Checked:
    """One page of a domain's `audit(settings, repair=...)`, which yields them as it goes."""

    items: int
    drift: list[Drift]
