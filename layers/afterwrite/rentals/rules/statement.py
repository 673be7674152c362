"""A tenancy's statement: what fell due and what was paid, with the balance after each line."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple, get_args

from afterwrite.rentals.amounts import show_amount
from afterwrite.rentals.rules.balance import rent_due
from afterwrite.rentals.rules.filed import Filed
from afterwrite.rentals.rules.tenancy import Tenancy
from afterwrite.rentals.settings import Policy

# In their order within one day. A transfer is credit that follows the tenant.
Kind = Literal["opening", "rent", "charge", "payment", "deposit", "reversal", "transfer"]


class Line(NamedTuple):
    """One line of a statement."""

    on: date
    kind: Kind
    key: str  # the item's SK; empty for rent and the opening
    amount: Decimal | None  # what it adds to the debt; None for money that is not there, or held
    balance: Decimal | None = None  # after it; None with no Lease
    note: str = ""
    covers_until: date | None = None  # a payment's expiresOn
    deposit: Decimal | None = None  # what it adds to the deposit held


def statement_lines(
    tenancy: Tenancy, filed: Sequence[Filed], notes: Mapping[str, str], on: date, policy: Policy
) -> list[Line]:
    """Give what has fallen due through `on`, and every payment. `notes` are the Charges', by SK."""
    lines = [(Line(rent.on, "rent", "", rent.amount), True) for rent in rent_due(tenancy, on)]
    if tenancy.opening and tenancy.opening.on <= on:
        lines.append((Line(tenancy.opening.on, "opening", "", tenancy.opening.amount), True))
    if tenancy.credit_moved:
        way = "credit from a former home" if tenancy.credit_moved > 0 else "credit to another home"
        lines.append((Line(on, "transfer", "", -tenancy.credit_moved, note=way), True))
    for each in filed:
        if (charge := each.charge) and charge.due_on <= on:
            note = notes.get(each.sort_key, "")
            lines.append(
                (Line(charge.due_on, "charge", each.sort_key, charge.amount, note=note), True)
            )
        lines += _payment_lines(tenancy, each, on, policy)
    lines.sort(key=lambda pair: (pair[0].on, get_args(Kind).index(pair[0].kind)))

    statement, balance = [], Decimal(0)
    for line, counts in lines:
        balance += (line.amount or 0) if counts else 0
        statement.append(line._replace(balance=balance if tenancy.terms else None))
    return statement


def _payment_lines(
    tenancy: Tenancy, filed: Filed, on: date, policy: Policy
) -> Iterator[tuple[Line, bool]]:
    """Give a payment and any reversal of it, each with whether it is in the balance."""
    payment, reversed_on = filed.payment, reversal_day(filed, policy)
    if payment is None or (on < policy.today() and payment.paid_on > on):
        return
    has_arrived = filed.counts or reversed_on is not None
    why_not = _why_left_out(tenancy, filed, on) if has_arrived else "did not arrive"
    is_there = has_arrived and not (filed.post_dated and payment.paid_on > on)
    amount = payment.amount if is_there and not payment.deposit else None
    held = payment.amount if is_there and payment.deposit else None
    note = why_not if is_there else f"{why_not} ({show_amount(payment.amount)})"
    kind: Kind = "deposit" if payment.deposit else "payment"
    paid = Line(payment.paid_on, kind, filed.sort_key, amount and -amount, note=note, deposit=held)
    yield paid._replace(covers_until=payment.expires_on), not why_not
    if reversed_on and reversed_on <= on:
        note = "deposit returned" if payment.deposit else why_not
        back = Line(
            reversed_on, "reversal", filed.sort_key, amount, note=note, deposit=held and -held
        )
        yield back, not why_not


def reversal_day(filed: Filed, policy: Policy) -> date | None:
    """Give the day on which a payment went back: its `reversedOn`, or else that of the write."""
    if filed.payment is None or filed.counts:
        return None
    day = filed.payment.reversed_on or (filed.stopped_at and policy.day_of(filed.stopped_at))
    return max(day, filed.payment.paid_on) if day else None


def _why_left_out(tenancy: Tenancy, filed: Filed, on: date) -> str:
    payment = filed.payment
    if payment and filed.post_dated and payment.paid_on > on:
        return "post-dated"
    if payment is None or payment.deposit:
        return "held as a deposit"
    if not tenancy.terms:
        return "waits for a Lease" if payment.expires_on is None else ""
    if not tenancy.is_under_lease(payment):
        return "paid for the time before the Lease"
    return "" if tenancy.is_in_balance(payment) else "made by the opening day"
