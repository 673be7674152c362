"""Name the figures that are so far out of line that they are likelier slips than facts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import cache
from statistics import median_low

from afterwrite.rentals.amounts import show_amount
from afterwrite.rentals.items import RECENT_DAYS, Payment
from afterwrite_cli.parts.rentals.importing.changes import Changes
from afterwrite_cli.parts.rentals.importing.known import Known
from afterwrite_cli.parts.rentals.importing.rows import LeaseRow

_YEAR = 366
_TIMES_MORE, _TIMES_LESS = 5, 8  # a digit too many or too few, among rents that differ anyway
_FEWEST_TO_COMPARE = 3
_A_YEAR = {"week": 52, "fortnight": 26, "month": 12, "quarter": 4, "year": 1}


def about_payments(
    new: Mapping[int, Payment], paid: Sequence[Payment], known: Known, changes: Changes, today: date
) -> None:
    """Compare each new payment, by row, with its rent, or its tenancy's payments, or all."""
    peers: dict[tuple[str, str] | None, list[Payment]] = defaultdict(list, {None: list(paid)})
    for payment in paid:
        peers[payment.tenant_id, payment.property_id].append(payment)

    @cache
    def usual(group: tuple[str, str] | None) -> tuple[Decimal, Decimal] | None:
        if group and (rents := [each.read.rent for each in known.leases[group] if each.read.rent]):
            return rents[-1], rents[-1] / 30
        if len(peers[group]) < _FEWEST_TO_COMPARE:
            return None
        return median_low(p.amount for p in peers[group]), median_low(map(_a_day, peers[group]))

    for number, payment in new.items():
        days = ((payment.expires_on or payment.paid_on) - payment.paid_on).days
        if days > 3 * _YEAR:
            changes.doubt(number, f"it covers {days // 365} years, until {payment.expires_on}")
        if days < -RECENT_DAYS:
            changes.doubt(number, f"it expires {-days} days before it was paid; is it arrears?")
        if (payment.paid_on - today).days > _YEAR:
            changes.doubt(number, f"it is paid on {payment.paid_on}, over a year from now")
        norm = usual((payment.tenant_id, payment.property_id)) or usual(None)
        if norm and _is_out_of_line(payment, *norm):
            amounts = f"{show_amount(payment.amount)}, where {show_amount(norm[0])} is usual"
            changes.doubt(number, f"the amount is {amounts}")


def about_leases(
    new: Sequence[LeaseRow], listed: Sequence[LeaseRow], changes: Changes, today: date
) -> None:
    """Compare each new lease with all that the sheet lists."""
    usual = median_low(map(_a_year, listed)) if len(listed) >= _FEWEST_TO_COMPARE else None
    for row in new:
        if not row.rent or (usual and _far_from(_a_year(row), usual)):
            changes.doubt(row.number, f"the rent is {show_amount(row.rent)} every {row.every}")
        if abs(row.balance) > _a_year(row):
            changes.doubt(row.number, f"{show_amount(row.balance)} owed is over a year's rent")
        if (row.starts_on - today).days > _YEAR:
            changes.doubt(row.number, f"it starts on {row.starts_on}, over a year from now")
        if row.ends_on and (row.ends_on - today).days > 10 * _YEAR:
            changes.doubt(row.number, f"it ends on {row.ends_on}, over ten years from now")
        if row.first_due_on and today <= row.starts_on < row.first_due_on:
            changes.doubt(row.number, f"no rent is due before {row.first_due_on}; see add-charge")


def _is_out_of_line(payment: Payment, usual: Decimal, a_day: Decimal) -> bool:
    """Six or twelve months' rent to the penny is no slip. Nor is what is usual by the day."""
    is_far = _far_from(payment.amount, usual) * _far_from(_a_day(payment), a_day) == 1
    return is_far and payment.amount not in (usual * 6, usual * 12)


def _far_from(figure: Decimal, usual: Decimal) -> int:
    """Give 1 if it is far above, -1 if far below, or else 0."""
    if not (figure and usual):
        return 0
    return (figure >= usual * _TIMES_MORE) - (figure * _TIMES_LESS <= usual)


def _a_day(payment: Payment) -> Decimal:
    """A payment with no period of its own, or made late, is taken to be a month's."""
    days = (payment.expires_on - payment.paid_on).days if payment.expires_on else 0
    return payment.amount / (days if days >= 5 else 30)


def _a_year(row: LeaseRow) -> Decimal:
    number, _, unit = row.every.rpartition(" ")
    return row.rent * _A_YEAR[unit.removesuffix("s")] / int(number or 1)
