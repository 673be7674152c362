"""Offer the Charge for a part period, when a tenant moves in or out between two due dates."""

from datetime import date
from typing import Annotated

import typer

from afterwrite.core.items import Item, digest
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


def last_part(office: Office, view: TenancyView, last_day: date) -> Item | None:
    """Give the credit for the days after `last_day` that the last rent was charged for."""
    leases = [lease for lease in leases_of(view) if (lease.starts_on or date.max) <= last_day]
    if not leases:
        return None
    lease, (last_due, due) = leases[-1], due_dates_around(last_day, leases, office.policy)
    if lease.first_due_on and last_day < lease.first_due_on:
        charged = office.table.get(key_of(lease.tenant_id, "Charge", _first_id(lease)))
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
    what = (
        f"{'credit' if charge['amount'] < 0 else 'charge'} of {show_amount(abs(charge['amount']))}"
    )
    what += f" ({charge['note']})"
    if choice is None and can_ask() and not yes:
        return typer.confirm(f"Add a {what}?", default=True, err=True)
    accepted = (yes or in_a_script) if choice is None else choice
    if accepted or choice is None:
        warn(
            f"Adding a {what}." if accepted else f"To add a {what}, repeat this with --part-period."
        )
    return accepted


def _first_id(lease: Lease) -> str:
    return digest(lease.property_id, str(lease.starts_on), "first part period")[:12]


def _charge(charge_id: str, lease: Lease, facts: Item, note: str) -> Item | None:
    ids = {"tenant_id": lease.tenant_id, "property_id": lease.property_id}
    charge = Charge.model_validate(ids | facts | {"note": note})
    return items.new_charge(charge_id, charge) if charge.amount else None
