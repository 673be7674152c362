"""What releases 0.1.0 and 0.2.0 stored in the Ledger. No other module knows those formats.

They kept each item's latest version under `tenant#<id>` and under `property#<id>`, beside a
`!summary`. Those rows are read once, when their group is opened, and are then left as they are.
"""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from boto3.dynamodb.conditions import Key

from afterwrite.core.changes import seconds_in
from afterwrite.core.engine.facts import Filing, Group, Version
from afterwrite.core.engine.run import Run
from afterwrite.core.events import BusEvent
from afterwrite.core.items import Item, by_place, compose_key, place_of
from afterwrite.core.table import Table
from afterwrite.rentals.items import RECENT_DAYS, TENANT, is_set, notify_on_of, tenant_key
from afterwrite.rentals.rules import month_before
from afterwrite.rentals.rules.conclusions import Noted
from afterwrite.rentals.rules.edits import Edit, Opening
from afterwrite.rentals.rules.filed import Arrival, Entry
from afterwrite.rentals.settings import Policy
from afterwrite.rentals.statuses import layout, records
from afterwrite.rentals.statuses.layout import pack
from afterwrite.rentals.tables import Rentals

_SUMMARY = "!summary"
_FLAGS = ("noted", "waiting", "doubleLet")


class Earlier(NamedTuple):
    """What an earlier release knew of one group."""

    filings: list[Filing]
    opening: Opening | None  # None if it never decided this group


def of_a_property(rentals: Rentals, run: Run, now: str, group: Group) -> Earlier:
    summary, rows = _read(rentals.ledger, group)
    owed = _receipts_owed(rentals.ledger, rows)
    marks = summary.get("marks", {})
    filings = [_filing(group, row, owed, marks, rentals.policy) for row in rows]
    if not summary:
        return Earlier(filings, None)
    item, at = run.item(group), seconds_in(now)
    endings = [*_marked(marks), *_unmarked_lapses(rentals, summary, rows, item, at)]
    filings += [
        Filing(
            group,
            layout.tenants_fact(its.tenant_id, layout.EARLIER_ENDING),
            Version(now, pack(its)),
        )
        for its in endings
    ]
    is_unavailable = bool(item and layout.is_taken(item))
    was_ours = (
        summary.get("taken") or summary.get("maybeTakenOn") or (item and is_set(item, "offMarket"))
    )
    edits = [Edit(how="kept", at=at, is_taken=is_unavailable and not was_ours)]
    if item and summary.get("taken") and not (is_unavailable or summary.get("unfinished")):
        edits.append(Edit(how="status", at=at, is_taken=False))
    unsent = tuple(BusEvent(e["type"], e["id"], e["detail"]) for e in summary.get("toAnnounce", ()))
    return Earlier(filings, Opening(at=at, edits=tuple(edits), is_upgrade=True, unsent=unsent))


def of_a_tenant(rentals: Rentals, run: Run, now: str, group: Group) -> Earlier:
    summary, rows = _read(rentals.ledger, group)
    live = [(row, source) for row in rows if (source := _entry(row).source)]
    homes = {source.property_id: layout.property_group(source.property_id) for _, source in live}
    theirs = rentals.ledger.get_many(_summary_key(home) for home in homes.values())
    marks = {its["ownerId"]: its.get("marks", {}) for its in theirs}
    owed, policy = _receipts_owed(rentals.ledger, rows), rentals.policy
    filings = [
        _filing(homes[its.property_id], row, owed, marks.get(its.property_id, {}), policy)
        for row, its in live
    ]
    item, at = run.item(group), seconds_in(now)
    if not summary or not item:
        return Earlier(filings, None)
    edits = [records.edit_of(item, policy, how="kept", at=0)]
    if summary.get("hasPaid") or "leases" in summary:
        implied = (
            its["notifyOn"] for its in summary.get("leases", ()) if not its.get("propertyId")
        )
        own = summary.get("ownNotifyOn") or next(implied, None)
        edits = [Edit(how="kept", at=0, is_taken=True, notify_on=own)] if own else []
    was_holding = any(its.get("states", {}).get(group.id) == "holds" for its in theirs)
    was_made_active = was_holding and summary.get("entriesWhenSeen") == summary.get("rows")
    if was_made_active and not layout.is_taken(item):
        edits.append(Edit(how="status", at=at, is_taken=False))
    unsent = tuple(BusEvent(e["type"], e["id"], e["detail"]) for e in summary.get("toAnnounce", ()))
    return Earlier(filings, Opening(at=at, edits=tuple(edits), is_upgrade=True, unsent=unsent))


def flagged(ledger: Table) -> Iterator[Group]:
    """The tenants and properties of which an earlier release had something for `status` to say."""
    for flag in _FLAGS:
        for summary in ledger.items(Key("flagged").eq(flag), index="Flagged"):
            yield Group(summary["side"], summary["ownerId"])
            late = (note for note in summary.get("notes", ()) if note["kind"] == "late")
            yield from (layout.tenant_group(its) for note in late for its in note["tenantIds"])


