"""One tenant at one property: whether they hold it on a date, and what rent falls due."""

from dataclasses import replace
from datetime import date
from itertools import count, takewhile
from typing import NamedTuple

from tests.proof.landlord.records import (
    CENT,
    FOREVER,
    Charge,
    Lease,
    MoveOut,
    Payment,
    add_months,
    days,
)


class Stay(NamedTuple):
    begins: date
    reaches: date
    is_paid: bool

    def has_begun(self, today):
        return self.is_paid or self.begins <= today


class Home:
    def __init__(self):
        self.item = None  # as the app last wrote it
        self.tenancies = []
        self.erased_stays = []
        self.was_added = False  # ever
        self.withdrawals = []  # when the app took it off the market; None if it was added so

    def stays_beside(self, tenancy):
        stays = [each.stay for each in self.tenancies if each is not tenancy] + self.erased_stays
        return [] if self.item and self.item.get("shared") else list(filter(None, stays))

    def is_held(self, today):
        return any(tenancy.holds(today) for tenancy in self.tenancies)


class Tenancy:
    def __init__(self, tenant, home_id, home, grace):
        self.tenant, self.home_id, self.home, self.grace = tenant, home_id, home, grace
        self.records = {}  # by sort key
        self.ended_at = None  # the second of its last release or lapse
        self.released_at = None

    # What is on record.

    def all(self, kind):
        return [record for record in self.records.values() if isinstance(record, kind)]

    @property
    def payments(self):
        return [paid for paid in self.all(Payment) if paid.counts]

    @property
    def leases(self):
        """Oldest first. A move-out on or after a Lease's start ends it."""
        leases = sorted(self.all(Lease), key=lambda lease: lease.starts)
        for number, lease in enumerate(leases):
            if left := [o.last_day for o in self.all(MoveOut) if o.last_day >= lease.starts]:
                leases[number] = replace(lease, ends=min(lease.ends, *left), moved_out=True)
        return leases

    @property
    def alone(self):
        """The payments for times that no Lease covers."""
        start = min((lease.starts for lease in self.all(Lease)), default=FOREVER)
        return [p for p in self.payments if p.until and p.until <= start and not p.deposit]

    @property
    def has_unplaced_payment(self):
        """Whether money has come for which neither an expiresOn nor a Lease gives the days."""
        return not self.all(Lease) and any(not (p.until or p.deposit) for p in self.payments)

    @property
    def paid_until(self):
        return max((paid.until for paid in self.alone), default=None)

    @property
    def claims(self):
        """The payments that take the property with no Lease."""
        if self.alone:
            return [] if all(paid.is_history for paid in self.alone) else self.alone
        return [
            paid
            for paid in self.payments
            if paid.deposit and not (paid.is_history or self.all(Lease))
        ]

    @property
    def answered_at(self):
        """The last second whose edit of a status a payment or a move-out has answered."""
        times = [paid.new_at + 600 for paid in self.payments]
        times += [out.new_at for out in self.all(MoveOut)]
        times += [lease.new_at for lease in self.all(Lease) if lease.moved_out]
        return max(times, default=0)

    # Who lives where.

    def holds(self, today):
        leases = self.terms
        if not (begun := [lease for lease in leases if lease.starts <= today]):
            return self.holds_alone(today) or bool(leases and self._has_paid_ahead(date.min))
        if today <= begun[-1].ends or begun == leases:
            return today <= begun[-1].ends
        owed = sum(amount for _, amount in self.debts(leases, today))
        rent = self.rent_payments(FOREVER)
        is_in_credit = sum(paid.amount for paid in rent) > owed
        is_to_come = any(not paid.has_come(today) and paid.amount for paid in rent)
        return self._has_paid_ahead(begun[-1].ends, is_in_credit or is_to_come)

    def holds_alone(self, today):
        """Whether it holds with no Lease, or before its first."""
        has_begun = any(lease.starts <= today for lease in self.all(Lease))
        return not has_begun and self.stays(today) and not self.is_past_grace(today)

    def _has_paid_ahead(self, since, rent_counts=True):
        """Whether a deposit or rent has been paid since then, toward a Lease that is to come."""
        ahead = [paid for paid in self.payments if paid not in self.alone and paid.paid_on > since]
        return any(rent_counts or paid.deposit for paid in ahead)

    def stays(self, today):
        """Whether payments alone hold it, leaving GraceDays aside."""
        if not self.claims or today > self.last_day or self._is_relet(today):
            return False
        return not self.has_ended

    @property
    def has_ended(self):
        """Whether it was released or has lapsed, and no payment has taken it again."""
        taking = [paid for paid in self.claims if paid.renews or paid.deposit]
        return self.ended_at is not None and all(paid.new_at < self.ended_at for paid in taking)

    def is_past_grace(self, today):
        until = self.paid_until
        return None not in (self.grace, until) and today > until + days(self.grace)

    @property
    def last_day(self):
        """Of the move-outs after which the tenant has not come back."""
        renewals = [paid for paid in self.alone if paid.renews]
        standing = (
            out.last_day
            for out in self.all(MoveOut)
            if not any(
                paid.new_at > out.new_at and max(paid.paid_on, paid.new_on) > out.last_day
                for paid in renewals
            )
        )
        return min(standing, default=FOREVER)

    def _is_relet(self, today):
        until = self.paid_until
        if until is None or today <= until:
            return False
        ahead = [paid.paid_on for paid in self.alone if paid.until > paid.paid_on]  # no arrears
        last_paid = max([min(paid.paid_on for paid in self.alone), *ahead])
        return any(stay.has_begun(today) for stay in self._successors(last_paid, until))

    @property
    def stay(self):
        """The days that it lays claim to, or None."""
        leases = self.leases
        if not (leases or self.claims):
            return None
        begins = min([lease.starts for lease in leases] + [paid.paid_on for paid in self.claims])
        reaches = leases[-1].ends if leases else min(self.paid_until or FOREVER, self.last_day)
        is_paid = bool(self.claims) or any(paid not in self.alone for paid in self.payments)
        return Stay(begins, reaches, is_paid)

    def _successors(self, after, end):
        """Return the stays that take over from a tenancy that ends then."""
        return [
            stay
            for stay in self.home.stays_beside(self)
            if stay.begins > after and stay.begins >= end - days(31) and stay.reaches > end
        ]

    @property
    def terms(self):
        """The Leases, with the last one's end moved if it has rolled on."""
        leases = self.leases
        if not leases or leases[-1].moved_out or leases[-1].ends == FOREVER:
            return leases
        *earlier, last = leases
        taken_on = min(
            (stay.begins for stay in self._successors(last.starts, last.ends)), default=FOREVER
        )
        payments = self.rent_payments(FOREVER)
        for day in (paid.paid_on for paid in payments if last.ends < paid.paid_on < taken_on):
            credit = sum(paid.amount for paid in payments if paid.paid_on <= day)
            credit -= sum(amount for _, amount in self.debts(leases, day))
            if last.rent and credit > last.rent - CENT:
                ends = FOREVER if taken_on == FOREVER else taken_on - days(1)
                return [*earlier, replace(last, ends=ends)]
        return leases

    @property
    def has_rolled_on(self):
        return self.terms != self.leases

    # Money.

    @property
    def opening(self):
        openings = (lease.opening for lease in self.all(Lease) if lease.opening)
        return max(openings, default=(date.min, 0))

    def rent_payments(self, today):
        """The payments that count toward the balance."""
        left_out, opened = self.alone, self.opening[0]
        return [
            paid
            for paid in self.payments
            if paid.has_come(today) and paid.paid_on > opened
            if not paid.deposit and paid not in left_out
        ]

    def debts(self, leases, through):
        """Return (day, amount) for the opening balance, rents and Charges, oldest first."""
        rents = [
            (due, rent) for due, rent, _ in rent_days(leases, through) if due > self.opening[0]
        ]
        charges = [(charge.due, charge.amount) for charge in self.all(Charge)]
        return sorted(debt for debt in [self.opening, *rents, *charges] if debt[0] <= through)


def rent_days(leases, through):
    """Yield each rent's day and amount, and the day on which its period ends."""
    earlier = None  # the last Lease, and its day of the month
    for lease, successor in zip(leases, [*leases[1:], None], strict=False):
        day_of_month = lease.first_due.day
        if earlier and earlier[0].months:
            dues = takewhile(lease.first_due.__ge__, (_due(*earlier, n) for n in count()))
            day_of_month = earlier[1] if lease.first_due in dues else day_of_month
        earlier = lease, day_of_month
        stop = min(lease.ends, successor.starts if successor else FOREVER, through + days(1))
        for number in count():
            if (due := _due(*earlier, number)) >= stop:
                break
            yield due, lease.rent, _due(*earlier, number + 1)


def _due(lease, day_of_month, number):
    if lease.weeks:
        return lease.first_due + days(7 * lease.weeks * number)
    return add_months(lease.first_due, lease.months * number, day_of_month)
