"""Offer the Charge for a part period, when a tenant moves in or out between two due dates."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from typing import Annotated

import typer

from afterwrite.core.items import Item, digest, key_in
from afterwrite.rentals import items
from afterwrite.rentals.amounts import show_amount
from afterwrite.rentals.items import Charge, Lease
from afterwrite.rentals.overview import TenancyView
from afterwrite_cli.output import counted, warn
from afterwrite_cli.parts.rentals.figures import A_DAY, due_dates_around, rent_between
from afterwrite_cli.parts.rentals.office import Office, can_ask, key_of, leases_of

PartPeriod = Annotated[
    bool | None,
    typer.Option("--part-period/--no-part-period", help="Charge part of a period by the day."),
]


def first_part(lease: Lease) -> Item | None:
    """Give the Charge for the days from a lease's start to its first due date."""
    if not (lease.starts_on and lease.first_due_on):
        return None
    due, last = lease.first_due_on, min(lease.first_due_on - A_DAY, lease.ends_on or date.max)
    amount = rent_between(lease.starts_on, due, lease) - rent_between(last + A_DAY, due, lease)
    note = f"Rent from {lease.starts_on} to {last}"
    return _charge(_first_id(lease), lease, {"amount": amount, "due_on": lease.starts_on}, note)


def follow_first_part(office: Office, before: Lease, after: Lease | None) -> None:
    """Work out a corrected lease's first part period again, or remove it with its lease."""
    key = _first_key(before)
    if not office.table.get(key):
        return
    office.table.delete(_cancelled_key(before))
    was, due = (its and first_part(_without_move_out(its)) for its in (before, after))
    if due and due != was:
        warn(f"Its first part period is now a {_in_words(due)}.")
        office.table.put(due)
    if not due:
        warn("Removing the charge for its first part period.")
    if not due or key_in(due) != key:
        office.table.delete(key)


def cancel_first_parts(office: Office, leases: Iterable[Lease], last_day: date | None) -> None:
    """Credit the first part period of each lease that would start after `last_day`.

    The other leases lose any such credit that an earlier move-out gave them.
    """
    for lease in leases:
        if not (stored := office.table.get(_first_key(lease))):
            continue
        credit = None
        if last_day and last_day < (lease.starts_on or last_day):
            with suppress(ValueError):  # what cannot be read is in no balance
                charge = Charge.read(stored, office.policy.time_zone)
                facts = {"amount": -charge.amount, "due_on": charge.due_on}
                credit = _charge(_cancelled_id(lease), lease, facts, "The lease was called off")
        if credit:
            office.table.put(credit)
        else:
            office.table.delete(_cancelled_key(lease))


def last_part(office: Office, view: TenancyView, last_day: date) -> Item | None:
    """Give the credit for the days after `last_day` that the last rent was charged for."""
    leases = [lease for lease in leases_of(view) if (lease.starts_on or date.max) <= last_day]
    if not leases:
        return None
    lease, (last_due, due) = leases[-1], due_dates_around(last_day, leases, office.policy)
    if lease.first_due_on and last_day < lease.first_due_on:
        charged = office.table.get(_first_key(lease))
        last_due, due = None, lease.first_due_on if charged else last_day
    if (days := (due - last_day).days - 1) <= 0:  # no rent falls due on the last day itself
        return None
    amount = -rent_between(last_day + A_DAY, due, lease, last_due)
    # It stands beside the rent that it reduces, but never in a month that is closed.
    facts = {"amount": amount, "due_on": max(last_due or date.min, office.today)}
    note = f"Rent for {counted(days, 'day')} after the last day, {last_day}"
    return _charge(last_part_id(lease.property_id), lease, facts, note)


def last_part_id(property_id: str) -> str:
    """Give the credit's id, by which a later move-out or renewal finds it."""
    return digest(property_id, "last part period")[:12]


def is_accepted(charge: Item, choice: bool | None, *, yes: bool, in_a_script: bool) -> bool:
    """Ask whether to add the Charge, unless an option says. A script gets `in_a_script`."""
    what = _in_words(charge)
    if choice is None and can_ask() and not yes:
        return typer.confirm(f"Add a {what}?", default=True, err=True)
    accepted = (yes or in_a_script) if choice is None else choice
    if accepted or choice is None:
        warn(
            f"Adding a {what}." if accepted else f"To add a {what}, repeat this with --part-period."
        )
    return accepted


def _without_move_out(lease: Lease) -> Lease:
    """Give the lease without the end that a move-out set, which has a credit of its own."""
    return lease.model_copy(update={"ends_on": None}) if lease.moved_out else lease


def _in_words(charge: Item) -> str:
    kind = "credit" if charge["amount"] < 0 else "charge"
    return f"{kind} of {show_amount(abs(charge['amount']))} ({charge['note']})"


def _first_key(lease: Lease) -> Item:
    return key_of(lease.tenant_id, "Charge", _first_id(lease))


def _cancelled_key(lease: Lease) -> Item:
    return key_of(lease.tenant_id, "Charge", _cancelled_id(lease))


def _cancelled_id(lease: Lease) -> str:
    return digest(_first_id(lease), "called off")[:12]


def _first_id(lease: Lease) -> str:
    return digest(lease.property_id, str(lease.starts_on), "first part period")[:12]


def _charge(charge_id: str, lease: Lease, facts: Item, note: str) -> Item | None:
    ids = {"tenant_id": lease.tenant_id, "property_id": lease.property_id}
    charge = Charge.model_validate(ids | facts | {"note": note})
    return items.new_charge(charge_id, charge) if charge.amount else None
