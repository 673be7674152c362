"""rentals add-lease."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Annotated

import typer
from boto3.dynamodb.conditions import Key

from afterwrite.rentals import items
from afterwrite.rentals.amounts import show_amount
from afterwrite.rentals.items import Lease
from afterwrite.rentals.overview import tenancies_at
from afterwrite_cli.output import AsJson, Refusal, done
from afterwrite_cli.parts.rentals.office import (
    NewId,
    Office,
    PropertyId,
    TenantId,
    Yes,
    amount_of,
    can_ask,
    id_or_new,
    question,
)
from afterwrite_cli.parts.rentals.opening import opened
from afterwrite_cli.stack import StackName

app = typer.Typer()

_LONGEST_PERIOD = timedelta(days=366)


@app.command("add-lease")
def add_lease(
    tenant_id: TenantId,
    property_id: PropertyId,
    rent: str,
    starts_on: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Default: today, or for a new rent the next due date."),
    ] = None,
    every: Annotated[
        str | None, typer.Option(case_sensitive=False, help="Default: as before, or month.")
    ] = None,
    ends_on: Annotated[
        str | None, typer.Option(metavar="DATE", help="Its last day. A new rent keeps the term's.")
    ] = None,
    opening_balance: Annotated[
        str | None, typer.Option(metavar="AMOUNT", help="What a sitting tenant owes. 0 is paid up.")
    ] = None,
    opening_on: Annotated[
        str | None, typer.Option(metavar="DATE", help="The day of that balance. Default: now.")
    ] = None,
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Count all rent and payments since a past start.")
    ] = False,
    yes: Yes = False,
    new_id: NewId = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Add a lease, or a new rent, and print its id."""
    office, lease_id = Office.at(stack_name), id_or_new(new_id)
    office.require("tenant", tenant_id)
    office.require("property", property_id)
    view = office.tenancy(tenant_id, property_id)
    earlier = view.lease if view else None
    typed_start = office.day("--starts-on", starts_on)
    next_due = _next_due(office, earlier, typed_start or office.today) if earlier else None
    start, end = typed_start or next_due or office.today, office.day("--ends-on", ends_on)
    if view and next_due:  # a new rent within the term does not undo its end
        end = end or view.ends_on
    if end and end < start:
        raise Refusal(f"--ends-on: {end} is before the start, {start}.")
    if view and any(lease.starts_on == start for lease in view.leases.values()):
        raise Refusal(f"A lease there starts on {start}. To change it: afterwrite rentals correct")
    amount = amount_of("RENT", rent)
    lease = Lease(
        tenant_id=tenant_id,
        property_id=property_id,
        rent=amount,
        starts_on=start,
        every=every or (earlier.every if earlier else "month"),
        ends_on=end,
    )
    has_figures = opening_balance is not None or opening_on is not None
    if has_figures and (earlier or from_start):
        why = "The earlier lease's balance goes on" if earlier else "--from-start counts everything"
        raise Refusal(f"{why}, so give no opening figures. To adjust it, use add-charge.")
    if has_figures or (start < office.today and not (earlier or from_start)):
        lease = _opened(office, lease, opening_balance, office.day("--opening-on", opening_on))
    doubts = list(_other_tenants(office, property_id, tenant_id, start, end))
    if next_due and next_due != start:
        doubts.append(
            f"the start: their next rent is due on {next_due}. A whole new rent would fall due on "
            f"{start}, as nothing is pro-rated"
        )
    question(doubts, "Add it as it is?", yes=yes)
    office.add(items.new_lease(lease_id, lease))
    terms = f"{show_amount(amount)} a {lease.every} from {start}" + (f" to {end}" if end else "")
    office.tell_added(f"Added a lease, {terms}", lease)
    done(lease_id, {"id": lease_id}, as_json)


def _next_due(office: Office, lease: Lease, day: date) -> date | None:
    """That tenancy's first rent day from `day` on. None if it is not running on `day`."""
    ids = (lease.tenant_id, lease.property_id)
    on_the_day, later = office.tenancy(*ids, day), office.tenancy(*ids, day + _LONGEST_PERIOD)
    if not (on_the_day and on_the_day.holds and later):
        return None
    return next((line.on for line in later.lines if line.kind == "rent" and line.on >= day), None)


def _other_tenants(
    office: Office, property_id: str, tenant_id: str, start: date, end: date | None
) -> Iterator[str]:
    """A doubt for each other tenant whose lease there claims some of the same days."""
    for other in tenancies_at(office.rentals, property_id):
        if other.tenant_id == tenant_id or not other.terms:
            continue
        last_day = min(end or date.max, other.terms[-1].ends_on or date.max)
        if max(start, other.terms[0].starts_on) < last_day:
            yield (
                f"the property: {office.named('tenant', other.tenant_id)} has a lease there too. "
                f"If they are leaving: afterwrite rentals move-out {other.tenant_id} {property_id}"
            )


def _opened(office: Office, lease: Lease, typed: str | None, day: date | None) -> Lease:
    """Without opening figures, a sitting tenant would be dunned for all the rent so far."""
    if typed is None and not can_ask():
        raise Refusal(
            f"The lease starts on {lease.starts_on}, so say what is owed: --opening-balance AMOUNT "
            "(0 if paid up), or --from-start to count all rent and payments since then."
        )
    if typed is None:
        question = f"What {f'was owed on {day}' if day else 'is owed now'} (0 if paid up)"
        typed = str(typer.prompt(question, err=True))
    owed = amount_of("--opening-balance", typed, signed=True)
    stored = office.table.items(Key("PK").eq(items.TENANT + lease.tenant_id))
    return opened([lease], owed, day, stored, office.policy)
