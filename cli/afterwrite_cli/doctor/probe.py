"""Prove the path from a write to its effect, with marked items that are then taken away.

The functions know the mark: they text nobody and publish no event for it.
"""

import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from boto3.dynamodb.conditions import Key

from afterwrite.chat import items as chat_items
from afterwrite.chat.inbox.rows import thread_partition
from afterwrite.core.errors import explain
from afterwrite.core.events import PROBE
from afterwrite.core.items import Item
from afterwrite.core.moments import epoch_seconds
from afterwrite.core.table import Table
from afterwrite.rentals import items as rentals_items
from afterwrite.sms.outbox import Outbox
from afterwrite.sms.records import PROBED
from afterwrite_cli.doctor.findings import Finding, Verdict, fine, unknown, wrong

PATIENCE_SECONDS = 30
_POLL_SECONDS = 0.1

# By the name of its check: the function that brings an effect about, and whether it has.
_Effects = Mapping[str, tuple[str, Callable[[], bool]]]


def probe(part: str, settings: Mapping[str, str]) -> Iterator[Finding]:
    """Write a part's marked items, time their effects, and delete them. Not every part has any."""
    try:
        if part in _PROBES:
            yield from _PROBES[part](settings, PROBE + uuid.uuid4().hex[:12])
    except Exception as error:
        why = f"It could not finish: {explain(error)}. Delete any item whose id starts {PROBE}"
        yield Finding(f"probe {part}", *unknown(why))


def _rentals(settings: Mapping[str, str], name: str) -> list[Finding]:
    tenants, outbox = Table(settings["TENANTS_TABLE"]), Outbox.load(settings)
    now = datetime.now(UTC)
    tenant_key, property_key = rentals_items.tenant_key(name), rentals_items.property_key(name)
    payment = {
        "PK": tenant_key["PK"],
        "SK": f"payment#id={name}",
        "Type": "Payment",
        "tenantId": name,
        "propertyId": name,
        "amount": 1,
        "paidOn": int(now.timestamp()),
        "expiresOn": epoch_seconds(now.date() + timedelta(days=20)),
    }
    texts: set[str] = set()

    def has(key: Item, status: str) -> Callable[[], bool]:
        return lambda: (tenants.get(key) or {}).get("status") == status

    def reached_the_sender() -> bool:
        found = outbox.of_tenant(name)
        texts.update(text.id for text in found)
        return any(text.reason == PROBED for text in found)

    tenant = rentals_items.new_tenant(name, "afterwrite probe", None)
    with _written(tenants, ("PK", "SK"), [tenant, rentals_items.new_property(name), payment]):
        findings = _timed(
            {
                "payment to tenant": ("UpdateTenantStatus", has(tenant_key, "Active")),
                "payment to property": ("UpdatePropertyStatus", has(property_key, "NotAvailable")),
                "payment to text": ("UpdateTenantStatus or SendSms", reached_the_sender),
            }
        )
        is_finished = reached_the_sender()  # while a text waits, its job needs its record
    # A record that is still on its way would queue a deleted text again. The text loses its words
    # once the tenant's deletion, which came last, has been read.
    if is_finished and _comes_true(lambda: not outbox.of_tenant(name)):
        outbox.records.delete_many({"id": text_id} for text_id in texts)
    return findings


def _chat(settings: Mapping[str, str], name: str) -> list[Finding]:
    chats, inbox = Table(settings["CHATS_TABLE"]), Table(settings["INBOX_TABLE"])
    sender, reader = f"{name}-a", f"{name}-b"
    sort_keys = (chat_items.CONFIG, chat_items.MEMBER + sender, chat_items.MEMBER + reader)
    key = f"{chat_items.MESSAGE}{int(time.time() * 1000)}"
    items = [chat_items.source_key(name, sort_key) for sort_key in sort_keys]
    items.append(chat_items.source_key(name, key) | {"sender": sender, "text": "A probe."})

    def has_a_copy() -> bool:
        copies = inbox.items(Key("PK").eq(thread_partition(reader, name)))
        return any(copy.get("text") == "A probe." for copy in copies)

    with _written(chats, ("PartitionKey", "SortKey"), items):
        return _timed({"message to inbox": ("FanOutMessage", has_a_copy)})


_PROBES = {"rentals": _rentals, "chat": _chat}


@contextmanager
def _written(table: Table, key_names: Sequence[str], items: Sequence[Item]) -> Iterator[None]:
    """In order, and deleted in the reverse order, even if the probe is interrupted."""
    tried = []
    try:
        for item in items:
            tried.append({name: item[name] for name in key_names})
            table.put(item)
        yield
    finally:
        for key in reversed(tried):
            table.delete(key)


def _comes_true(has_happened: Callable[[], bool]) -> bool:
    end = time.time() + PATIENCE_SECONDS
    while not (happened := has_happened()) and time.time() < end:
        time.sleep(_POLL_SECONDS)
    return happened


def _timed(effects: _Effects) -> list[Finding]:
    started, took = time.time(), dict[str, float]()
    while len(took) < len(effects) and time.time() - started < PATIENCE_SECONDS:
        time.sleep(_POLL_SECONDS)
        for check, (_, has_happened) in effects.items():
            if check not in took and has_happened():
                took[check] = time.time() - started

    def verdict(check: str) -> Verdict:
        if check in took:
            return fine(f"It took effect within {took[check]:.1f} s.")
        return wrong(
            f"It had no effect in {PATIENCE_SECONDS} s",
            f"Run afterwrite status, and read the log of {effects[check][0]} with afterwrite logs",
        )

    return [Finding(f"probe {check}", *verdict(check)) for check in effects]
