"""What the app has said of a status: each edit, and what was found before the first."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import Literal

from afterwrite.core.events import BusEvent
from afterwrite.core.items import Model
from afterwrite.rentals.settings import Policy

A_DAY = 86400  # in seconds


class Edit(Model):
    """One write of the app's to a tenant or a property."""

    how: Literal[
        "insert",
        "status",  # it changed the status
        "notifyOn",  # it changed only that
        "resume",  # it changed only resumedAt
        "remove",  # it deleted an item that we had yet to stamp; the rest is what that held
        "first",  # not a write: the status when the stack first saw the item
        "kept",  # not a write: a conclusion whose reasons are no longer filed
    ]
    at: int
    is_taken: bool  # Active, or NotAvailable
    stamp: int = 0  # ours, on the item that it changed
    is_found: bool = False  # its item showed it, and no record had
    # For `first`, which is judged as of the adoption and seen later, and a `kept` that rests on it:
    seen_at: int = 0
    notify_on: date | None = None
    notify_on_problem: str | None = None

    @property
    def changes_status(self) -> bool:
        return self.how == "status"

    @property
    def mark(self) -> object:
        """The same for a found edit and for its record, if that comes after all."""
        said = self.is_taken if self.changes_status else (self.notify_on, self.notify_on_problem)
        return self.stamp, said


class Opening(Model):
    """What the stack knew of a tenant or a property when it began their group."""

    at: int
    edits: tuple[Edit, ...] = ()
    is_upgrade: bool = False  # then `edits` stands for every write until `at`
    unsent: tuple[BusEvent, ...] = ()  # that an earlier release had yet to publish


def edits_in_force(opening: Opening, recorded: Iterable[Edit], policy: Policy) -> list[Edit]:
    """The opening's edits, and those of `recorded`, which are in order, that add to them."""
    recorded = list(recorded)
    first = _first(opening, recorded, policy)
    recorded = [edit for edit in recorded if edit.how != "remove"]
    explained = {edit.mark for edit in recorded if edit.how != "resume" and not edit.is_found}
    edits = [edit for edit in recorded if not (edit.is_found and edit.mark in explained)]
    if opening.is_upgrade:
        return [*opening.edits, *(edit for edit in edits if edit.at > opening.at)]
    if first is None:
        return [edit for edit in edits if not edit.seen_at]
    edits = [edit for edit in edits if policy.is_ours(edit.at)]
    earliest = next((edit for edit in edits if edit.changes_status), None)
    if earliest and not earliest.stamp:  # the stack may have first looked after this edit
        before = {"is_taken": not earliest.is_taken, "at": min(first.at, earliest.at - 1)}
        first = first.model_copy(update=before)
    return [first, *edits]


def _first(opening: Opening, recorded: Sequence[Edit], policy: Policy) -> Edit | None:
    """The item as the stack first knew it, unless a record tells how it began."""
    # The opening's time is up to a second early.
    early = (edit for edit in recorded if edit.at <= opening.at + 1)
    change = next((edit for edit in early if edit.how in ("insert", "remove")), None)
    if change is None:
        return next(iter(opening.edits), None)
    if change.how == "insert" or policy.adopted_at is None or not policy.is_ours(change.at):
        return None
    as_of = {"at": int(policy.adopted_at.timestamp()), "seen_at": opening.at}
    return change.model_copy(update=as_of | {"how": "first"})


def is_called_active(edits: Sequence[Edit], at: int) -> bool:
    """Whether the app had a tenant Active then. With no notifyOn, we mend that within a day."""
    said = [e for e in edits if e.how != "resume" and (e.at <= at or e.how == "first")]
    status = next((edit for edit in reversed(said) if edit.how != "notifyOn"), None)
    return bool(status and status.is_taken and (said[-1].notify_on or at - status.at <= A_DAY))


def without_our_notify_on(edits: Iterable[Edit], first_item_at: int | None) -> Iterator[Edit]:
    """From a tenant's first payment or Lease on, the notifyOn that an edit shows is ours."""
    for edit in edits:
        if first_item_at is None or edit.at <= first_item_at or edit.how == "first":
            yield edit
        elif edit.how != "notifyOn":
            yield edit.model_copy(update={"notify_on": None})


def own_notify_on(edits: Sequence[Edit], first_item_at: int | None, policy: Policy) -> Edit | None:
    """The edit that gave an Active tenant the notifyOn that they had before their first payment."""
    latest, set_active_at = None, None
    for edit in edits:
        is_before = first_item_at is None or edit.at <= first_item_at
        if edit.how != "resume" and (is_before or (edit.how == "first" and not policy.adopted_at)):
            if edit.how != "notifyOn":
                set_active_at = edit.at if edit.is_taken else None
            # If the app sets the two apart, we may have mended the status in between.
            was_set_active = set_active_at is not None and edit.at - set_active_at <= A_DAY
            latest = edit if edit.is_taken or was_set_active else None
        elif edit.how == "insert":  # the item that had it was deleted
            latest = None
    return latest
