"""Which texts are due to a tenant on a date, and their words."""

import calendar
from datetime import date
from decimal import Decimal
from itertools import groupby

from tests.proof.landlord.records import CENT, FOREVER, Payment, add_months, day_in, days
from tests.proof.landlord.tenancy import rent_days

# They show every amount and date. With the property in each, no two tenancies' texts read alike.
WORDINGS = {
    "ReceiptText": "{name} at {property} paid {amount} until {date}",
    "LeaseReceiptText": "{name} at {property} paid {amount} balance {balance}. {standing}",
    "PlainReceiptText": "{name} at {property} paid {amount} on {date}",
    "DepositText": "{name} at {property} left {amount} on {date}",
    "ReminderText": "{name} at {property} must renew by {date}",
    "LeaseReminderText": "{name} at {property} must pay {amount} by {date} balance {balance}",
    "OverdueText": "{name} at {property} owes {amount} since {date}",
}
REMINDER_DAYS, OVERDUE_DAYS = (7, 0), (3, 10)
_TEN_YEARS = 3660


def texts_due(model, name, today, deferred_days=()):
    """Return the words of each text that is true now, by its cause. A cause has one text for good.

    A cause begins with the tenant and the kind of text, and ends with what it is about.
    `deferred_days` are the earlier days on which the tenant's texts were deferred.
    """
    tenant = model.tenants.get(name)
    if not (tenant and tenant.item) or tenant.item.get("smsOptOut") or tenant.item["phone"] == "?":
        return {}
    books, found = Books(tenant, today), {}

    def add(cause, home, wording, **values):
        values |= {"name": name, "property": home}
        words = WORDINGS[wording].format_map({n: _spelled(v) for n, v in values.items()})
        found[name, *cause] = " ".join(words.split())

    for home, tenancy in tenant.tenancies.items():
        for key, paid in tenancy.records.items():
            if isinstance(paid, Payment) and (receipt := _receipt(paid, tenancy, tenant, books)):
                add(
                    ("receipt", key, None),
                    home,
                    receipt.pop("wording"),
                    amount=paid.amount,
                    **receipt,
                )
    if is_deferred(model, name, today):
        return found
    chasing = Chasing(books, deferred_days)
    reasons = [(home, *each) for home, t in tenant.tenancies.items() for each in chasing.of(t)]
    end = tenant.own_end(today)
    if model.lives_on_own_word(tenant, today) and end < tenant.own_last_day:
        reasons += [
            ("your home", *each) for each in chasing.to_renew(end, date.min, tenant.notify_on)
        ]
    for home, wording, day, values in reasons:
        if model.settings.start_of(day) >= model.settings.adopted_at:
            kind = ("overdue",) if wording == "OverdueText" else ("reminder", values["date"])
            is_for_a_lease = not isinstance(values.get("amount", ""), str)
            add((*kind, day, (home, is_for_a_lease)), home, wording, **values)
    return found


def is_deferred(model, name, today):
    tenant = model.tenants[name]
    paused_until = day_in((tenant.item or {}).get("pausedUntil")) or date.min
    rolled = [each for each in tenant.tenancies.values() if each.has_rolled_on]
    return bool(
        tenant.unreadable
        or any(each.has_unplaced_payment for each in tenant.tenancies.values())
        or today <= paused_until
        or model.may_have_left(tenant, today)
        or any(each.holds(today) or Books(tenant, today).balance(each) > 0 for each in rolled)
    )


class Books:
    """What a tenant owes under each Lease, once credit has followed them."""

    def __init__(self, tenant, today, ahead=45):
        ends = [tenancy.terms[-1].ends for tenancy in tenant.tenancies.values() if tenancy.leases]
        if len(ends) > 1 and min(ends) < today:
            ahead = _TEN_YEARS  # credit may go to a debt that is far off
        self.tenant, self.today, self.ahead = tenant, today, ahead
        self.unpaid, self._balances, spare = {}, {}, {}
        for tenancy in tenant.tenancies.values():
            if leases := tenancy.terms:
                debts = tenancy.debts(leases, max(today, leases[-1].starts) + days(ahead))
                money = sum(paid.amount for paid in tenancy.rent_payments(today))
                self._balances[tenancy] = sum(a for due, a in debts if due <= today) - money
                self.unpaid[tenancy] = _settled(debts, money, today)
                if leases[-1].ends < today:  # what it will not need on any day from now on
                    coming = {max(due, today) for due, _ in debts} | {today}
                    most = max(sum(a for due, a in debts if due <= day) for day in coming)
                    spare[tenancy] = max(0, money - most)
        owed = [(due, t.home_id, t) for t, unpaid in self.unpaid.items() for due in unpaid]
        for due, _, tenancy in sorted(owed):
            for giver in spare:
                given = min(spare[giver], self.unpaid[tenancy][due])
                spare[giver] -= given
                self.unpaid[tenancy][due] -= given
                self._balances[giver] += given
                self._balances[tenancy] -= given
            if self.unpaid[tenancy][due] < CENT:
                crumb = self.unpaid[tenancy].pop(due)  # it goes with the next debt
                for following in list(self.unpaid[tenancy])[:1]:
                    self.unpaid[tenancy][following] += crumb

    def balance(self, tenancy):
        return self._balances[tenancy] if abs(self._balances[tenancy]) >= CENT else Decimal(0)

    def first_unpaid(self, tenancy):
        """Return the first day that is not covered, within ten years, and what is left of it."""
        if self.unpaid[tenancy] or self.ahead == _TEN_YEARS:
            return min(self.unpaid[tenancy].items(), default=(None, 0))
        return Books(self.tenant, self.today, _TEN_YEARS).first_unpaid(tenancy)


