"""On which days a tenant is reminded, or told that rent is overdue."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from itertools import takewhile
from typing import Literal, NamedTuple

from afterwrite.rentals.items import RECENT_DAYS, Payment, period_length
from afterwrite.rentals.rules import month_before
from afterwrite.rentals.rules.balance import balance_of, rent_due, unpaid
from afterwrite.rentals.rules.deferral import Deferral, is_too_late
from afterwrite.rentals.rules.occupancy import Standing, leaves_on, turning_days
from afterwrite.rentals.rules.tenancy import Cover, Tenancy
from afterwrite.rentals.rules.tenant import Tenant
from afterwrite.rentals.settings import Policy

_LONG_ENOUGH_FOR_A_MONTHS_NOTICE = 60


class Due(NamedTuple):
    """One reason to text a tenant."""

    kind: Literal["reminder", "overdue"]
    property_id: str | None
    due_on: date  # the due date, or the paid-until date
    text_on: date
    amount: Decimal | None = None  # to pay; known only with a Lease
    balance: Decimal | None = None

    @property
    def name(self) -> str:
        """Tells it from the tenant's other reasons. Names sort by the day of their text."""
        due_on = self.due_on if self.kind == "reminder" else "overdue"
        return f"{self.text_on} {due_on} {self.amount is None:d} {self.property_id}"


def dues_of(
    tenant: Tenant, standings: Iterable[Standing], today: date, policy: Policy
) -> list[Due]:
    """Return each reason to text the tenant that day, oldest first, deferred or not."""
    dues = [due for each in standings for due in texts_due(each, today, policy, tenant.deferral)]
    names = in_order_of_arising(tenant.due_names, dues)
    return sorted(dues, key=lambda due: names.index(due.name))


def in_order_of_arising(earlier: Iterable[str], dues: Sequence[Due]) -> tuple[str, ...]:
    """The earlier names, less those for days that are over, and then the new ones."""
    first_day = str(min((due.text_on for due in dues), default=date.max))
    kept = (name for name in earlier if name >= first_day)
    return tuple(dict.fromkeys([*kept, *(due.name for due in dues)]))


def texts_due(
    standing: Standing, today: date, policy: Policy, deferral: Deferral | None = None
) -> list[Due]:
    """The texts for today. After missed runs, that is the latest of each kind and due date."""
    latest = {
        (due.due_on, due.amount is None): due  # a Lease's debt may fall on the paid-until date
        for due in _reminders(standing, today, today, policy)
        if due.text_on <= today
    }
    return [*latest.values(), *_overdue(standing, today, policy, deferral)]


def next_reminder(standing: Standing, today: date, policy: Policy) -> date | None:
    """The first after today, if nothing more is paid."""
    reminders = _reminders(standing, today, today + timedelta(days=2 * 366), policy)
    return min((due.text_on for due in reminders if due.text_on > today), default=None)


def next_look(standing: Standing, today: date, policy: Policy) -> date | None:
    """The first day after today on which its state, its texts or its notes may change."""
    tenancy = standing.tenancy
    notice = timedelta(days=max([RECENT_DAYS, *policy.reminder_days]))
    days = turning_days(tenancy, policy) | {payment.on for payment in tenancy.post_dated}
    due_dates = [cover.paid_until] if (cover := _running_cover(standing)) else []
    first_ahead = None
    for debt in unpaid(tenancy, today) if tenancy.terms else ():
        due_dates.append(debt.on)
        if debt.on > today + notice:
            first_ahead = debt.on
            break
    days |= {charge.on for charge in tenancy.charges if charge.amount < 0}
    after = [timedelta(days=number) for number in (1, *policy.overdue_days, RECENT_DAYS + 1)]
    days |= {day + later for day in due_dates for later in after}
    days |= {due.text_on for due in _reminders(standing, today, first_ahead or today, policy)}
    return min((day for day in days if day > today), default=None)


def missed_dates(standing: Standing, today: date) -> list[date]:
    """The due dates through today that are not paid in full, oldest first."""
    dates = [cover.paid_until] if (cover := _running_cover(standing)) else []
    return sorted(day for day in dates + _unpaid_dates(standing.tenancy, today) if day <= today)


def overdue_since(standing: Standing, today: date) -> date | None:
    return next((day for day in missed_dates(standing, today) if day < today), None)


def notify_on(tenancies: Iterable[Tenancy]) -> date | None:
    """A month before the last of them ends. None if one is a Lease with no end."""
    ends = []
    for tenancy in tenancies:
        if tenancy.terms:
            if (end := tenancy.terms[-1].ends_on) is None:
                return None
            ends.append((end, month_before(end)))
        elif tenancy.cover:
            ends.append((tenancy.cover.paid_until, _months_notice(tenancy.cover)))
    return max(ends)[1] if ends else None


def earns_receipt(payment: Payment, today: date) -> bool:
    """It was made lately, or its period is still running."""
    is_running = payment.expires_on is not None and payment.expires_on >= today
    return payment.amount > 0 and (is_running or is_recent(payment.paid_on, today))


