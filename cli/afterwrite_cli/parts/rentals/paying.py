"""rentals pay."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Annotated

import typer
from dateutil.relativedelta import relativedelta

from afterwrite.rentals import items
from afterwrite.rentals.amounts import show_amount
from afterwrite.rentals.items import Payment
from afterwrite.rentals.overview import TenancyView
from afterwrite_cli.output import AsJson, Refusal, done, warn
from afterwrite_cli.parts.rentals.office import (
    Date,
    DateOrToday,
    NewId,
    Office,
    PropertyId,
    TenantId,
    Yes,
    amount_of,
    can_ask,
    id_or_new,
    question,
)
from afterwrite_cli.stack import StackName

app = typer.Typer()

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_TIMES_THE_RENT = 5  # a digit too many is likelier than that much in advance


@app.command()
def pay(
    tenant_id: TenantId,
    property_id: PropertyId,
    amount: str,
    paid_on: DateOrToday = None,
    expires_on: Date = None,
    covers: Annotated[
        str | None,
        typer.Option(case_sensitive=False, help="One such period on from the paid-until date."),
    ] = None,
    yes: Yes = False,
    new_id: NewId = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Record a payment, and print its id. With no lease, give --expires-on or --covers."""
    office, payment_id = Office.at(stack_name), id_or_new(new_id)
    money, paid = amount_of("AMOUNT", amount), office.day("--paid-on", paid_on) or office.today
    end = office.day("--expires-on", expires_on)
    if end and covers:
        raise Refusal("Give --expires-on or --covers, not both.")
    tenant, home = office.find("tenant", tenant_id), office.find("property", property_id)
    view = office.tenancy(tenant_id, property_id)
    if covers:
        end = _one_period_on(_covered_until(view) or paid, covers)
    elif not (end or (view and view.lease)):
        end = _ask_for_the_end(office)
    for kind, item_id, found in (("tenant", tenant_id, tenant), ("property", property_id, home)):
        if found is None:
            warn(f"There is no {kind}#id={item_id} yet. The payment waits for it.")
    payment = Payment(
        tenant_id=tenant_id, property_id=property_id, amount=money, paid_on=paid, expires_on=end
    )
    question(list(_doubts(payment, view, office.today)), "Record it as it is?", yes=yes)
    item = items.new_payment(payment_id, payment)
    office.add(item)
    until = f", covering until {end}" if end else ""
    office.tell_added(f"Recorded {show_amount(money)}, paid on {paid}{until}", payment)
    for line in view.lines if (view := office.tenancy(tenant_id, property_id)) else ():
        if line.key == item["SK"] and line.note:
            warn(f"It does not change the balance: {line.note}.")
    done(payment_id, {"id": payment_id}, as_json)


def _covered_until(view: TenancyView | None) -> date | None:
    """Where the next period begins. A former tenant may be paying arrears, or coming back."""
    if view and view.paid_until and not view.holds:
        raise Refusal(
            f"They were paid until {view.paid_until}, and that tenancy is not running "
            f"({view.state}). So say how far this pays: --expires-on DATE"
        )
    return view.paid_until if view else None


def _doubts(payment: Payment, view: TenancyView | None, today: date) -> Iterator[str]:
    """Likely slips. The receipt goes at once, and cannot be called back."""
    if payment.paid_on > today:
        yield f"the date: {payment.paid_on} has not come yet, and it would count from now"
    if payment.expires_on and payment.expires_on < payment.paid_on:
        yield "the dates: it expires before it was paid; is it arrears?"
    if view is None:
        return
    rent = view.lease.rent if view.lease else None
    if rent and payment.amount - max(view.balance or 0, 0) >= rent * _TIMES_THE_RENT:
        yield f"the amount: {show_amount(payment.amount)}, where the rent is {show_amount(rent)}"
    same = ("payment", payment.paid_on, -payment.amount, payment.expires_on)
    if any((it.kind, it.on, it.amount, it.covers_until) == same for it in view.lines):
        yield "the payment: an equal one is already on record for that day"


def _ask_for_the_end(office: Office) -> date:
    """No guess is safe: the tenant is told at once how far they have paid."""
    if not can_ask():
        raise Refusal(
            "There is no lease to say what this pays for. "
            "Give --expires-on DATE, or --covers week, month, quarter or year."
        )
    return office.day("--expires-on", str(typer.prompt("Paid until (YYYY-MM-DD)", err=True)))


def _one_period_on(day: date, period: str) -> date:
    if period == "week":
        return day + timedelta(weeks=1)
    is_month_end = (day + timedelta(days=1)).day == 1
    return day + relativedelta(months=_MONTHS[period], day=31 if is_month_end else None)
