"""Add a lease or a new rent, and renew a lease."""

from collections.abc import Iterator
from datetime import date
from functools import partial
from typing import Annotated

import typer

from afterwrite.core.items import Item
from afterwrite.core.moments import read_date
from afterwrite.rentals import items
from afterwrite.rentals.items import Lease
from afterwrite.rentals.overview import TenancyView, tenancies_at
from afterwrite_cli.output import AsJson, Refusal, done
from afterwrite_cli.parts.rentals.due_days import first_due_on
from afterwrite_cli.parts.rentals.figures import A_DAY, due_dates_around, opened
from afterwrite_cli.parts.rentals.office import (
    Every,
    NewId,
    Office,
    PropertyAndRent,
    Tenant,
    Yes,
    amount_of,
    can_ask,
    id_of_key,
    id_or_new,
    key_of,
    leases_of,
    period_typed,
    question,
    read_typed,
    terms_in_words,
)
from afterwrite_cli.parts.rentals.part_periods import (
    PartPeriod,
    first_part,
    is_accepted,
    last_part_id,
)
from afterwrite_cli.stack import StackName

app = typer.Typer()


@app.command("add-lease")
def add_lease(
    tenant: Tenant,
    words: PropertyAndRent,
    starts_on: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Default: today, or for a new rent the next due date."),
    ] = None,
    every: Every = None,
    ends_on: Annotated[
        str | None, typer.Option(metavar="DATE", help="Its last day. A new rent keeps the term's.")
    ] = None,
    due_day: Annotated[
        str | None, typer.Option(metavar="DAY", help="Such as 1, Friday or the first due date.")
    ] = None,
    part_period: PartPeriod = None,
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
    """Add a lease, or a new rent, and print its id. To extend a term, use renew."""
    office = Office.at(stack_name)
    tenant_id, (home, rent) = office.id_of("tenant", tenant), office.split(words)
    property_id = office.home_of(tenant_id, home)
    view = office.tenancy(tenant_id, property_id)
    earlier = view.lease if view else None
    typed_start, typed_end = office.day("--starts-on", starts_on), office.day("--ends-on", ends_on)
    next_due = _next_due(office, view, typed_start or office.today) if view else None
    start = typed_start or next_due or office.today
    lease = Lease(
        tenant_id=tenant_id,
        property_id=property_id,
        rent=amount_of("RENT", rent),
        starts_on=start,
        every=period_typed(every) or (earlier.every if earlier else "month"),
        ends_on=typed_end,
    )
    if due_day is not None:
        read = partial(read_date, zone=office.policy.time_zone)
        first = read_typed(
            "--due-day", lambda it: first_due_on(it, start, lease.every, read), due_day
        )
        lease = lease.model_copy(update={"first_due_on": None if first == start else first})
    doubts = []
    if view and next_due:  # it is a new rent within the term, and does not undo the term's end
        term = leases_of(view)[-1]
        doubts = list(_about_a_new_rent(lease, term, next_due))
        if typed_end is None:
            lease = lease.model_copy(update={"ends_on": term.ends_on, "moved_out": term.moved_out})
    has_figures = opening_balance is not None or opening_on is not None
    if has_figures and (earlier or from_start):
        why = "The earlier lease's balance goes on" if earlier else "--from-start counts everything"
        raise Refusal(f"{why}, so give no opening figures. To adjust it, use add-charge.")
    if has_figures or (start < office.today and not (earlier or from_start)):
        lease = _opened(office, lease, opening_balance, office.day("--opening-on", opening_on))
    _check(office, lease, view, doubts, yes=yes)
    new = [items.new_lease(id_or_new(new_id), lease)]
    # An opening balance already allows for what fell due by its day.
    charge = first_part(lease) if start > (lease.opening_on or date.min) else None
    if charge and is_accepted(charge, part_period, yes=yes, in_a_script=True):
        new.append(charge)
    _add(office, "Added a lease", lease, new, as_json)


