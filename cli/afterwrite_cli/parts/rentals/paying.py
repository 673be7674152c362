"""Record a payment. Its receipt goes at once, so what looks like a slip is named first."""

from collections.abc import Iterator
from datetime import date
from typing import Annotated

import typer
from dateutil.relativedelta import relativedelta

from afterwrite.rentals import items
from afterwrite.rentals.amounts import show_amount
from afterwrite.rentals.items import Payment, period_length
from afterwrite.rentals.overview import TenancyView
from afterwrite_cli.output import AsJson, Refusal, done, warn
from afterwrite_cli.parts.rentals.figures import A_DAY, balance_on
from afterwrite_cli.parts.rentals.office import (
    Date,
    DateOrToday,
    NewId,
    Office,
    Profile,
    PropertyAndAmount,
    Tenant,
    Yes,
    amount_of,
    can_ask,
    id_of_key,
    id_or_new,
    leases_of,
    period_typed,
    question,
)
from afterwrite_cli.stack import StackName

app = typer.Typer()

_TIMES_THE_RENT = 5  # a digit too many is likelier than that much in advance


@app.command()
def pay(
    tenant: Tenant,
    words: PropertyAndAmount,
    paid_on: DateOrToday = None,
    expires_on: Date = None,
    covers: Annotated[
        str | None, typer.Option(metavar="PERIOD", help="One period on from the paid-until date.")
    ] = None,
    deposit: Annotated[bool, typer.Option("--deposit", help="It is held, and is no rent.")] = False,
    in_opening: Annotated[
        bool | None,
        typer.Option(
            "--in-opening/--not-in-opening", help="Whether the opening balance allows for it."
        ),
    ] = None,
    yes: Yes = False,
    new_id: NewId = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Record a payment, and print its id. With no lease, give --expires-on or --covers."""
    office, payment_id = Office.at(stack_name), id_or_new(new_id)
    home, amount = office.split(words)
    money, paid = amount_of("AMOUNT", amount), office.day("--paid-on", paid_on) or office.today
    end, period = office.day("--expires-on", expires_on), period_typed(covers, "--covers")
    if sum(map(bool, (end, period, deposit))) > 1:
        raise Refusal("Give only one of --expires-on, --covers and --deposit.")
    tenant_id = office.id_of("tenant", tenant, must_exist=home is None)
    property_id = office.home_of(tenant_id, home, must_exist=False)
    view = office.tenancy(tenant_id, property_id)
    if period:
        end = _one_period_on(_covered_until(view) or paid, period)
    elif not (end or deposit or (view and view.lease)):
        end = _ask_for_the_end(office, office.who_and_where(tenant_id, property_id))
    payment = Payment(
        tenant_id=tenant_id,
        property_id=property_id,
        amount=money,
        paid_on=paid,
        expires_on=end,
        deposit=deposit,
    )
    item = items.new_payment(payment_id, payment)
    office.refuse_taken(item)
    if view and deposit:
        _refuse_a_charged_deposit(payment, view)
    question(list(_doubts(office, payment, view)), "Record it as it is?", yes=yes)
    if view and not deposit:
        _settle_the_opening(office, payment, view, in_opening)
    office.add(item)
    what = f"Recorded {'a deposit of ' * deposit}{show_amount(money)}, paid on {paid}"
    office.tell_added(what + (f", covering until {end}" if end else ""), payment)
    for line in view.lines if (view := office.tenancy(tenant_id, property_id)) else ():
        if line.key == item["SK"] and line.note and line.amount:
            warn(f"It does not change the balance: {line.note}.")
    done(payment_id, {"id": payment_id}, as_json)


def _covered_until(view: TenancyView | None) -> date | None:
    """Give where the next period begins. A former tenant may be paying arrears, or coming back."""
    if view and view.paid_until and not view.holds:
        raise Refusal(
            f"They were paid until {view.paid_until}, and that tenancy is not running "
            f"({view.state}). So say how far this pays: --expires-on DATE"
        )
    return view.paid_until if view else None


def _refuse_a_charged_deposit(payment: Payment, view: TenancyView) -> None:
    """A deposit settles nothing, so a Charge for it would be chased although it is paid."""
    first_unpaid = (view.next_due.on if view.next_due else date.max) if view.lease else date.min
    for each in view.filed:
        charge, key = each.charge, each.sort_key
        if charge and charge.amount == payment.amount and charge.due_on >= first_unpaid:
            raise Refusal(
                f"They have an unpaid charge of {show_amount(charge.amount)}, which a deposit "
                "would not settle. If it is for this deposit, first remove it: "
                f"afterwrite rentals remove {payment.tenant_id} {id_of_key(key)}"
            )


def _doubts(office: Office, payment: Payment, view: TenancyView | None) -> Iterator[str]:
    ids: dict[Profile, str] = {"tenant": payment.tenant_id, "property": payment.property_id}
    for kind, item_id in ids.items():
        if office.get(kind, item_id) is None:
            yield f"the {kind}: there is no {kind}#id={item_id} yet. The payment waits for it"
    if payment.paid_on > office.today:
        yield f"the date: {payment.paid_on} has not come yet"
    if payment.expires_on and payment.expires_on < payment.paid_on:
        yield "the dates: it expires before it was paid; is it arrears?"
    if view is None:
        return
    rent = view.lease.rent if view.lease else None
    ahead = payment.amount - max(view.balance or 0, 0)
    if rent and ahead >= rent * _TIMES_THE_RENT and payment.amount not in (rent * 6, rent * 12):
        yield f"the amount: {show_amount(payment.amount)}, where the rent is {show_amount(rent)}"
    if any(each.paid == payment for each in view.filed):
        yield "the payment: an equal one is already on record for that day"


def _settle_the_opening(
    office: Office, payment: Payment, view: TenancyView, in_opening: bool | None
) -> None:
    """Find out whether an opening balance allows for a payment that was made by its day.

    If not, open the lease on the day before the payment, with what was owed then. So the payment
    counts like any other, and can be reversed like any other.
    """
    key = next((key for key, lease in view.leases.items() if lease.opening_on), None)
    day = view.leases[key].opening_on if key else None
    if not (key and day and payment.paid_on <= day and view.tenancy.is_under_lease(payment)):
        return
    if in_opening is None and not can_ask():
        raise Refusal(
            f"Their opening balance is that of {day}, so it may allow for this payment already. "
            "Give --in-opening if it does, or --not-in-opening to take the payment off."
        )
    prompt = f"Does their opening balance, as of {day}, already allow for this payment?"
    if typer.confirm(prompt, default=None, err=True) if in_opening is None else in_opening:
        return
    old, stored = view.leases[key], office.items_of(payment.tenant_id)
    new = old.model_copy(update={"opening_on": payment.paid_on - A_DAY})
    others = [lease for lease in leases_of(view) if lease != old]
    before, after = (balance_on(day, [it, *others], stored, office.policy) for it in (old, new))
    values = {
        "openingOn": new.opening_on,
        "openingBalance": (old.opening_balance or 0) + before - after,
    }
    office.amend(next(item for item in stored if item["SK"] == key), values)


def _ask_for_the_end(office: Office, who: str) -> date:
    """Ask how far it pays. No guess is safe, as the receipt tells the tenant."""
    if not can_ask():
        raise Refusal(
            f"There is no lease of {who} to say what this pays for. "
            "Give --expires-on DATE, or --covers week, month, quarter or year."
        )
    return office.day("--expires-on", str(typer.prompt("Paid until (YYYY-MM-DD)", err=True)))


def _one_period_on(day: date, period: str) -> date:
    length, is_month_end = period_length(period), (day + A_DAY).day == 1
    return day + length + relativedelta(day=31 if is_month_end and not length.days else None)
