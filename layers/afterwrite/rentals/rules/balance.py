"""What falls due under a Lease, and what of it is unpaid. Payments settle the oldest debt first."""

import heapq
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from itertools import groupby
from operator import attrgetter

from afterwrite.rentals.rules.tenancy import Debt, Tenancy

SMALLEST_DEBT = Decimal("0.01")

_HORIZON = timedelta(days=3660)  # an open Lease with no rent, or paid for ever, must end somewhere
_DAY = attrgetter("on")


def rent_due(tenancy: Tenancy, until: date) -> Iterator[Debt]:
    """Each rent that falls due through `until`, in order."""
    for term in tenancy.terms:
        stop = min(term.ends_on or date.max, term.replaced_on or date.max)
        for day in term.due_dates():
            if day >= stop or day > until:
                break
            if tenancy.opening is None or day > tenancy.opening.on:
                yield Debt(on=day, amount=term.rent)


def fallen_due(tenancy: Tenancy, until: date) -> Decimal:
    """The rent, Charges and opening balance through that day."""
    return sum((debt.amount for debt in _debts(tenancy, until)), Decimal(0))


def balance_of(tenancy: Tenancy, today: date) -> Decimal:
    """What has fallen due, less what is paid."""
    balance = fallen_due(tenancy, today) - _paid_by(tenancy, today)
    return balance if abs(balance) >= SMALLEST_DEBT else Decimal(0)


def unpaid(tenancy: Tenancy, today: date) -> Iterator[Debt]:
    """What is left to pay of each due date, oldest first, and on into the future."""

    def is_given(debt: Debt) -> bool:
        """A credit whose day has come settles the oldest debt, as a payment does."""
        return debt.amount < 0 and debt.on <= today

    given = sum(debt.amount for debt in _extras(tenancy, today) if is_given(debt))
    money = _paid_by(tenancy, today) - given
    for day, debts in groupby(_debts(tenancy, _horizon(tenancy, today)), _DAY):
        money -= sum(debt.amount for debt in debts if not is_given(debt))
        if money <= -SMALLEST_DEBT:
            yield Debt(on=day, amount=-money)
            money = Decimal(0)


def paid_through(tenancy: Tenancy, today: date) -> date | None:
    """The day before the first rent or Charge that is not covered, but not past the Lease's end.

    None if the Lease has no end and nothing more will fall due.
    """
    first = next(unpaid(tenancy, today), None)
    days = first.on - timedelta(days=1) if first else None, tenancy.terms[-1].ends_on
    return min(filter(None, days), default=None)


def credit_moves(ended: Sequence[Tenancy], others: Sequence[Tenancy], today: date) -> list[Decimal]:
    """What each of one tenant's tenancies gains or gives as credit follows them: `ended` first.

    The credit on those that have ended settles the oldest debts at all the rest.
    """
    everyone = [*ended, *others]
    spare = [_spare_credit(its, today) for its in ended]
    moves, left = [Decimal(0)] * len(everyone), sum(spare, Decimal(0))

    def debts_at(place: int) -> Iterator[tuple[date, str, int, Decimal]]:
        its = everyone[place]
        return ((d.on, its.property_id or "", place, d.amount) for d in unpaid(its, today))

    for _, _, place, amount in heapq.merge(*map(debts_at, range(len(everyone) if left else 0))):
        if not left:
            break
        moves[place] += min(amount, left)
        left -= min(amount, left)
    used = sum(moves, Decimal(0))
    for place, amount in enumerate(spare):
        moves[place] -= min(amount, used)
        used -= min(amount, used)
    return moves


def _spare_credit(tenancy: Tenancy, today: date) -> Decimal:
    """Return the money that an ended tenancy will not need on any day from today on.

    So money is kept back for a coming Charge, and a coming credit cannot be spent yet.
    """
    days = [today, *(charge.on for charge in tenancy.charges if charge.on > today), date.max]
    owed = max(fallen_due(tenancy, day) for day in days)
    return max(_paid_by(tenancy, today) - owed, Decimal(0))


def _paid_by(tenancy: Tenancy, today: date) -> Decimal:
    to_come = sum(payment.amount for payment in tenancy.post_dated if payment.on > today)
    return tenancy.paid + tenancy.credit_moved - to_come


def _debts(tenancy: Tenancy, until: date) -> Iterator[Debt]:
    return heapq.merge(rent_due(tenancy, until), _extras(tenancy, until), key=_DAY)


def _extras(tenancy: Tenancy, until: date) -> list[Debt]:
    extras = [*tenancy.charges, *filter(None, [tenancy.opening])]
    return sorted((debt for debt in extras if debt.on <= until), key=_DAY)


def _horizon(tenancy: Tenancy, today: date) -> date:
    return max(today, tenancy.terms[-1].starts_on) + _HORIZON
