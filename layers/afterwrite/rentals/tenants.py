"""A tenant's status, notifyOn and receipts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from boto3.dynamodb.conditions import Key

from afterwrite.core.batching import in_parallel
from afterwrite.core.errors import BadRecord, explain
from afterwrite.core.items import Item
from afterwrite.core.moments import epoch_seconds, read_date
from afterwrite.rentals import rules, texts
from afterwrite.rentals.books import Books, Plan
from afterwrite.rentals.items import Payment, has_status, is_set, tenant_key
from afterwrite.rentals.ledger import Account
from afterwrite.rentals.news import News
from afterwrite.rentals.rules import Lease
from afterwrite.rentals.settings import Policy
from afterwrite.sms.records import Text


@dataclass(frozen=True)
class Tenancy:
    """One tenant, as the ledger and the owner's table have them right now."""

    tenant_id: str
    profile: Item | None
    account: Account
    in_table: dict[str, Payment]
    unreadable: dict[str, str]  # payment key: cause
    imported: set[str]

    @property
    def has_paid(self) -> bool:
        """Ever, even if it was all refunded."""
        account = self.account
        return bool(self.in_table or account.entries) or account.summary.leases is not None

    @property
    def payments(self) -> dict[str, Payment]:
        """The ledger's word, and the table's for payments that the stream has not brought."""
        merged = self.in_table | {
            entry.payment_key: entry.payment for entry in self.account.entries
        }
        return {key: payment for key, payment in merged.items() if payment}


@dataclass(frozen=True)
class TenantPlan(Plan):
    tenancy: Tenancy
    leases: list[Lease]


def apply_news(books: Books, news: Sequence[News]) -> None:
    books.ledger.owe_receipts(owed for item in news for owed in item.receipts_owed)
    books.ledger.record(entry for item in news for entry in item.entries)
    today = books.policy.today()
    tenant_ids = sorted({owner_id for item in news for owner_id in item.owner_ids})
    ends: dict[str, list[date]] = defaultdict(list)
    for entry in (entry for item in news for entry in item.entries):
        ends[entry.owner_id] += entry.former_ends + (
            [entry.payment.expires_on] if entry.payment else []
        )

    def plan_for(tenant_id: str) -> TenantPlan:
        return make_plan(books, tenant_id, today, ends[tenant_id])

    plans = books.settle_all(in_parallel(plan_for, tenant_ids), plan_for)
    books.outbox.queue([text for plan in plans for text in receipts(books, plan.tenancy, today)])


def read_tenancy(books: Books, tenant_id: str) -> Tenancy:
    account = books.ledger.account("tenant", tenant_id)
    key, profile, in_table, unreadable = tenant_key(tenant_id), None, {}, {}
    items = list(books.tenants.items(Key("PK").eq(key["PK"])))
    for item in items:
        if item["SK"] == key["SK"]:
            profile = item
        elif item.get("Type") == "Payment":
            try:
                in_table[item["SK"]] = Payment.read(item, books.policy.time_zone)
            except ValueError as error:
                unreadable[item["SK"]] = explain(error)
    imported = {item["SK"] for item in items if is_set(item, "imported")}
    return Tenancy(tenant_id, profile, account, in_table, unreadable, imported)


def make_plan(books: Books, tenant_id: str, today: date, ends: Sequence[date] = ()) -> TenantPlan:
    """`ends` are those that the records at hand name, even if the ledger has newer versions."""
    tenancy, policy = read_tenancy(books, tenant_id), books.policy
    profile, account = tenancy.profile, tenancy.account
    leases = current_leases(tenancy, tenancy.payments.values(), policy, ends)
    last = rules.last_ending(leases)
    waiting = profile is None and account.awaits_its_owner and last is not None
    summary = account.summary.model_copy(
        update={
            "leases": leases if tenancy.has_paid else None,
            "flagged": "waiting" if waiting else None,
            "flagged_until": rules.held_until(last.end, policy) if waiting and last else None,
        }
        | ({"entries_when_seen": len(account.entries)} if profile else {})
    )
    changes = changes_for(profile, summary.leases, today, policy) if profile else {}
    return TenantPlan(profile, changes, account.summary, summary, tenancy, leases)