@app.command()
def renew(
    tenant: Tenant,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PROPERTY] [RENT]", help="Default: the same rent."),
    ] = None,
    ends_on: Annotated[
        str | None, typer.Option(metavar="DATE", help="The new last day. Default: none.")
    ] = None,
    every: Every = None,
    yes: Yes = False,
    new_id: NewId = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Start a new term where the last one ends, or confirm a lease that has rolled on."""
    office = Office.at(stack_name)
    tenant_id, home, rent = office.id_of("tenant", tenant), None, None
    if words and len(words) == 1 and office.find("property", words[0]):
        home = words[0]
    elif words:
        home, rent = office.split(words)
    view = office.tenancy(tenant_id, office.home_of(tenant_id, home))
    if not (view and (leases := leases_of(view)) and (end := leases[-1].ends_on)):
        raise Refusal(
            "They have no lease with an end. For a new rent: afterwrite rentals add-lease"
        )
    if end < (leases[-1].starts_on or end):
        raise Refusal("A move-out has called off their latest lease. First use move-out --undo.")
    # The old term's last rent paid for the days until its next due date.
    last, (_, due) = leases[-1], due_dates_around(end, leases, office.policy)
    start = min(due, end + A_DAY)
    lease = Lease(
        tenant_id=tenant_id,
        property_id=last.property_id,
        rent=last.rent if rent is None else amount_of("RENT", rent),
        starts_on=start,
        first_due_on=due if due > start else None,
        every=period_typed(every) or last.every,
        ends_on=office.day("--ends-on", ends_on),
    )
    doubts = []
    if due < office.today and (lease.rent != last.rent or not view.tenancy.rolls_until):
        doubts.append(f"the start: this rent would be owed for every period since {due}")
    _check(office, lease, view, doubts, yes=yes)
    new = items.new_lease(id_or_new(new_id), lease)
    office.refuse_taken(new)
    office.table.delete(key_of(tenant_id, "Charge", last_part_id(lease.property_id)))
    _add(office, "Renewed the lease", lease, [new], as_json)


def _next_due(office: Office, view: TenancyView, day: date) -> date | None:
    """Give the tenancy's first due date from `day` on, or None if its term has none left."""
    leases = leases_of(view)
    if not leases or day < (leases[0].starts_on or day):
        return None
    end, (_, due) = leases[-1].ends_on, due_dates_around(day, leases, office.policy)
    if end and view.tenancy.rolls_until:
        # Only the last lease rolls on, so a later one would cancel the rent since the term's end.
        raise Refusal(
            f"Their term ended on {end}, and has rolled on. First confirm that with "
            "afterwrite rentals renew, or end it with afterwrite rentals move-out"
        )
    if end and day <= end <= due and day == office.today:
        raise Refusal("No more rent is due in their term. For the next: afterwrite rentals renew")
    return due if due < (end or date.max) else None


def _about_a_new_rent(lease: Lease, term: Lease, next_due: date) -> Iterator[str]:
    if next_due != lease.starts_on:
        outcome = (
            f"The old rent already covers the days from {lease.starts_on} until then"
            if lease.first_due_on
            else f"A whole new rent would fall due on {lease.starts_on}, as nothing is pro-rated"
        )
        yield f"the start: their next rent is due on {next_due}. {outcome}"
    if term.ends_on and lease.ends_on and lease.ends_on > term.ends_on:
        yield (
            f"the start: {lease.starts_on} is inside their term, which runs to {term.ends_on}. "
            "To start where that ends, use: afterwrite rentals renew"
        )


def _check(
    office: Office, lease: Lease, view: TenancyView | None, doubts: list[str], *, yes: bool
) -> None:
    """Refuse a lease that cannot be, and question one that claims another tenant's days."""
    start, end, home = lease.starts_on or date.min, lease.ends_on or date.max, lease.property_id
    if end < start:
        raise Refusal(f"--ends-on: {end} is before the start, {start}.")
    if view and any(other.starts_on == start for other in view.leases.values()):
        raise Refusal(f"A lease there starts on {start}. To change it: afterwrite rentals correct")
    is_shared = items.is_set(office.require("property", home), "shared")
    for other in () if is_shared else tenancies_at(office.rentals, home):
        if other.tenant_id == lease.tenant_id or not other.terms:
            continue
        if max(start, other.terms[0].starts_on) < min(end, other.terms[-1].ends_on or date.max):
            doubts.append(
                f"the property: {office.named('tenant', other.tenant_id)} has a lease there too. "
                f"If they are leaving: afterwrite rentals move-out {other.tenant_id} {home}. "
                f"If they share it: afterwrite rentals edit-property {home} --shared"
            )
    question(doubts, "Add it as it is?", yes=yes)


def _add(office: Office, did: str, lease: Lease, new: list[Item], as_json: bool) -> None:
    office.add(*new)
    office.tell_added(f"{did}, {terms_in_words(lease)}", lease)
    done(id_of_key(new[0]["SK"]), {"id": id_of_key(new[0]["SK"])}, as_json)


def _opened(office: Office, lease: Lease, typed: str | None, day: date | None) -> Lease:
    """Add opening figures. Without them a sitting tenant would be chased for all rent so far."""
    if typed is None and not can_ask():
        raise Refusal(
            f"The lease starts on {lease.starts_on}, so say what is owed: --opening-balance AMOUNT "
            "(0 if paid up), or --from-start to count all rent and payments since then."
        )
    if typed is None:
        question = f"What {f'was owed on {day}' if day else 'is owed now'} (0 if paid up)"
        typed = str(typer.prompt(question, err=True))
    owed = amount_of("--opening-balance", typed, signed=True)
    return opened([lease], owed, day, office.items_of(lease.tenant_id), office.policy)
