"""What an item of the Tenants table, or a stream record of one, is filed as."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from afterwrite.core.changes import Change
from afterwrite.core.engine.check import Values
from afterwrite.core.engine.facts import Filing, Group, Version
from afterwrite.core.engine.patches import author_of, stamp_on
from afterwrite.core.errors import PartlyBad, explain
from afterwrite.core.items import Item, key_in
from afterwrite.core.moments import read_date
from afterwrite.rentals.items import (
    SORT_KEYS,
    TENANT,
    Charge,
    Lease,
    Payment,
    id_in,
    is_indexed,
    is_set,
    is_stale,
    kind_of,
    read_id,
)
from afterwrite.rentals.payment_statuses import counts
from afterwrite.rentals.rules.edits import Edit
from afterwrite.rentals.rules.filed import Arrival, Entry
from afterwrite.rentals.rules.tenant import Details
from afterwrite.rentals.settings import Policy
from afterwrite.rentals.statuses import layout
from afterwrite.rentals.statuses.layout import DETAILS, DUE, EDITS, STAMP, pack

FILED_KINDS = ("Payment", "Lease", "Charge")
_FILED_PREFIXES = tuple(SORT_KEYS[kind] for kind in ("Payment", "Lease", "Charge"))


@dataclass(frozen=True)
class Work:
    """What one record asks of a status function."""

    change: Change
    group: Group  # the tenant whose item it is, or the property itself
    filings: list[Filing] = field(default_factory=list)
    # For a payment, Lease or Charge:
    entry: Entry | None = None
    before: Entry | None = None

    @property
    def place(self) -> tuple[Group, str]:
        """Where `entry` is filed."""
        return place_of(self.change.new or {})


def read_record(change: Change, side: str, table_name: str, policy: Policy) -> Work | None:
    """None for a record that changes nothing that rentals reads, such as one of our own patch."""
    if not {"PK", "SK"} <= change.keys.keys():
        return None  # another table's
    sort_key = str(change.keys["SK"])
    if _if_filed(change.old) or _if_filed(change.new) or sort_key.startswith(_FILED_PREFIXES):
        change.require_images()
        return _of_a_filed_item(change, change.table != table_name, policy)
    if group := layout.group_of(change.keys):
        change.require_images()
        filings = _of_an_own_item(change, group, policy)
        is_overwritten = group.kind == side and _disturbs_our_patch(change)
        return Work(change, group, filings) if filings or is_overwritten else None
    return None


def values_of(item: Item, policy: Policy) -> Values:
    """The facts that an item in the table stands for. Raises ValueError if its keys are wrong."""
    if _if_filed(item):
        return {place_of(item): pack(entry_or_unreadable(item, policy))}
    group = layout.group_of(item)
    return {(group, DETAILS): pack(details_of(item, policy))} if group else {}


def has_sound_keys(item: Item) -> bool:
    """Whether it is one of rentals' items, and its keys say whose. `verify` names the others."""
    with suppress(ValueError):
        return bool(place_of(item) if _if_filed(item) else layout.group_of(item))
    return False


def wrong_type_of(item: Item) -> str | None:
    """Say so if an item has the key of a payment, Lease or Charge, and a `Type` that denies it."""
    has_our_key = str(item["PK"]).startswith(TENANT) and str(item["SK"]).startswith(_FILED_PREFIXES)
    if has_our_key and not _if_filed(item):
        return f"Type is {str(item['Type'])[:40]!r}, which is not what its SK says; correct Type"
    return None


def read_entry(item: Item, policy: Policy) -> Entry:
    """Read a payment, Lease or Charge. Raises ValueError with every cause."""
    kind, zone = kind_of(item), policy.time_zone
    if kind == "Lease":
        return Entry(lease=Lease.read(item, zone))
    if kind == "Charge":
        return Entry(charge=Charge.read(item, zone).model_copy(update={"note": None}))
    arrived = counts(item.get("status"), policy.paid_statuses)
    try:
        payment = Payment.read(item, zone).model_copy(update={"status": None})
    except ValueError:
        if arrived:
            raise
        return Entry(counts=False)  # whatever else is wrong with it changes nothing
    return Entry(payment=payment, counts=arrived, imported=is_set(item, "imported"))


def entry_or_unreadable(item: Item, policy: Policy) -> Entry:
    with suppress(ValueError):
        return read_entry(item, policy)
    return Entry(unreadable=True)


def place_of(item: Item) -> tuple[Group, str]:
    """Where a payment, Lease or Charge is filed. Its property is read apart from all the rest."""
    property_id = None
    with suppress(ValueError):
        property_id = read_id(item.get("propertyId"))
    return layout.property_group(property_id), layout.tenants_fact(id_in(item, TENANT), item["SK"])


