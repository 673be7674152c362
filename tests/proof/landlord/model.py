"""Who lives where, from the app's writes in the order of their times."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, tzinfo

from tests.proof.landlord.records import (
    FOREVER,
    Charge,
    Lease,
    Payment,
    add_months,
    day_in,
    days,
    read,
)
from tests.proof.landlord.tenancy import Home, Tenancy

DAY = 86400


@dataclass(frozen=True)
class Settings:
    zone: tzinfo = UTC
    grace: int | None = None
    adopted_at: float = 0  # the writes before it are what the table held then

    def day_of(self, second):
        return datetime.fromtimestamp(second, self.zone).date()

    def start_of(self, day):
        return int(datetime.combine(day, time.min, self.zone).timestamp())


@dataclass
class Tenant:
    item: dict | None = None  # as the app last wrote it
    tenancies: dict = field(default_factory=dict)  # by property
    unreadable: set = field(default_factory=set)  # sort keys
    has_paid: bool = False  # ever
    notify_on: date | None = None  # the app's own, given before any payment
    made_active_at: int | None = None
    came_with_notify_on: bool = False  # when the app last made them Active
    doubts: list = field(default_factory=list)  # (second, tenancy, the status that was set)
    resumed_at: int = 0

    def was_just_made_active(self, second):
        return self.made_active_at is not None and second - self.made_active_at <= DAY

    def explain_not_active(self):
        """The latest NotActive was half of a release, and takes the place of every earlier one."""
        self.doubts = [doubt for doubt in self.doubts if doubt[2] != "NotActive"]

    def own_end(self, today):
        """Return the end that the app's notifyOn stands for, until rent takes its place."""
        tenancies = self.tenancies.values()
        if not self.notify_on or any(tenancy.leases for tenancy in tenancies):
            return None
        end = add_months(self.notify_on, 1)
        paid = (tenancy.paid_until for tenancy in tenancies if tenancy.alone and tenancy.claims)
        return None if any(until >= end or today > end for until in paid) else end

    @property
    def own_last_day(self):
        unpaid = (
            tenancy for tenancy in self.tenancies.values() if not (tenancy.alone and tenancy.claims)
        )
        return min((tenancy.last_day for tenancy in unpaid), default=FOREVER)