def changes_for(profile: Item, paid: Sequence[Lease] | None, today: date, policy: Policy) -> Item:
    """`paid` is None for a tenant who never paid: any notifyOn is then the owner's own."""
    last = rules.last_ending(implied_leases(profile, policy) if paid is None else paid)
    changes: Item = {}
    if last and rules.holds(last.end, today, policy):
        if not has_status(profile, "Active"):
            changes["status"] = "Active"
    elif has_status(profile, "Active"):
        changes["status"] = "NotActive"
    if last and _notify_on(profile, policy) != last.notify_on:
        changes["notifyOn"] = epoch_seconds(last.notify_on)
    elif not last and paid is not None and "notifyOn" in profile:
        changes["notifyOn"] = None
    return changes


def current_leases(
    tenancy: Tenancy, payments: Iterable[Payment], policy: Policy, ends: Sequence[date] = ()
) -> list[Lease]:
    if not tenancy.has_paid:
        return implied_leases(tenancy.profile or {}, policy)
    paid = [*tenancy.payments.values(), *tenancy.in_table.values()]
    ends = [*ends, *tenancy.account.former_ends, *(payment.expires_on for payment in paid)]
    # A notifyOn that any version of a payment accounts for is that payment's, and no lease.
    explained = set(map(rules.month_before, ends))
    earlier = _lease_from_before_payments(tenancy, policy)
    return rules.leases_of(payments) + [old for old in earlier if old.notify_on not in explained]


def implied_leases(profile: Item, policy: Policy) -> list[Lease]:
    """An Active tenant who has only a notifyOn has a lease that ends a month later."""
    if not has_status(profile, "Active") or profile.get("notifyOn") in (None, "", 0):
        return []
    try:
        return [rules.implied_lease(read_date(profile["notifyOn"], policy.time_zone))]
    except ValueError as error:
        raise BadRecord(f"notifyOn: {error}") from None


def due_reminders(
    tenant_id: str, leases: Sequence[Lease], today: date, policy: Policy
) -> dict[str, Lease]:
    """By the id of the text."""
    due, alike = {}, Counter[tuple[date, date]]()
    for lease in rules.current(leases):
        if day := rules.due_reminder(lease, today, policy):
            alike[lease.end, day] += 1
            due[texts.reminder_id(tenant_id, lease.end, day, alike[lease.end, day])] = lease
    return due


def receipts(books: Books, tenancy: Tenancy, today: date) -> list[Text]:
    return [
        texts.receipt(tenancy.profile, key, payment, books.wording)
        for key, payment in tenancy.payments.items()
        if tenancy.profile and key in tenancy.account.receipts_owed and payment.expires_on >= today
    ]


def _lease_from_before_payments(tenancy: Tenancy, policy: Policy) -> list[Lease]:
    """The implied lease outlives the first payment, so that a refund can fall back to it."""
    account, profile = tenancy.account, tenancy.profile or {}
    if account.summary.leases is not None:
        return [lease for lease in account.summary.leases if lease.property_id is None]
    notify_on = _notify_on(profile, policy)
    # Our first sight may come before the stream's, so a payment's own date may have to show it.
    is_new = account.summary.entries_when_seen is not None or all(
        key in account.receipts_owed | tenancy.imported or rules.is_our_day(paid.paid_on, policy)
        for key, paid in tenancy.payments.items()
    )
    if notify_on and has_status(profile, "Active") and is_new:
        return [rules.implied_lease(notify_on)]
    return []


def _notify_on(profile: Item, policy: Policy) -> date | None:
    with suppress(ValueError):
        return read_date(profile.get("notifyOn"), policy.time_zone)
    return None
