"""What follows from payments, today's date and the policy. Nothing here reads or writes."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

from afterwrite.core.items import Model
from afterwrite.rentals.items import Payment
from afterwrite.rentals.settings import Policy


class Lease(Model):
    """One tenant at one property."""

    property_id: str | None = None  # unknown for a tenant who has only a notifyOn
    end: date
    notify_on: date
    paid_on: date | None = None  # of the payment that set the end


def month_before(day: date) -> date:
    return day - relativedelta(months=1)


def leases_of(payments: Iterable[Payment]) -> list[Lease]:
    """One tenant's leases. Of instalments with the same end, the first is the one that set it."""
    in_order = sorted(payments, key=lambda paid: (paid.expires_on, date.max - paid.paid_on))
    deciding = {payment.property_id: payment for payment in in_order}
    return [
        Lease(
            property_id=property_id,
            end=payment.expires_on,
            notify_on=month_before(payment.expires_on),
            paid_on=payment.paid_on,
        )
        for property_id, payment in sorted(deciding.items())
    ]


def implied_lease(notify_on: date) -> Lease:
    return Lease(end=notify_on + relativedelta(months=1), notify_on=notify_on)


def current(leases: Sequence[Lease]) -> list[Lease]:
    """A lease with no known property is taken to be renewed by any payment that reaches as far."""
    paid_until = max((lease.end for lease in leases if lease.property_id), default=date.min)
    return [lease for lease in leases if lease.property_id or lease.end > paid_until]


def last_ending(leases: Iterable[Lease]) -> Lease | None:
    return max(leases, key=lambda lease: lease.end, default=None)


def held_until(end: date, policy: Policy) -> date:
    return end + timedelta(days=policy.grace_days)


def holds(end: date | None, today: date, policy: Policy) -> bool:
    return end is not None and today <= held_until(end, policy)


def reminder_days(lease: Lease, policy: Policy) -> list[date]:
    """In order, less those from before the payment or the adoption."""
    days = {lease.notify_on, *(lease.end - timedelta(days=n) for n in policy.reminder_days)}
    return [
        day
        for day in sorted(days)
        if (lease.paid_on is None or day > lease.paid_on)
        and is_ours(datetime.combine(day, time.min, policy.time_zone).timestamp(), policy)
    ]


def due_reminder(lease: Lease, today: date, policy: Policy) -> date | None:
    """After missed runs only the latest goes, and none goes after the end."""
    due = [day for day in reminder_days(lease, policy) if day <= today <= lease.end]
    return due[-1] if due else None


def next_reminder(lease: Lease, today: date, policy: Policy) -> date | None:
    return next((day for day in reminder_days(lease, policy) if day >= today), None)


def is_ours(epoch_seconds: float, policy: Policy) -> bool:
    """What came before the adoption belongs to the old system, and is never texted."""
    return policy.adopted_at is None or epoch_seconds >= int(policy.adopted_at.timestamp())


def is_our_day(day: date, policy: Policy) -> bool:
    """The day of the adoption counts."""
    return is_ours(datetime.combine(day, time.max, policy.time_zone).timestamp(), policy)


def double_let_until(payments: Sequence[Payment]) -> date | None:
    """The last day that two tenants have both paid for. Sharing a handover day is no overlap."""
    leader: Payment | None = None  # reaches furthest so far
    rival: Payment | None = None  # reaches furthest among the other tenants
    overlaps = []
    for payment in sorted(payments, key=lambda paid: paid.paid_on):
        if payment.expires_on <= payment.paid_on:
            continue  # arrears: its period is unknown, and over
        other = rival if leader and leader.tenant_id == payment.tenant_id else leader
        if other and payment.paid_on < other.expires_on:
            overlaps.append(min(other.expires_on, payment.expires_on))
        if leader is None or payment.expires_on > leader.expires_on:
            leader, rival = payment, other
        elif other is leader and (rival is None or payment.expires_on > rival.expires_on):
            rival = payment
    return max(overlaps, default=None)
