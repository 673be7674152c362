"""Receipts. A payment has one, however often it is corrected."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from afterwrite.core.engine.run import Run
from afterwrite.core.items import digest
from afterwrite.rentals.ledger.looking import facts_at, homes_of, tenant_in
from afterwrite.rentals.rules.filed import Filed
from afterwrite.rentals.rules.schedule import earns_receipt
from afterwrite.rentals.rules.tenant import standings_of
from afterwrite.rentals.statuses.layout import property_group, steps_in, tenant_group, tenants_fact
from afterwrite.rentals.tables import Rentals
from afterwrite.rentals.texts.wording import Writer
from afterwrite.sms.records import Text


class Receipt(NamedTuple):
    words: str
    wording: str


def receipt_id(tenant_id: str, sort_key: str) -> str:
    return "receipt-" + digest(tenant_id, sort_key)


def receipts_for(
    rentals: Rentals, run: Run, filed: Iterable[Filed], today: date, earned_on: date | None = None
) -> Iterator[Text]:
    """A text for each of these payments that earns one, as of `earned_on` or else today."""
    for each in filed:
        payment = None if each.imported or each.unreadable else each.paid
        if payment is None or not earns_receipt(payment, earned_on or today):
            continue
        if _is_ours(rentals, run, each) and (receipt := receipt_of(rentals, run, each, today)):
            # A receipt that states no balance can be checked without the Ledger.
            place = {"paymentKey": each.sort_key, "propertyId": payment.property_id}
            context = place if receipt.wording == "receipt" else {}
            yield Text(
                id=receipt_id(each.tenant_id, each.sort_key),
                kind="receipt",
                tenant_id=each.tenant_id,
                text=receipt.words,
                context=context | days_ahead(today, rentals),
            )


def receipt_of(rentals: Rentals, run: Run, filed: Filed, today: date) -> Receipt | None:
    """None while the payment waits: for its tenant, for its Lease, or for its day."""
    payment, profile = filed.paid, run.item(tenant_group(filed.tenant_id))
    if payment is None or profile is None or (filed.post_dated and payment.paid_on > today):
        return None
    writer, home = Writer(rentals.wording, profile), run.item(property_group(payment.property_id))
    tenant = tenant_in(run, filed.tenant_id)
    tenancies = (each.tenancy for each in standings_of(tenant, today, rentals.policy))
    tenancy = next((its for its in tenancies if its.property_id == payment.property_id), None)

    def simple(wording: str, day: date) -> Receipt:
        return Receipt(writer.receipt(wording, payment, day, home), wording)

    if payment.deposit:
        return simple("deposit", payment.paid_on)
    if tenancy is None or not tenancy.is_under_lease(payment):
        return simple("receipt", payment.expires_on) if payment.expires_on else None
    is_in_doubt = tenancy.rolls_until or any(its.unreadable for its in tenant.tenancies)
    if is_in_doubt or not tenancy.is_in_balance(payment):
        return simple("plainReceipt", payment.paid_on)
    return Receipt(writer.lease_receipt(payment, tenancy, home, today), "leaseReceipt")


def _is_ours(rentals: Rentals, run: Run, filed: Filed) -> bool:
    """Whether we owe the payment's receipt, as it was inserted after the table's adoption.

    A payment that has been moved was inserted at another property, so those are read too.
    """
    if filed.ours:
        return True
    key = tenants_fact(filed.tenant_id, filed.sort_key)
    places = [(home, key) for home in homes_of(run, filed.tenant_id)]
    facts = (fact for fact in facts_at(run, places) if fact.versions)
    steps = (step for fact in facts for step in steps_in(fact, rentals.policy))
    return any(step.filed and step.filed.ours for step in steps)


def days_ahead(today: date, rentals: Rentals) -> dict[str, int]:
    """Tells the last check that a text comes from a run for a future date."""
    days = (today - rentals.policy.today()).days
    return {"daysAhead": days} if days > 0 else {}
