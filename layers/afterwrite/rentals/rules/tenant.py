"""One tenant on one day, across all their tenancies: their credit, and any cause for doubt."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Literal, NamedTuple

from afterwrite.core.items import Model
from afterwrite.rentals.rules import month_after
from afterwrite.rentals.rules.balance import balance_of, credit_moves
from afterwrite.rentals.rules.deferral import Deferral
from afterwrite.rentals.rules.occupancy import Standing, is_history, standing_of
from afterwrite.rentals.rules.tenancy import Tenancy, implied_tenancy
from afterwrite.rentals.settings import Policy

Cause = Literal["unreadable", "waitingPayment", "rolledOn", "mayHaveLeft", "paused"]


class Details(Model):
    """What the rules read of a tenant's or a property's own item, apart from its status."""

    is_indexed: bool = True
    off_market: bool = False
    shared: bool = False
    paused_until: date | None = None


class Tenant(Model):
    """A tenant's summary: all that their status and their texts follow from."""

    id: str
    details: Details | None = None  # None while they have no item
    deleted_at: int = 0
    tenancies: tuple[Tenancy, ...] = ()
    own_notify_on: date | None = None  # from before their first payment
    notify_on_problem: str | None = None
    resumed_at: int = 0
    is_edited: bool = False  # the app has done more than add them as NotActive
    deferral: Deferral | None = None
    announced: tuple[str, ...] = ()  # the ids of the RentOverdue events that still apply
    # The names of the texts that are due, oldest first. Texts for one day are numbered in this
    # order, so that one which falls due later cannot take the id of one that has gone.
    due_names: tuple[str, ...] = ()

    @property
    def has_paid(self) -> bool:
        """Whether they ever had a Lease, or a payment that counted. Then notifyOn is ours."""
        return any(tenancy.past.first_at is not None for tenancy in self.tenancies)


class Doubt(NamedTuple):
    """A reason to chase a tenant no further."""

    cause: Cause
    property_id: str | None = None
    sort_key: str | None = None
    day: date | None = None  # since when; for a pause, until when


def standings_of(tenant: Tenant, today: date, policy: Policy) -> list[Standing]:
    """Each tenancy on that day, with the credit of those that have ended moved to the rest."""
    standings = [standing_of(its, today, policy) for its in tenant.tenancies if not its.is_empty]
    return _with_credit(standings, today) + _implied(tenant, standings, today, policy)


def doubts_about(
    tenant: Tenant, standings: Sequence[Standing], today: date, policy: Policy
) -> list[Doubt]:
    """While there is any, the tenant's reminders and overdue texts are deferred."""
    doubts = [
        Doubt("unreadable", tenancy.property_id or None, sort_key)
        for tenancy in tenant.tenancies
        for sort_key in tenancy.unreadable
    ]
    doubts += [
        Doubt("waitingPayment", tenancy.property_id)
        for tenancy in tenant.tenancies
        if tenancy.has_waiting_payment
    ]
    ends = {its.property_id: its.terms[-1].ends_on for its in tenant.tenancies if its.rolls_until}
    for standing in standings:
        tenancy = standing.tenancy
        if tenancy.rolls_until and (standing.holds or balance_of(tenancy, today) > 0):
            doubts.append(Doubt("rolledOn", tenancy.property_id, day=ends[tenancy.property_id]))
    doubts += _may_have_left(tenant, standings, policy)
    paused_until = tenant.details.paused_until if tenant.details else None
    if paused_until and paused_until >= today:
        doubts.append(Doubt("paused", day=paused_until))
    return doubts


def _may_have_left(
    tenant: Tenant, standings: Sequence[Standing], policy: Policy
) -> Iterator[Doubt]:
    answered_at = max([tenant.resumed_at, *(its.answered_at for its in tenant.tenancies)])
    # To leave one of two homes, the app has to set the tenant NotActive.
    let_go_at = max((its.past.let_go_at for its in tenant.tenancies), default=0)
    for tenancy in (each.tenancy for each in standings if each.holds):
        not_active_at = tenancy.past.set_not_active_at
        edited_at = not_active_at if not_active_at > max(answered_at, let_go_at) else 0
        # A payment for another home does not say that they are still in this one.
        if tenancy.past.set_available_at > max(tenant.resumed_at, tenancy.answered_at):
            edited_at = max(edited_at, tenancy.past.set_available_at)
        if edited_at:
            yield Doubt("mayHaveLeft", tenancy.property_id, day=policy.day_of(edited_at))


def _with_credit(standings: Sequence[Standing], today: date) -> list[Standing]:
    leased = [each for each in standings if each.tenancy.terms]
    ended = [each.tenancy for each in leased if each.state == "moved out"]
    others = [each.tenancy for each in leased if each.state != "moved out"]
    if not ended or len(leased) < 2:
        return list(standings)
    moved = {
        tenancy.property_id: tenancy.model_copy(update={"credit_moved": amount})
        for tenancy, amount in zip(ended + others, credit_moves(ended, others, today), strict=True)
    }
    return [
        its._replace(tenancy=moved.get(its.tenancy.property_id, its.tenancy)) for its in standings
    ]


def _implied(
    tenant: Tenant, others: Sequence[Standing], today: date, policy: Policy
) -> list[Standing]:
    """The tenancy that a notifyOn stands for, unless Leases or payments have taken its place."""
    if tenant.own_notify_on is None:
        return []
    end = month_after(tenant.own_notify_on)
    tenancies = [each.tenancy for each in others]
    paid = [each for each in tenancies if not is_history(each)]
    is_renewed = any(each.cover and (each.cover.paid_until >= end or end < today) for each in paid)
    if is_renewed or any(each.terms for each in tenancies):
        return []
    unpaid = (each for each in tenancies if not each.cover or is_history(each))
    move_outs = (each.move_out for each in unpaid if each.move_out)
    tenancy = implied_tenancy(tenant.id, tenant.own_notify_on)
    first_out = min(move_outs, key=lambda move_out: move_out.on, default=None)
    tenancy = tenancy.model_copy(update={"move_out": first_out})
    return [standing_of(tenancy, today, policy)]