def post_dated_due(standings: Iterable[Standing], today: date) -> list[tuple[str | None, str]]:
    """The property and SK of each post-dated payment whose receipt could go today."""
    return [
        (tenancy.property_id, payment.sort_key)
        for tenancy in (standing.tenancy for standing in standings)
        for payment in tenancy.post_dated
        if payment.on <= today
        if is_recent(payment.on, today) or (payment.expires_on or date.min) >= today
    ]


def is_recent(day: date, today: date) -> bool:
    return (today - day).days <= RECENT_DAYS


def _running_cover(standing: Standing) -> Cover | None:
    """The payments, if it is they that the tenant must renew: no Lease or move-out follows."""
    tenancy, cover = standing.tenancy, standing.tenancy.cover
    if cover is None or not standing.holds or standing.is_by_lease:
        return None
    if tenancy.terms and (tenancy.terms[0].starts_on - cover.paid_until).days <= 1:
        return None
    return cover if cover.paid_until < (leaves_on(tenancy) or date.max) else None


def _reminders(standing: Standing, today: date, until: date, policy: Policy) -> Iterator[Due]:
    """For each due date from today on whose reminders may have begun by `until`, in order."""
    tenancy = standing.tenancy
    cover = _running_cover(standing)
    if cover and cover.paid_until >= today:
        for day in _ours(_days_to_renew(cover, policy), policy):
            yield Due("reminder", tenancy.property_id, cover.paid_until, day)
    if not tenancy.terms:
        return
    last_due = until + timedelta(days=max([RECENT_DAYS, *policy.reminder_days]))
    balance = balance_of(tenancy, today)
    rent_days = [rent.on for rent in rent_due(tenancy, last_due)]
    for debt in takewhile(lambda debt: debt.on <= last_due, unpaid(tenancy, today)):
        is_opening = tenancy.opening is not None and debt.on == tenancy.opening.on
        if debt.on >= today and not is_opening:
            for day in _ours(_days_to_pay(tenancy, debt.on, rent_days, policy), policy):
                yield Due("reminder", tenancy.property_id, debt.on, day, debt.amount, balance)


def _days_to_renew(cover: Cover, policy: Policy) -> list[date]:
    days = {cover.paid_until - timedelta(days=before) for before in policy.reminder_days}
    if (cover.paid_until - cover.set_on).days >= _LONG_ENOUGH_FOR_A_MONTHS_NOTICE:
        days.add(_months_notice(cover))
    return [day for day in days if day > cover.set_on]


def _days_to_pay(
    tenancy: Tenancy, due_on: date, rent_days: list[date], policy: Policy
) -> list[date]:
    days = [due_on - timedelta(days=before) for before in policy.reminder_days]
    if due_on in rent_days:
        term = [term for term in tenancy.terms if term.starts_on <= due_on][-1]
        period = period_length(term.every)
        if (
            period.days + 30 * period.months + 365 * period.years
            >= _LONG_ENOUGH_FOR_A_MONTHS_NOTICE
        ):
            days = list({*days, month_before(due_on)})
    if due_on not in rent_days[1:]:
        return days
    # A weekly tenant is not reminded of next week's rent on the day that this week's is due.
    previous = rent_days[rent_days.index(due_on) - 1]
    return [day for day in days if day > previous] or sorted(days)[-1:]


def _overdue(
    standing: Standing, today: date, policy: Policy, deferral: Deferral | None
) -> list[Due]:
    """At most one text for a Lease, which names its whole balance, and one for payments alone."""
    tenancy = standing.tenancy

    def latest(due_dates: Iterable[date], owed: Decimal | None) -> list[Due]:
        texts = [
            Due("overdue", tenancy.property_id, due_on, text_on, owed, owed)
            for due_on in due_dates
            for text_on in _ours((due_on + timedelta(days=n) for n in policy.overdue_days), policy)
            if text_on <= today and not is_too_late(text_on, today, deferral)
        ]
        return [max(texts, key=lambda due: due.text_on)] if texts else []  # of equals, the oldest

    cover, unpaid_dates = _running_cover(standing), _unpaid_dates(tenancy, today)
    by_lease = latest(unpaid_dates, balance_of(tenancy, today)) if unpaid_dates else []
    return by_lease + latest([cover.paid_until] if cover else [], None)


def _unpaid_dates(tenancy: Tenancy, today: date) -> list[date]:
    debts = unpaid(tenancy, today) if tenancy.terms else ()
    return [debt.on for debt in takewhile(lambda debt: debt.on <= today, debts)]


def _months_notice(cover: Cover) -> date:
    return cover.notify_on or month_before(cover.paid_until)


def _ours(days: Iterable[date], policy: Policy) -> list[date]:
    """In order, less those that began before the adoption."""
    return sorted(day for day in days if policy.is_ours(policy.start_of(day)))
