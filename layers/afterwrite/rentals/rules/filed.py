"""A payment, Lease or Charge through time, from the versions that are filed of it."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import takewhile
from typing import NamedTuple

from afterwrite.core.engine.facts import Version
from afterwrite.core.items import Model
from afterwrite.rentals.items import RECENT_DAYS, Charge, Lease, Payment, is_stale
from afterwrite.rentals.settings import Policy


class Entry(Model):
    """What the rules read of one version of an item. Nothing else of it is filed."""

    payment: Payment | None = None
    lease: Lease | None = None
    charge: Charge | None = None
    counts: bool = True  # False for a payment whose money did not arrive
    imported: bool = False
    unreadable: bool = False
    sample: bool = False  # its record did not come from the Tenants table's stream

    @property
    def source(self) -> Payment | Lease | Charge | None:
        return self.payment or self.lease or self.charge

    @property
    def paid(self) -> Payment | None:
        return self.payment if self.counts else None


class Arrival(Model):
    """How a version came. What it leaves out is worked out from the version's time."""

    inserted: bool = False
    since: int | None = None
    stale: bool | None = None
    ours: bool | None = None


class Filed(Entry):
    """An item as of one version. If that is unreadable, it has the last good one's contents."""

    tenant_id: str
    sort_key: str
    since: int = 0  # when it was last new, in epoch seconds: see `_is_new`
    stale: bool = False  # its dates were long past when it was written
    post_dated: bool = False
    ours: bool = False  # written after the adoption, so we owe its receipt
    unheard: bool = False  # it began to count with no stream record to say so
    stopped_at: int | None = None  # when a payment that had counted ceased to


class Step(NamedTuple):
    """From `at` on, the item was `filed`. None if it was deleted, or moved to another property."""

    at: int
    tenant_id: str
    sort_key: str
    filed: Filed | None


def steps_of(
    tenant_id: str, sort_key: str, versions: Sequence[Version], policy: Policy
) -> list[Step]:
    """One for each version, in order."""
    steps: list[Step] = []
    blank = Filed(tenant_id=tenant_id, sort_key=sort_key)
    earlier: Filed | None = None
    for version, entry in zip(versions, _entries_of(versions, policy), strict=True):
        at, filed = version.at, None
        if entry:
            arrival = Arrival.model_validate_json(version.note or "{}")
            earlier = None if arrival.inserted else earlier
            if arrival.since is not None:
                at = arrival.since
            elif version.found and not steps:
                at = _presumed_time(entry, version.at, policy)
            filed = _following(earlier, blank, entry, arrival, version, at, policy)
        earlier = filed
        steps.append(Step(max(at, steps[-1].at if steps else 0), tenant_id, sort_key, filed))
    return steps


def _entries_of(versions: Sequence[Version], policy: Policy) -> list[Entry | None]:
    """Read each version. A deletion gives None.

    An adopted item that could not be read at first is taken to have been its correction all along.
    A payment that is corrected days later then explains the statuses that the adoption found.
    """
    entries = [Entry.model_validate_json(its.value) if its.value else None for its in versions]
    if policy.adopted_at and versions and versions[0].found and not versions[0].note:
        unreadable = len(list(takewhile(lambda entry: entry and entry.unreadable, entries)))
        if correction := next(iter(entries[unreadable:]), None):
            entries[:unreadable] = [correction] * unreadable
    return entries


def _presumed_time(entry: Entry, found_at: int, policy: Policy) -> int:
    """Date an item for which no record says when it was written.

    A payment dates from its paidOn. Anything else dates from when it was found, since a Lease may
    be backdated, and must not change what the app's earlier edits meant.
    """
    if entry.payment is None:
        return found_at
    return min(found_at, policy.start_of(entry.payment.paid_on + timedelta(days=1)) - 1)


def _following(
    earlier: Filed | None,
    blank: Filed,
    entry: Entry,
    arrival: Arrival,
    version: Version,
    at: int,
    policy: Policy,
) -> Filed:
    before = earlier or blank
    ours = before.ours if earlier else _is_ours(entry, arrival, version, policy)
    known: dict[str, object] = {"ours": ours if arrival.ours is None else arrival.ours}
    if entry.unreadable:
        return before.model_copy(update=known | {"unreadable": True})
    known |= dict(entry) | {"imported": entry.imported or before.imported}
    if _is_new(before, entry):
        known["since"] = at
    if payment := entry.payment:
        written_on = policy.day_of(version.at)
        stale = is_stale(payment, written_on) if arrival.stale is None else arrival.stale
        known["stale"] = stale and (before.stale or before.payment is None)
        if before.payment is None or before.payment.paid_on != payment.paid_on:
            known["post_dated"] = (payment.paid_on - written_on).days > 1
        is_recent = (written_on - payment.paid_on).days <= RECENT_DAYS
        known["unheard"] = version.found and is_recent and (before.unheard or not before.paid)
    known["stopped_at"] = None if entry.paid else at if before.paid else before.stopped_at
    return before.model_copy(update=known)


def _is_new(before: Filed, entry: Entry) -> bool:
    """Whether this version makes a payment count or reach further, or changes a Lease's end."""
    if entry.lease and before.lease:
        ends = [(its.ends_on, its.moved_out) for its in (before.lease, entry.lease)]
        return ends[0] != ends[1] or before.lease.starts_on != entry.lease.starts_on
    if entry.paid and before.paid:
        was, now = before.paid.expires_on, entry.paid.expires_on
        return now is not None and (was is None or now > was)
    return True


def _is_ours(entry: Entry, arrival: Arrival, version: Version, policy: Policy) -> bool:
    """Only its INSERT shows when it was written. Without one, a payment's own date has to."""
    if arrival.inserted or policy.adopted_at is None:
        return policy.is_ours(version.at)
    paid_at = policy.start_of(entry.payment.paid_on) if entry.payment else 0
    return policy.is_ours(paid_at) and paid_at <= version.at