def details_of(item: Item, policy: Policy) -> Details:
    try:
        paused_until = _date_in(item, "pausedUntil", policy)
    except ValueError:
        paused_until = date.max  # someone meant to pause them
    return Details(
        is_indexed=is_indexed(item),
        off_market=is_set(item, "offMarket"),
        shared=is_set(item, "shared"),
        paused_until=paused_until,
    )


def edit_of(item: Item, policy: Policy, **how_and_when: Any) -> Edit:
    """The edit that left a tenant's or a property's item so."""
    try:
        notify_on: Item = {"notify_on": _date_in(item, "notifyOn", policy)}
    except ValueError as error:
        notify_on = {"notify_on_problem": str(error)}
    return Edit(is_taken=layout.is_taken(item), **notify_on, **how_and_when)


def _of_a_filed_item(change: Change, is_sample: bool, policy: Policy) -> Work | None:
    old, new = _if_filed(change.old), _if_filed(change.new)
    if new is None and not str(change.keys["PK"]).startswith(TENANT):
        return None  # misfiled, so it never counted
    tenant, problem = layout.tenant_group(id_in(change.keys, TENANT)), None
    if change.is_insert and change.new:
        problem = wrong_type_of(change.new)
    try:
        entry = read_entry(new, policy) if new else None
    except ValueError as error:
        entry, problem = Entry(unreadable=True), explain(error)
    before = entry_or_unreadable(old, policy) if old else None
    is_in_place = old and new and place_of(old) == place_of(new)
    is_the_same = is_in_place and entry == before
    if is_the_same and not problem and not _mends_a_failure(old, new):
        return None

    filings, source = [], key_in(change.keys)
    if old and before:  # the Ledger may never have had it
        earlier = Version.old_image(change.version, pack(before))
        filings.append(Filing(*place_of(old), earlier, source))
    if old and not is_in_place:
        filings.append(Filing(*place_of(old), Version(change.version, None), source))
    if new and entry and (problem or not is_the_same):
        was_fresh = before and before.payment and not _is_stale(before.payment, change, policy)
        stale = False if was_fresh and not is_in_place else None
        note = pack(Arrival(inserted=change.is_insert, stale=stale))
        value = pack(entry.model_copy(update={"sample": is_sample}))
        filings.append(Filing(*place_of(new), Version(change.version, value, note=note), source))
    work = Work(change, tenant, filings, entry, before)
    if problem:
        raise PartlyBad(problem, work)
    return work


def _mends_a_failure(old: Item | None, new: Item | None) -> bool:
    """The old status may have been set aside, before PaidStatuses had that word."""
    return (old or {}).get("status") != (new or {}).get("status")


def _of_an_own_item(change: Change, group: Group, policy: Policy) -> list[Filing]:
    old, new, filings = change.old, change.new, []
    before, details = (image and pack(details_of(image, policy)) for image in (old, new))
    if before != details:
        filings.append(
            Filing(group, DETAILS, Version(change.version, details), key_in(change.keys))
        )
    for how in _edits_in(change):
        edit = edit_of(
            new or old or {}, policy, how=how, at=change.written_at, stamp=stamp_on(old, STAMP)
        )
        key = f"{EDITS}{change.version}#{how}"
        filings.append(Filing(group, key, Version(change.version, pack(edit))))
    return filings


def _edits_in(change: Change) -> list[str]:
    old, new, author = change.old, change.new, author_of(change, STAMP)
    if new is None:
        return [] if stamp_on(old, STAMP) else ["remove"]
    if author == "us":
        return []
    if old is None:
        return ["insert"]
    edits = []
    # A PutItem that leaves the status out says nothing of it.
    if author == "app" and new.get("status") and layout.is_taken(old) != layout.is_taken(new):
        edits.append("status")
    elif old.get("notifyOn") != new.get("notifyOn"):
        edits.append("notifyOn")
    if author == "app" and new.get("resumedAt") not in (None, old.get("resumedAt")):
        edits.append("resume")
    return edits


def _disturbs_our_patch(change: Change) -> bool:
    old, new = change.old or {}, change.new or {}
    is_changed = any(old.get(name) != new.get(name) for name in ("status", STAMP, DUE))
    return is_changed and author_of(change, STAMP) != "us"


def _is_stale(payment: Payment, change: Change, policy: Policy) -> bool:
    return is_stale(payment, policy.day_of(change.written_at))


def _date_in(item: Item, name: str, policy: Policy) -> date | None:
    return None if item.get(name) in (None, "", 0) else read_date(item[name], policy.time_zone)


def _if_filed(image: Item | None) -> Item | None:
    return image if image and kind_of(image) in FILED_KINDS else None