class Model:
    def __init__(self, writes, settings):
        self.settings = settings
        self.tenants, self.homes = defaultdict(Tenant), defaultdict(Home)
        self._writes, self._versions = writes, _versions(writes, settings)
        adopted = [write for write in writes if write.at < settings.adopted_at]
        if adopted:
            self._adopt(adopted)
        today = adopted and settings.day_of(settings.adopted_at)
        for write in sorted(writes[len(adopted) :], key=_order):
            day = settings.day_of(write.at)
            if today and day > today:
                self._pass_days(today, day)
            today = day
            self._apply(write, today)
        self._last_day = today

    # The answers.

    def tenant_statuses(self, today):
        """Return each tenant's status and notifyOn."""
        found = {}
        for name, tenant in self.tenants.items():
            if tenant.item:
                is_active = self.lives_on_own_word(tenant, today) or any(
                    tenancy.holds(today) for tenancy in tenant.tenancies.values()
                )
                found[name] = "Active" if is_active else "NotActive", _notify_on(tenant, today)
        return found

    def home_statuses(self, today):
        if self._last_day and today > self._last_day:
            self._pass_days(self._last_day, today)
        return {
            name: "NotAvailable" if _is_unavailable(home, today) else "Available"
            for name, home in self.homes.items()
            if home.item
        }

    def lives_on_own_word(self, tenant, today):
        end, grace = tenant.own_end(today), self.settings.grace
        has_lapsed = end and grace is not None and today > end + days(grace)
        return bool(end) and not has_lapsed and today <= tenant.own_last_day

    def may_have_left(self, tenant, today):
        for second, tenancy, edit in tenant.doubts:
            answering = [tenancy] if edit == "Available" else tenant.tenancies.values()
            answered_at = max(tenant.resumed_at, *(each.answered_at for each in answering))
            if second > answered_at and tenancy.holds(today):
                return True
        return False

    # The writes.

    def _apply(self, write, today):
        if write.key == "property":
            self._write_home(write, today)
        elif write.key == "tenant":
            self._write_tenant(write, today)
        else:
            self._write_record(write, today)
            self._undo_withdrawals(write.second, today)

    def _write_record(self, write, today):
        tenant, record = self.tenants[write.owner], self._versions[write]
        is_unreadable = write.new and not read(write.key, write.new)
        (tenant.unreadable.add if is_unreadable else tenant.unreadable.discard)(write.key)
        before = None
        for tenancy in tenant.tenancies.values():
            before = tenancy.records.pop(write.key, before)
        if not record:
            return
        if record.home not in tenant.tenancies:
            home = self.homes[record.home]
            home.tenancies.append(Tenancy(write.owner, record.home, home, self.settings.grace))
            tenant.tenancies[record.home] = home.tenancies[-1]
        tenancy = tenant.tenancies[record.home]
        if isinstance(record, Payment):
            is_old = max(record.paid_on, record.until or date.min) < today - days(31)
            if before and before.home == record.home:
                is_history = is_old and before.is_history
            else:
                is_history = is_old and not (
                    record.until and self._lives_there(tenant, tenancy, record, write.second)
                )
            record = replace(record, is_history=bool(is_history))
            is_first = record.counts and record.until and not tenant.has_paid
            if is_first and add_months(record.until, -1) == tenant.notify_on:
                tenant.notify_on = None  # the app wrote it for this payment
            tenant.has_paid |= record.counts
        tenant.has_paid |= isinstance(record, Lease)
        tenancy.records[write.key] = record

    def _lives_there(self, tenant, tenancy, paid, second):
        today = self.settings.day_of(max(second, self.settings.adopted_at))
        if tenancy.claims:
            return True
        if not paid.counts or any(lease.starts < paid.until for lease in tenancy.leases):
            return False
        is_active = tenant.was_just_made_active(second) or tenant.came_with_notify_on
        is_taken = tenancy.home.withdrawals or tenancy.home.is_held(today)
        if second < self.settings.adopted_at:
            is_taken = (tenancy.home.item or {}).get("status") == "NotAvailable"
        if is_active and is_taken:
            tenancy.home.withdrawals = []  # it was unavailable because they lived there
            return True
        return False

    def _write_tenant(self, write, today):
        tenant, old, new = self.tenants[write.owner], write.old or {}, write.new or {}
        tenant.item = write.new
        if write.erases:
            for tenancy in tenant.tenancies.values():
                tenancy.home.tenancies.remove(tenancy)
                if (stay := tenancy.stay) and stay.begins <= today:
                    tenancy.home.erased_stays.append(
                        stay._replace(reaches=min(stay.reaches, today))
                    )
            del self.tenants[write.owner]
            return
        if new.get("resumedAt") and new["resumedAt"] != old.get("resumedAt"):
            tenant.resumed_at = write.second
        is_active = new.get("status") == "Active"
        sets_status = write.edit or not (old and new)
        if sets_status and new:
            tenant.made_active_at = write.second if is_active else None
            tenant.came_with_notify_on = False
        if (sets_status or old.get("notifyOn") != new.get("notifyOn")) and not tenant.has_paid:
            is_meant = is_active or tenant.was_just_made_active(write.second)
            tenant.notify_on = day_in(new.get("notifyOn")) if is_meant else None
            tenant.came_with_notify_on = (
                bool(tenant.notify_on) if new else tenant.came_with_notify_on
            )
        if (
            write.edit == "NotActive"
            and tenant.notify_on
            and today > add_months(tenant.notify_on, 1)
        ):
            tenant.notify_on = None
        if new and not old and tenant.has_paid:
            tenant.notify_on = None
        if write.edit == "NotActive":
            self._doubt(tenant, write, today)

    def _doubt(self, tenant, write, today):
        """A NotActive takes the place of any earlier one."""
        held = [each for each in tenant.tenancies.values() if each.holds(today)]
        tenant.doubts = [d for d in tenant.doubts if d[1] not in held or d[2] != write.edit]
        tenant.doubts += [(write.second, tenancy, write.edit) for tenancy in held]
        if self._releases_within_a_day(write, today):
            tenant.explain_not_active()

    def _releases_within_a_day(self, write, today):
        return any(
            0 <= write.second - (tenancy.released_at or -DAY) <= DAY and not tenancy.holds(today)
            for tenancy in self.tenants[write.owner].tenancies.values()
        )

    def _write_home(self, write, today):
        home = self.homes[write.owner]
        is_first, home.item = not home.was_added, write.new
        home.was_added = True
        if write.new and not write.old:
            is_let = not is_first and not home.withdrawals and home.is_held(today)
            is_off = write.new["status"] == "NotAvailable" and not is_let
            home.withdrawals = [None] if is_off else []
        elif write.edit == "NotAvailable":
            if not home.is_held(today) and not self._is_taken_back(write):
                home.withdrawals.append(write.second)
        elif write.edit == "Available":
            home.withdrawals = []
            holders = [tenancy for tenancy in home.tenancies if tenancy.holds(today)]
            released = [each for each in holders if self._is_released(each, write.second, today)]
            for tenancy in released:
                tenant = self.tenants[tenancy.tenant]
                tenancy.ended_at = tenancy.released_at = write.second
                if any(
                    0 <= write.second - at <= DAY for at in self._set_not_active(tenancy.tenant)
                ):
                    tenant.explain_not_active()
            for tenancy in [] if released else holders:
                self.tenants[tenancy.tenant].doubts.append((write.second, tenancy, write.edit))

    def _is_released(self, tenancy, second, today):
        is_over = today > (tenancy.paid_until or FOREVER)
        return tenancy.holds_alone(today) and (is_over or self._is_let_go(tenancy, second))

    def _is_taken_back(self, write):
        """Whether the app set the property Available again within the same second."""
        later = self._writes[self._writes.index(write) + 1 :]
        same = [each for each in later if (each.owner, each.second) == (write.owner, write.second)]
        return any(each.edit == "Available" for each in same)

    def _set_not_active(self, name):
        return [w.second for w in self._writes if w.owner == name and w.edit == "NotActive"]

    def _is_let_go(self, tenancy, second):
        """Whether the tenant is set NotActive within a day, with no new payment between."""
        paid_at = [
            record.new_at
            for write, record in self._versions.items()
            if write.owner == tenancy.tenant and isinstance(record, Payment)
            if record.counts
            and record.home == tenancy.home_id
            and (record.renews or (record.deposit and tenancy.paid_until is None))
        ]
        return any(
            abs(at - second) <= DAY
            and not any(min(at, second) <= paid < max(at, second) for paid in paid_at)
            for at in self._set_not_active(tenancy.tenant)
        )

    def _undo_withdrawals(self, second, today):
        """The app was only quicker than the stack, if a tenancy takes the property within a day."""
        for home in self.homes.values():
            if any(home.withdrawals) and home.is_held(today):
                home.withdrawals = [at for at in home.withdrawals if not at or second - at > DAY]

    def _pass_days(self, last, today):
        """No write was made between these two days."""
        self._undo_withdrawals(self.settings.start_of(last + days(1)), last + days(1))
        for home in self.homes.values():
            for tenancy in home.tenancies:
                if tenancy.is_past_grace(today - days(1)) and not tenancy.leases:
                    first = max(last, tenancy.paid_until + days(self.settings.grace + 1))
                    if tenancy.claims and not tenancy.has_ended:
                        tenancy.ended_at = self.settings.start_of(first + days(1))

    def _adopt(self, writes):
        second = int(self.settings.adopted_at)
        today, grace = self.settings.day_of(second), self.settings.grace
        for write in sorted(writes, key=lambda write: write.new.get("paidOn", "")):
            self._apply(write, today)
        recently = today - days(31 if grace is None else grace)
        for home in self.homes.values():
            ends = (tenancy.paid_until or date.min for tenancy in home.tenancies)
            is_taken = home.is_held(today) or any(end >= recently for end in ends)
            home.withdrawals = [second] if home.withdrawals and not is_taken else []
            for tenancy in home.tenancies:
                item, until = self.tenants[tenancy.tenant].item, tenancy.paid_until
                if tenancy.claims and tenancy.is_past_grace(today - days(1)):
                    tenancy.ended_at = second
                if not (item and until and until < today and home.item):
                    continue
                has_moved = (day_in(item.get("notifyOn")) or date.min) > add_months(until, -1)
                if home.item["status"] == "Available" and (item["status"] != "Active" or has_moved):
                    tenancy.ended_at = tenancy.released_at = second


