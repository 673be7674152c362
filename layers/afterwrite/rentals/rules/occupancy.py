"""Whether a tenancy holds its property on a day, and if not, why."""

from datetime import date, timedelta
from typing import Literal, NamedTuple

from afterwrite.rentals.rules.balance import balance_of
from afterwrite.rentals.rules.tenancy import Tenancy, Term
from afterwrite.rentals.settings import Policy

State = Literal[
    "holds",
    "upcoming",  # its Lease has not begun, and nothing is paid toward it
    "waiting",  # it has no Lease, and no payment with an end
    "history",
    "moved out",
    "re-let",
    "released",  # by the app's edits of the statuses
    "lapsed",
]

_DAY = timedelta(days=1)


class Standing(NamedTuple):
    """A tenancy on one day. If its last Lease has rolled on, that Lease has its new end here."""

    tenancy: Tenancy
    state: State
    is_by_lease: bool = False  # False while payments alone decide

    @property
    def holds(self) -> bool:
        return self.state == "holds"

    @property
    def is_live(self) -> bool:
        """It holds, or will with no further write."""
        return self.state in ("holds", "upcoming")

    @property
    def relet_to(self) -> str | None:
        """Who has the property next, also while this tenant's paid period is still running."""
        successor = self.tenancy.successor
        applies = self.state in ("holds", "re-let") and not self.is_by_lease
        return successor.tenant_id if successor and applies else None


def standing_of(tenancy: Tenancy, today: date, policy: Policy) -> Standing:
    if not tenancy.terms:
        return Standing(tenancy, _by_payments(tenancy, today, policy))
    if until := tenancy.rolls_until:
        last = tenancy.terms[-1].model_copy(
            update={"ends_on": None if until == date.max else until}
        )
        tenancy = tenancy.model_copy(update={"terms": (*tenancy.terms[:-1], last)})
    is_before_lease = tenancy.cover and today < tenancy.terms[0].starts_on
    if is_before_lease and _by_payments(tenancy, today, policy) == "holds":
        return Standing(tenancy, "holds")
    return Standing(tenancy, _by_lease(tenancy, today), is_by_lease=True)


def turning_days(tenancy: Tenancy, policy: Policy) -> set[date]:
    """Every day on which the tenancy's state could change with no further write."""
    last_days = [leaves_on(tenancy), tenancy.rolls_until, *(term.ends_on for term in tenancy.terms)]
    if cover := tenancy.cover:
        last_days += [cover.paid_until, cover.paid_until + _DAY * (policy.grace_days or 0)]
    days = {day + _DAY for day in last_days if day and day < date.max}
    days |= {term.starts_on for term in tenancy.terms}
    if len(tenancy.terms) > 1:  # between two Leases, the balance decides
        days |= {each.on for each in (*tenancy.charges, *tenancy.post_dated)}
        days |= {tenancy.opening.on} if tenancy.opening else set()
    return days | ({tenancy.successor.arrives_on} if tenancy.successor else set())


def leaves_on(tenancy: Tenancy) -> date | None:
    """For payments alone: the day of a move-out."""
    return tenancy.move_out.on if tenancy.move_out else None


def is_history(tenancy: Tenancy) -> bool:
    """Whether all its payments were stale when they came, and the tenant no longer lived there."""
    return bool(tenancy.cover and not tenancy.cover.has_fresh and not tenancy.past.lived_there)


def is_over(tenancy: Tenancy, today: date) -> bool:
    """Whether the period that its payments alone paid for has ended."""
    return tenancy.cover is not None and tenancy.cover.paid_until < today


def is_past_grace(tenancy: Tenancy, today: date, policy: Policy) -> bool:
    """Whether GraceDays have passed since its payments ran out."""
    if policy.grace_days is None or tenancy.cover is None or is_history(tenancy):
        return False
    return (today - tenancy.cover.paid_until).days > policy.grace_days


def uncancelled(tenancy: Tenancy) -> list[Term]:
    """Its terms, less those that were called off: they end before they start."""
    return [term for term in tenancy.terms if last_day_of(term) >= term.starts_on]


def last_day_of(term: Term) -> date:
    before_next = term.replaced_on - _DAY if term.replaced_on else date.max
    return min(term.ends_on or date.max, before_next)


def _by_lease(tenancy: Tenancy, today: date) -> State:
    terms = uncancelled(tenancy)
    begun = [term for term in terms if term.starts_on <= today]
    if begun and today <= last_day_of(begun[-1]):
        return "holds"
    if len(begun) == len(terms):
        return "moved out"
    ended_on = last_day_of(begun[-1]) if begun else date.min
    has_deposit = (tenancy.deposit_on or date.min) > ended_on
    has_paid = (tenancy.last_paid_on or date.min) > ended_on
    to_come = any(payment.on > today for payment in tenancy.post_dated if payment.amount)
    is_paid_ahead = has_paid and (not begun or to_come or balance_of(tenancy, today) < 0)
    return "holds" if has_deposit or is_paid_ahead else "upcoming"


def _by_payments(tenancy: Tenancy, today: date, policy: Policy) -> State:
    cover, successor = tenancy.cover, tenancy.successor
    if today > (leaves_on(tenancy) or date.max):
        return "moved out"
    if cover is None and tenancy.deposit_at is None:
        return "waiting"
    if is_history(tenancy):
        return "history"
    if ending := tenancy.standing_ending:
        return ending.reason
    if cover and successor and cover.paid_until < today and successor.arrives_on <= today:
        return "re-let"
    return "lapsed" if is_past_grace(tenancy, today, policy) else "holds"
