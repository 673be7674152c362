"""A tenancy: all that the rules need to know of one tenant at one property.

It holds totals and latest dates, not payments. So it stays small, a new payment can be added
without reading the others, and it does not depend on today's date.
"""

from calendar import monthrange
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from itertools import count
from typing import Literal

from afterwrite.core.items import Model
from afterwrite.rentals.items import Payment, period_length
from afterwrite.rentals.rules import month_after


class Cover(Model):
    """What payments alone say."""

    paid_until: date
    set_on: date  # the paidOn of the first payment that reached `paid_until`
    first_paid_on: date
    last_paid_on: date  # of a payment that is not only arrears: it reaches past its paidOn
    renewed_at: int = 0  # of the latest payment that, when it was made, reached into the future
    has_fresh: bool = True  # a payment that is not stale
    notify_on: date | None = None  # only for a tenant who is known by nothing else

    @property
    def last_claimed_on(self) -> date:
        """Another tenancy takes over from this one only if it begins after this day."""
        return max(self.first_paid_on, self.last_paid_on)


class Term(Model):
    """A Lease with rent, as later Leases and move-outs leave it."""

    rent: Decimal
    every: str
    starts_on: date
    first_due_on: date
    day_of_month: int
    ends_on: date | None = None
    replaced_on: date | None = None
    moved_out: bool = False

    def due_dates(self) -> Iterator[date]:
        """Without end. Each is counted from the first, so the 31st comes back."""
        period = period_length(self.every)
        first, days, months = self.first_due_on, period.days, period.months + 12 * period.years
        for number in count():  # plain arithmetic, as this is the rules' innermost loop
            if days:
                yield first + timedelta(days=days * number)
            else:
                year, month = divmod(first.year * 12 + first.month - 1 + months * number, 12)
                yield date(year, month + 1, min(self.day_of_month, monthrange(year, month + 1)[1]))


class Debt(Model):
    """An amount on a day."""

    on: date
    amount: Decimal


class Dated(Debt):
    """A payment that the tenancy must know by itself. `amount` is its share of the balance."""

    sort_key: str
    expires_on: date | None = None


class MoveOut(Model):
    on: date
    at: int  # when it was recorded, in epoch seconds


class Ending(Model):
    """An end that the items do not show. It stands until a payment reaches into the future."""

    reason: Literal["released", "lapsed"]
    at: int


class Past(Model):
    """What earlier versions and the app's edits have left. Times are in epoch seconds."""

    first_at: int | None = None  # when a payment first counted, or a Lease was first there
    first_until: date | None = None  # the latest expiresOn of that second
    last_at: int = 0  # of the latest write to any of its items
    ending: Ending | None = None
    lived_there: bool = False  # when a stale payment came, which keeps that from being history
    was_set_active: bool = False  # the app has called its tenant Active
    # The last edits that came while it held, and released nobody:
    set_available_at: int = 0
    set_not_active_at: int = 0
    let_go_at: int = 0  # the last NotActive that went with a release from here


class Successor(Model):
    """The tenancy that takes over from one with payments alone."""

    tenant_id: str
    arrives_on: date


class Tenancy(Model):
    tenant_id: str
    property_id: str | None = None  # unknown for a tenant who has only a notifyOn
    # With payments alone, and for the time before the first Lease:
    cover: Cover | None = None
    move_out: MoveOut | None = None  # unless a payment since has undone it
    has_waiting_payment: bool = False  # one with no expiresOn, which only a Lease can place
    # With a Lease:
    terms: tuple[Term, ...] = ()
    opening: Debt | None = None
    charges: tuple[Debt, ...] = ()
    paid: Decimal = Decimal(0)
    last_paid_on: date | None = None
    paid_after_end: tuple[Dated, ...] = ()
    credit_moved: Decimal = Decimal(0)  # from the tenant's other tenancies; negative if given
    # With either:
    deposit: Decimal = Decimal(0)
    deposit_on: date | None = None
    # Of those that are not stale, the first one's day and the latest one's time:
    first_deposit_on: date | None = None
    deposit_at: int | None = None
    post_dated: tuple[Dated, ...] = ()
    unheard: tuple[Dated, ...] = ()  # payments that may have missed their receipt
    unreadable: tuple[str, ...] = ()  # SKs
    answered_at: int = 0  # a payment or move-out has answered any edit of a status until then
    past: Past = Past()
    # From the other tenancies at the property:
    successor: Successor | None = None
    rolls_until: date | None = None  # if its last Lease has rolled on; date.max for no end

    @property
    def awaits_lease(self) -> bool:
        """Whether it has a payment or a Charge that counts for nothing until there is a Lease."""
        return self.has_waiting_payment or bool(self.charges and not self.terms)

    @property
    def is_empty(self) -> bool:
        """Nothing of it counts any more."""
        return not any((self.cover, self.terms, self.move_out, self.awaits_lease, self.deposit_on))

    @property
    def taken_at(self) -> int:
        """When a payment last took the property. A deposit counts only if no rent covers it."""
        return self.cover.renewed_at if self.cover else self.deposit_at or 0

    @property
    def standing_ending(self) -> Ending | None:
        """Its ending, unless a payment has undone that."""
        ending = self.past.ending
        return ending if ending and self.taken_at < ending.at else None

    def is_under_lease(self, payment: Payment) -> bool:
        """False for a payment that paid for the time before the first Lease."""
        if not self.terms:
            return False
        return payment.expires_on is None or payment.expires_on > self.terms[0].starts_on

    def is_in_balance(self, payment: Payment) -> bool:
        after_opening = self.opening is None or payment.paid_on > self.opening.on
        return self.is_under_lease(payment) and after_opening and not payment.deposit


def implied_tenancy(tenant_id: str, notify_on: date) -> Tenancy:
    """An Active tenant who has only a notifyOn is paid until a month after it."""
    cover = Cover(
        paid_until=month_after(notify_on),
        set_on=date.min,
        first_paid_on=date.min,
        last_paid_on=date.min,
        notify_on=notify_on,
    )
    return Tenancy(tenant_id=tenant_id, cover=cover)