def _notify_on(tenant, today):
    if not tenant.has_paid:
        return day_in(tenant.item.get("notifyOn"))
    own = tenant.own_end(today)
    ends = [t.terms[-1].ends if t.leases else t.paid_until for t in tenant.tenancies.values()]
    end = max(filter(None, [own, *ends]), default=FOREVER)
    return tenant.notify_on if end == own else None if end == FOREVER else add_months(end, -1)


def _is_unavailable(home, today):
    return bool(home.withdrawals or (home.item or {}).get("offMarket") or home.is_held(today))


def _order(write):
    """Within a second: a new property, Available and tenants, the rest, then NotAvailable."""
    is_new_home = write.key == "property" and not write.old
    is_tenant = write.key == "tenant" and not write.erases
    place = 1 if is_tenant else {"Available": 1, "NotAvailable": 3}.get(write.edit, 2)
    is_deleted_record = write.new is None and write.key not in ("tenant", "property")
    return write.second, 0 if is_new_home else place, is_deleted_record


def _versions(writes, settings):
    """Return, for each write of a payment, Lease or Charge, the version that then counts."""
    versions, latest = {}, {}
    for write in writes:
        if write.erases:
            latest = {place: record for place, record in latest.items() if place[0] != write.owner}
        if write.key in ("tenant", "property"):
            continue
        before = latest.get((write.owner, write.key))
        record = write.new and read(write.key, write.new)
        if write.new and not record:
            record = before if before and before.home == write.new.get("propertyId") else None
        elif isinstance(record, Payment):
            record = _dated(record, before, write, settings)
        elif record and not isinstance(record, Charge):
            is_same = before and _extent(before) == _extent(record)
            record = replace(record, new_at=before.new_at if is_same else write.second)
        versions[write] = latest[write.owner, write.key] = record
    return versions


def _extent(record):
    """Return what a Lease or a move-out says of the tenant's stay. A new rent says nothing."""
    if isinstance(record, Lease):
        return record.home, record.starts, record.ends, record.moved_out
    return record.home, record.last_day


def _dated(paid, before, write, settings):
    """Add when the payment was new, and whether it is post-dated."""
    today = settings.day_of(write.at)
    is_ahead = paid.paid_on > today + days(1)
    is_as_before = before and (before.paid_on, before.home) == (paid.paid_on, paid.home)
    is_post_dated = before.is_post_dated if is_as_before else is_ahead
    is_adopted = write.at < settings.adopted_at or bool(before and before.is_adopted)
    paid = replace(paid, is_post_dated=is_post_dated, is_adopted=is_adopted)
    if write.at < settings.adopted_at:
        made_on = min(paid.paid_on, today)
        return replace(paid, new_at=settings.start_of(made_on), new_on=made_on)
    was_here = before and before.counts and before.home == paid.home
    if was_here and (paid.until or date.min) <= (before.until or date.min):
        return replace(paid, new_at=before.new_at, new_on=before.new_on)
    return replace(paid, new_at=write.second, new_on=today)