def is_about(row: Item, tenant_id: str) -> bool:
    """Whether this is an earlier release's row that an erasure of this tenant must delete."""
    if row["PK"] == compose_key("tenant", tenant_id):
        return True
    if not row["PK"].startswith("property#"):
        return False
    if row["SK"] != _SUMMARY:
        return bool(row["SK"].split("#")[1] == compose_key(tenant_id))
    announced = (each["detail"]["tenantId"] for each in row.get("toAnnounce", ()))
    listed = (each["tenantId"] for each in row.get("tenancies", ()))
    named = (*row.get("states", ()), *row.get("marks", ()), *row.get("toTell", ()))
    return tenant_id in (*named, *announced, *listed)


def property_of(row: Item) -> Group | None:
    """The property that must be opened before this row of an earlier release is deleted."""
    if row["SK"] == _SUMMARY:
        return layout.property_group(row["ownerId"]) if row["side"] == "property" else None
    source = _entry(row).source
    return layout.property_group(source.property_id) if source else None


def _read(ledger: Table, group: Group) -> tuple[Item, list[Item]]:
    """The summary, and the rows of items that had not been deleted."""
    items = list(ledger.items(Key("PK").eq(compose_key(*group)))) if group.id else []
    summary = next((item for item in items if item["SK"] == _SUMMARY), {})
    return summary, [item for item in items if _entry(item).source]


def _summary_key(group: Group) -> Item:
    return {"PK": compose_key(*group), "SK": _SUMMARY}


def _entry(row: Item) -> Entry:
    kept = {name: row[name] for name in ("payment", "lease", "charge") if row.get(name)}
    if "charge" in kept:
        kept["charge"] = kept["charge"] | {"note": None}
    flags = {name: row[name] for name in ("counts", "imported", "sample") if name in row}
    return Entry.model_validate(kept | flags)


def _receipt_key(row: Item) -> Item:
    """0.1.0 marked a payment as ours in a row of its own."""
    return {
        "PK": compose_key("tenant", row["tenantId"]),
        "SK": compose_key("receipt", row["paymentKey"]),
    }


def _is_first_release(row: Item) -> bool:
    return row.get("inherited") is not False


def _receipts_owed(ledger: Table, rows: Sequence[Item]) -> set[tuple[str, str]]:
    return set(
        by_place(ledger.get_many(_receipt_key(row) for row in rows if _is_first_release(row)))
    )


def _filing(
    home: Group, row: Item, owed: set[tuple[str, str]], marks: Item, policy: Policy
) -> Filing:
    is_ours = row.get("ours") or place_of(_receipt_key(row)) in owed
    lived_there = marks.get(row["tenantId"], {}).get("sitting")
    arrival = Arrival(
        since=int(row.get("since", 0)),
        stale=bool(row.get("stale")) and not lived_there,
        ours=bool(is_ours or not (policy.adopted_at or _is_first_release(row))),
    )
    version = Version(row["version"], pack(_entry(row)), bool(row.get("unheard")), pack(arrival))
    source = {"PK": TENANT + row["tenantId"], "SK": row["paymentKey"]}
    return Filing(home, layout.tenants_fact(row["tenantId"], row["paymentKey"]), version, source)


def _marked(marks: Item) -> Iterator[Noted]:
    for tenant_id, its in marks.items():
        if ending := its.get("ending"):
            yield Noted(
                reason=ending["reason"], at=int(ending["renewedAt"]) + 1, tenant_id=tenant_id
            )


def _unmarked_lapses(
    rentals: Rentals, summary: Item, rows: Sequence[Item], home: Item | None, now: int
) -> Iterator[Noted]:
    """In 0.1.0 every unpaid tenancy lapsed, unrecorded. So the statuses have to show it."""
    policy, ends = rentals.policy, dict[str, date]()
    for row in rows:
        if (payment := _entry(row).paid) and payment.expires_on:
            ends[row["tenantId"]] = max(payment.expires_on, ends.get(row["tenantId"], date.min))
    today, grace = (
        policy.day_of(now),
        RECENT_DAYS if policy.grace_days is None else policy.grace_days,
    )
    first_release = {row["tenantId"] for row in rows if _is_first_release(row)}
    over = [
        t
        for t in sorted(first_release - set(summary.get("states", ())))
        if ends.get(t, today) < today
    ]
    items = by_place(rentals.tenants.get_many(map(tenant_key, over)))
    for tenant_id in over:
        tenant, end = items.get(place_of(tenant_key(tenant_id))), ends[tenant_id]
        is_idle = any(item and not layout.is_taken(item) for item in (tenant, home))
        # Later tenancies may be what keeps both taken. If there are none, its grace was longer.
        is_their_last = notify_on_of(tenant or {}, policy.time_zone) == month_before(end)
        is_followed = not is_their_last or max(ends.values()) > end
        if is_idle or ((today - end).days > grace and is_followed):
            yield Noted(reason="lapsed", at=policy.start_of(end), tenant_id=tenant_id)