def _settled(debts, money, today):
    """Pay the oldest debt first. Return what is left of each day's."""
    credits = [(due, amount) for due, amount in debts if amount < 0 and due <= today]
    money, unpaid = money - sum(amount for _, amount in credits), {}
    for due, its in groupby(debts, lambda debt: debt[0]):
        money -= sum(debt[1] for debt in its if debt not in credits)
        if money <= -CENT:
            unpaid[due], money = -money, 0
    return unpaid


def _receipt(paid, tenancy, tenant, books):
    """Return the receipt's wording and values, or None if the payment earns none now."""
    today = books.today
    is_recent = paid.paid_on >= today - days(31) or (paid.until or date.min) >= today
    is_unreadable = any(tenancy.records.get(key) is paid for key in tenant.unreadable)
    if paid.imported or is_unreadable or paid.is_adopted:
        return None
    if not (paid.counts and paid.amount and is_recent and paid.has_come(today)):
        return None
    if paid.deposit:
        return {"wording": "DepositText", "date": paid.paid_on}
    if paid in tenancy.alone:
        return {"wording": "ReceiptText", "date": paid.until}
    if not tenancy.leases:
        return None
    if tenant.unreadable or tenancy.has_rolled_on or paid.paid_on <= tenancy.opening[0]:
        return {"wording": "PlainReceiptText", "date": paid.paid_on}
    standing = _standing(tenancy, books)
    return {"wording": "LeaseReceiptText", "balance": books.balance(tenancy), "standing": standing}


def _standing(tenancy, books):
    if (balance := books.balance(tenancy)) > 0:
        return f"You still owe {_spelled(balance)}."
    (due, left), leases = books.first_unpaid(tenancy), tenancy.leases
    if due and due <= leases[0].starts:
        return f"{_spelled(left)} is still to pay by {_spelled(due)}."
    until = min(due - days(1) if due else FOREVER, leases[-1].ends)
    return "You owe nothing." if until == FOREVER else f"You are paid until {_spelled(until)}."


class Chasing:
    """Reminders and overdue texts, each as its wording, the day that it is for, and its values."""

    def __init__(self, books, deferred_days):
        self.books, self.today, self.deferred_days = books, books.today, deferred_days

    def of(self, tenancy):
        by_lease = self._to_pay(tenancy) if tenancy.leases else []
        until = tenancy.paid_until
        if not (until and tenancy.holds_alone(self.today)) or tenancy.last_day <= until:
            return by_lease
        if any(lease.starts <= until + days(1) for lease in tenancy.leases):
            return by_lease
        set_on = min(paid.paid_on for paid in tenancy.alone if paid.until == until)
        notice = add_months(until, -1) if until - set_on >= days(60) else date.min
        return by_lease + self.to_renew(until, set_on, notice)

    def to_renew(self, until, set_on, notice):
        if self.today > until:
            return self._overdue([until], "the full amount")
        day = self._latest_reminder(until, set_on, notice)
        return [("ReminderText", day, {"date": until})] if day else []

    def _to_pay(self, tenancy):
        unpaid, balance = self.books.unpaid[tenancy], self.books.balance(tenancy)
        rents = rent_days(tenancy.terms, self.today + days(31))
        ends = {due: end for due, _, end in rents if due > tenancy.opening[0]}
        reasons = self._overdue(sorted(unpaid), balance) if balance > 0 else []
        for due in (due for due in unpaid if self.today <= due <= self.today + days(31)):
            previous = max((day for day in ends if day < due and due in ends), default=date.min)
            notice = add_months(due, -1) if ends.get(due, due) - due >= days(60) else date.min
            day = self._latest_reminder(due, previous, notice)
            if day and due != tenancy.opening[0]:
                values = {"date": due, "amount": unpaid[due], "balance": balance}
                reasons.append(("LeaseReminderText", day, values))
        return reasons

    def _latest_reminder(self, due, after, notice):
        planned = [notice, *(due - days(before) for before in REMINDER_DAYS)]
        return max((day for day in planned if after < day <= self.today), default=None)

    def _overdue(self, due_dates, amount):
        planned = [(due + days(late), due) for due in due_dates for late in OVERDUE_DAYS]
        come = [(day, due) for day, due in planned if day <= self.today]
        if not come:
            return []
        day = max(day for day, _ in come)
        excused = sum(day <= each < self.today for each in self.deferred_days)
        values = {"date": min(due for on, due in come if on == day), "amount": amount}
        return [("OverdueText", day, values)] if (self.today - day).days - excused <= 3 else []


def _spelled(value):
    if isinstance(value, date):
        return f"{value.day} {calendar.month_abbr[value.month]} {value.year}"
    if isinstance(value, str):
        return value
    return f"{value:,.3f}".removesuffix("0").removesuffix(".00")
