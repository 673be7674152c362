"""A sitting tenant's opening figures, from what they owe."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal

from afterwrite.core.items import Item
from afterwrite.rentals import items
from afterwrite.rentals.items import Charge, Lease, Payment
from afterwrite.rentals.payment_statuses import counts
from afterwrite.rentals.rules.balance import balance_of, rent_due
from afterwrite.rentals.rules.filed import Filed
from afterwrite.rentals.rules.tenancy import tenancies_of
from afterwrite.rentals.settings import Policy


def opened(
    leases: Sequence[Lease],
    owed: Decimal,
    as_of: date | None,
    tenants_items: Iterable[Item],
    policy: Policy,
) -> Lease:
    """The first of one tenancy's new `leases`, with figures that make its balance `owed`.

    That is at the end of `as_of`, or else now. Payments of the opening day are left out of a
    balance, so for now it opens on yesterday: a payment made later today must still count.
    """
    first, day = leases[0], as_of or policy.today()
    first = first.model_copy(update={"opening_on": as_of or day - timedelta(days=1)})
    known = [filed(lease=lease) for lease in (first, *leases[1:])]
    for item in tenants_items:
        with suppress(ValueError):  # what cannot be read is in no balance
            if items.kind_of(item) == "Charge":
                known.append(filed(charge=Charge.read(item, policy.time_zone)))
            elif items.kind_of(item) == "Payment":
                payment = Payment.read(item, policy.time_zone)
                if payment.paid_on <= day and counts(payment.status, policy.paid_statuses):
                    known.append(filed(payment=payment))
    tenancy = next(t for t in tenancies_of(known, policy) if t.property_id == first.property_id)
    return first.model_copy(update={"opening_balance": owed - balance_of(tenancy, day)})


def has_billed(lease: Lease, policy: Policy) -> bool:
    """Say whether any rent has fallen due under it."""
    (tenancy,) = tenancies_of([filed(lease=lease)], policy)
    return any(rent_due(tenancy, policy.today()))


def filed(**source: Lease | Charge | Payment) -> Filed:
    """In the form that the rules take, though it is not in the Ledger."""
    (tenant_id,) = (each.tenant_id for each in source.values())
    return Filed.model_validate({"tenant_id": tenant_id, "sort_key": ""} | source)
