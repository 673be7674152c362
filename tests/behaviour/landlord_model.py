"""The rentals rules again, written from the manual with the standard library alone."""

import calendar
from collections import Counter
from datetime import date, timedelta

GRACE = timedelta(days=31)


def add_months(day, months):
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def spelled(day):
    return f"{day.day} {calendar.month_abbr[day.month]} {day.year}"


class Model:
    def __init__(self):
        self.tenants = {}  # id: (status, notifyOn)
        self.properties = {}  # id: status
        self.off_market = set()
        self.payments = {}  # id: the payment as it last made sense
        self.awaiting_receipt = set()
        self.reminded = Counter()
        self.texts = Counter()

    def add_tenant(self, tenant, today):
        self.tenants[tenant] = ("NotActive", None)
        self._look_at_tenant(tenant, today)

    def add_property(self, home, today, *, off_market):
        self.off_market |= {home} if off_market else set()
        self.properties[home] = "NotAvailable" if off_market else "Available"
        self._look_at_property(home, today)

    def write_payment(self, key, payment, today, *, is_new=False):
        """`payment` is None for a refund."""
        before = self.payments.pop(key, None)
        if payment:
            self.payments[key] = payment
        if is_new:
            self.awaiting_receipt.add(key)
        for version in filter(None, (before, payment)):
            self._look_at_tenant(version.tenant, today)
            self._look_at_property(version.home, today)

    def run_job(self, today):
        for home in self.properties:
            self._look_at_property(home, today)
        for tenant in self.tenants:
            self._look_at_tenant(tenant, today)
            own = [paid for paid in self.payments.values() if paid.tenant == tenant]
            leases = [[p for p in own if p.home == home] for home in {paid.home for paid in own}]
            due = Counter(filter(None, (self._due(tenant, lease, today) for lease in leases)))
            for (_, end, _), count in (due - self.reminded).items():
                self.texts[f"{tenant} owes {spelled(end)}"] += count
            for reminder, count in due.items():
                self.reminded[reminder] = max(count, self.reminded[reminder])

    def _due(self, tenant, lease, today):
        end = max(paid.until for paid in lease)
        set_on = min(paid.paid_on for paid in lease if paid.until == end)
        days = [add_months(end, -1), end - timedelta(days=7), end]
        due = max((day for day in days if set_on < day <= today), default=None)
        return (tenant, end, due) if due and today <= end else None

    def _look_at_tenant(self, tenant, today):
        if tenant not in self.tenants:
            return
        own = {key: paid for key, paid in self.payments.items() if paid.tenant == tenant}
        end = max((paid.until for paid in own.values()), default=None)
        status = "Active" if end and today <= end + GRACE else "NotActive"
        self.tenants[tenant] = (status, end and add_months(end, -1))
        for key in own.keys() & self.awaiting_receipt:
            if own[key].until >= today:
                self.awaiting_receipt.remove(key)
                self.texts[f"{tenant} paid {own[key].amount} {spelled(own[key].until)}"] += 1

    def _look_at_property(self, home, today):
        if home in self.properties and home not in self.off_market:
            held = any(p.home == home and today <= p.until + GRACE for p in self.payments.values())
            self.properties[home] = "NotAvailable" if held else "Available"
