"""The last look at the tables before a text goes, which also gives it its words.

It is a dry run of the engine over the tenant's items, so a refund, a renewal or an edit counts
although its record is still in the stream.
"""

import re
from datetime import date, timedelta
from functools import partial

from boto3.dynamodb.conditions import Key

from afterwrite.core.engine.run import Run
from afterwrite.core.items import Item, by_place, place_of
from afterwrite.rentals.items import SORT_KEYS, is_set, property_key, tenant_key
from afterwrite.rentals.ledger import looking
from afterwrite.rentals.rules.filed import Filed
from afterwrite.rentals.rules.schedule import earns_receipt
from afterwrite.rentals.rules.tenant import doubts_about, standings_of
from afterwrite.rentals.statuses import layout, records
from afterwrite.rentals.tables import Rentals
from afterwrite.rentals.texts.receipts import receipt_id, receipt_of
from afterwrite.rentals.texts.reminders import reminders_due
from afterwrite.rentals.texts.wording import Writer
from afterwrite.sms.last_check import NoLongerDue, Ready, TenantGone, Withheld
from afterwrite.sms.records import Text


def last_check(rentals: Rentals, text: Text) -> Ready:
    """Give the text's number and words, or raise Withheld with the reason why it must not go."""
    today = rentals.policy.today() + timedelta(days=int(text.context.get("daysAhead", 0)))
    if ready := _standing_alone(rentals, text, today):
        return ready
    check = _receipt if text.kind == "receipt" else _reminder
    return rentals.engine(today).derive(partial(check, rentals, text, today), is_dry=True)


def _reminder(rentals: Rentals, text: Text, today: date, run: Run) -> Ready:
    looking.check_tenants(rentals, run, [text.tenant_id])
    phone, tenant = _phone(run, text), looking.tenant_in(run, text.tenant_id)
    standings = standings_of(tenant, today, rentals.policy)
    if doubts_about(tenant, standings, today, rentals.policy):
        raise NoLongerDue("the tenant's texts are deferred; see afterwrite status")
    for due in reminders_due(rentals, run, tenant, today):
        if due.text.id == text.id:
            return Ready(phone, due.text.text, due.wording)
    raise NoLongerDue("the tenant has paid or left, or its day has passed")


def _receipt(rentals: Rentals, text: Text, today: date, run: Run) -> Ready:
    filed = _checked(rentals, text, run)
    phone = _phone(run, text)
    if filed is None and not re.fullmatch("receipt-[0-9a-f]{24}", text.id):
        return Ready(phone)  # a sample event's, which has no payment
    if filed and filed.unreadable:
        raise NoLongerDue("the payment cannot be read until it is corrected")
    if filed is None or filed.paid is None:
        raise NoLongerDue("the payment was refunded, or did not arrive")
    if not earns_receipt(filed.paid, today):
        raise NoLongerDue("the payment is of zero, or is over 31 days old and its period has ended")
    if receipt := receipt_of(rentals, run, filed, today):
        return Ready(phone, *receipt)
    raise NoLongerDue("the payment waits for a Lease, or for its day")


def _standing_alone(rentals: Rentals, text: Text, today: date) -> Ready | None:
    """The usual receipt of a tenant with no Lease. It costs the same however long their past is."""
    if "paymentKey" not in text.context:
        return None
    tenant, home = tenant_key(text.tenant_id), property_key(text.context["propertyId"])
    keys = [tenant, home, tenant | {"SK": text.context["paymentKey"]}]
    found = by_place(rentals.tenants.get_many(keys))
    profile, address, item = (found.get(place_of(key)) for key in keys)
    payment = records.entry_or_unreadable(item, rentals.policy).paid if item else None
    if not payment or not payment.expires_on or property_key(payment.property_id) != home:
        return None
    if payment.deposit or payment.paid_on > today or not earns_receipt(payment, today):
        return None
    leases = Key("PK").eq(tenant["PK"]) & Key("SK").begins_with(SORT_KEYS["Lease"])
    if any(rentals.tenants.items(leases, page_size=1)):
        return None
    writer = Writer(rentals.wording, _reachable(profile))
    words = writer.receipt("receipt", payment, payment.expires_on, address)
    return Ready(writer.profile.get("phone"), words, "receipt")


def _checked(rentals: Rentals, text: Text, run: Run) -> Filed | None:
    """The payment, wherever it is now, with all the tenant's items brought up to date."""
    looking.check_tenants(rentals, run, [text.tenant_id])
    facts = looking.item_facts(run, text.tenant_id, looking.homes_of(run, text.tenant_id))
    filed = looking.as_filed(rentals, (fact for _, fact in facts))
    return next((its for its in filed if receipt_id(its.tenant_id, its.sort_key) == text.id), None)


def _phone(run: Run, text: Text) -> object:
    return _reachable(run.item(layout.tenant_group(text.tenant_id))).get("phone")


def _reachable(profile: Item | None) -> Item:
    if profile is None:
        raise TenantGone
    if is_set(profile, "smsOptOut"):
        raise Withheld("the tenant has opted out (smsOptOut)")
    return profile
