"""Work out figures for a lease by the stack's own rules, before anything is stored."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal

from afterwrite.core.items import Item
from afterwrite.rentals import items
from afterwrite.rentals.items import Charge, Lease, Payment, period_length
from afterwrite.rentals.payment_statuses import counts
from afterwrite.rentals.rules.balance import balance_of, rent_due
from afterwrite.rentals.rules.building import tenancies_of
from afterwrite.rentals.rules.filed import Filed
from afterwrite.rentals.rules.tenancy import Tenancy
from afterwrite.rentals.settings import Policy

A_DAY = timedelta(days=1)


def opened(
    leases: Sequence[Lease],
    owed: Decimal,
    as_of: date | None,
    stored: Iterable[Item],
    policy: Policy,
) -> Lease:
    """Give the first of a tenancy's `leases` the opening figures that make its balance `owed`.

    That is the balance at the end of `as_of`, or else now. A balance leaves out the payments of
    its opening day, so "now" opens on yesterday: a payment made later today must still count.
    """
    day = as_of or policy.today()
    first = leases[0].model_copy(update={"opening_on": as_of or day - A_DAY})
    balance = balance_on(day, [first, *leases[1:]], stored, policy)
    return first.model_copy(update={"opening_balance": owed - balance})


def balance_on(
    day: date, leases: Sequence[Lease], stored: Iterable[Item], policy: Policy
) -> Decimal:
    """Give the balance under `leases`, with the payments and charges among a tenant's items."""
    sources: list[Lease | Charge | Payment] = list(leases)
    for item in stored:
        with suppress(ValueError):  # what cannot be read is in no balance
            if items.kind_of(item) == "Charge":
                sources.append(Charge.read(item, policy.time_zone))
            elif items.kind_of(item) == "Payment":
                payment = Payment.read(item, policy.time_zone)
                if payment.paid_on <= day and counts(payment.status, policy.paid_statuses):
                    sources.append(payment)
    return balance_of(_tenancy(sources, policy), day)


def has_billed(lease: Lease, policy: Policy) -> bool:
    """Say whether any rent has fallen due under it."""
    return any(rent_due(_tenancy([lease], policy), policy.today()))


def due_dates_around(
    day: date, leases: Sequence[Lease], policy: Policy
) -> tuple[date | None, date]:
    """Give the last due date before `day`, and the first from `day` on, were the lease not to end.

    `leases` are a tenancy's leases with rent, in order. One of them must have started by `day`.
    """
    *earlier, last = (
        lease.model_copy(update={"opening_on": None, "opening_balance": None})
        for lease in leases
        if (lease.starts_on or day) <= day
    )
    tenancy = _tenancy([*earlier, last.model_copy(update={"ends_on": None})], policy)
    until = max(day, last.first_due_on or day) + period_length(last.every) * 2
    days = [rent.on for rent in rent_due(tenancy, until)]
    return max((d for d in days if d < day), default=None), min(d for d in days if d >= day)


def rent_between(first: date, due: date, lease: Lease, last_due: date | None = None) -> Decimal:
    """Give the rent for the days from `first` until the due date `due`, by the day.

    Twelve days of a period that has 31 cost 12/31 of its rent. `last_due` is when that period
    began, if it is known.
    """
    length, whole = period_length(lease.every), 0
    while due - length * (whole + 1) > first and last_due is None:
        whole += 1
    start, stop = last_due or due - length * (whole + 1), due - length * whole
    share = whole + Decimal((stop - first).days) / (stop - start).days
    return ((lease.rent or 0) * share).quantize(Decimal("0.01"), ROUND_HALF_UP)


def _tenancy(sources: Sequence[Lease | Charge | Payment], policy: Policy) -> Tenancy:
    """Give the tenancy of the first source, as the Ledger would have it."""
    filed = [
        Filed.model_validate(
            {"tenant_id": each.tenant_id, "sort_key": str(at), type(each).__name__.lower(): each}
        )
        for at, each in enumerate(sources)
        if each.property_id == sources[0].property_id
    ]
    return tenancies_of(filed, policy)[0]
