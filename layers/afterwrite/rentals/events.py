"""The events that rentals publishes. They hold ids, dates and amounts, and no name or number."""

from collections.abc import Iterable, Mapping
from datetime import date

from afterwrite.core.events import BusEvent, is_probe
from afterwrite.core.items import digest
from afterwrite.rentals.items import SORT_KEYS, Payment
from afterwrite.rentals.rules.balance import balance_of
from afterwrite.rentals.rules.occupancy import Standing, State
from afterwrite.rentals.rules.schedule import missed_dates
from afterwrite.rentals.rules.tenancy import Tenancy

_REASONS: dict[State, str] = {"waiting": "removed", "history": "removed"}


def payment_received(sort_key: str, payment: Payment) -> BusEvent | None:
    detail = {
        "tenantId": payment.tenant_id,
        "propertyId": payment.property_id,
        "paymentId": sort_key.removeprefix(SORT_KEYS["Payment"]),
        "amount": payment.amount,
        "paidOn": payment.paid_on,
        "expiresOn": payment.expires_on,
    }
    return _event("PaymentReceived", (payment.tenant_id, sort_key), detail)


def rent_overdue(standing: Standing, today: date) -> BusEvent | None:
    """For the latest due date that has passed unpaid, if there is one."""
    tenancy = standing.tenancy
    missed = [day for day in missed_dates(standing, today) if day < today]
    if not missed:
        return None
    detail = {
        "tenantId": tenancy.tenant_id,
        "propertyId": tenancy.property_id,
        "dueOn": missed[-1],
        "overdueSince": missed[0],
        "balance": balance_of(tenancy, today) if tenancy.terms else None,
    }
    return _event("RentOverdue", (tenancy.tenant_id, tenancy.property_id, missed[-1]), detail)


def lease_ended(before: Tenancy, state: State, today: date) -> BusEvent | None:
    """`before` is the tenancy when it last held, and `state` is what it is now."""
    reason = _REASONS.get(state, state)
    if state == "upcoming":
        reason = "moved out" if before.terms and before.terms[0].starts_on <= today else "removed"
    begun = [term.starts_on for term in before.terms if term.starts_on <= today]
    which = begun[-1] if begun else before.cover and before.cover.paid_until
    detail = {"tenantId": before.tenant_id, "propertyId": before.property_id, "reason": reason}
    return _event("LeaseEnded", (*detail.values(), which), detail | {"on": today})


def _event(kind: str, cause: Iterable[object], detail: Mapping[str, object]) -> BusEvent | None:
    """None for a probe's tenant, of whom nothing is published."""
    as_text = {name: None if value is None else str(value) for name, value in detail.items()}
    event = BusEvent(kind, digest(kind, *map(str, cause)), as_text)
    return None if is_probe(str(detail["tenantId"])) else event
