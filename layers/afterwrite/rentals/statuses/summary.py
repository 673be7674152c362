"""A property's summary, which lets a new payment be decided without reading the other facts."""

from collections.abc import Iterable, Sequence
from datetime import date
from itertools import groupby

from afterwrite.core.engine.rules import Dossier
from afterwrite.core.items import Model
from afterwrite.rentals.rules.building import advanced, has_stale_payment, is_new_payment
from afterwrite.rentals.rules.neighbours import Span, linked, span_of
from afterwrite.rentals.rules.notes import Note, property_notes
from afterwrite.rentals.rules.occupancy import Standing, is_history, standing_of
from afterwrite.rentals.rules.tenancy import Tenancy
from afterwrite.rentals.rules.tenant import Details
from afterwrite.rentals.settings import Policy
from afterwrite.rentals.statuses import layout
from afterwrite.rentals.statuses.layout import DETAILS, unpack


class Property(Model):
    """A property's summary. It leaves out the tenancies that are past, so they cost nothing."""

    details: Details | None = None  # None while it has no item
    deleted_at: int = 0
    off_market_until: date | None = None
    judged_until: int = 0
    tenancies: tuple[Tenancy, ...] = ()
    past_until: date | None = None  # no tenancy that is left out claims a later day
    decided_on: date = date.min
    erased: tuple[Span, ...] = ()  # the days that erased tenants had it, with no names

    @property
    def is_shared(self) -> bool:
        return bool(self.details and self.details.shared)

    def linked(self, tenancies: Iterable[Tenancy]) -> list[Tenancy]:
        return linked(tenancies, self.erased, is_shared=self.is_shared)

    def standings(self, today: date, policy: Policy) -> list[Standing]:
        return [standing_of(tenancy, today, policy) for tenancy in self.tenancies]

    def notes(self, today: date, policy: Policy) -> list[Note]:
        standings = self.standings(today, policy)
        return list(property_notes(self.details, self.deleted_at, standings, today))


def with_new_payments(
    home: Property, dossier: Dossier, today: date, policy: Policy
) -> Property | None:
    """Return the summary with the new payments added, or None if all the facts must be read."""
    steps = []
    for before, after in dossier.changed:
        is_an_item = after.source and after.key != DETAILS
        if before.versions or len(after.versions) != 1 or not is_an_item:
            return None
        steps += layout.steps_in(after, policy)
    if today < home.decided_on or not all(is_new_payment(step.filed) for step in steps):
        return None
    present = {each.tenant_id: each for each in home.tenancies}
    steps.sort(key=lambda step: (step.at, step.tenant_id))
    for (at, tenant_id), its in groupby(steps, lambda step: (step.at, step.tenant_id)):
        tenancy = present.get(tenant_id) or _last_given(dossier, tenant_id)
        payments = [step.filed for step in its if step.filed]
        if at <= home.judged_until or at < tenancy.past.last_at:
            return None  # they belong before a write that has been judged without them
        if has_stale_payment(payments) and _may_live_there(home, tenancy, at):
            return None
        present[tenant_id] = advanced(tenancy, at, payments, None, policy)
        if not _leaves_the_past_alone(home, tenancy, present[tenant_id], today, policy):
            return None
    tenancies = home.linked(present[key] for key in sorted(present))
    return home.model_copy(update={"tenancies": tuple(tenancies)})


def without_the_past(home: Property, standings: Sequence[Standing], today: date) -> Property:
    """Keep the live tenancies, and any other that could take over from one of them."""
    live = {each.tenancy.tenant_id for each in standings if each.is_live}
    ends = (_end_of(each, today) for each in home.tenancies if each.tenant_id in live)
    cutoff = today if home.is_shared else min([today, *ends])
    kept, past_days = [], [home.past_until]
    for tenancy in home.tenancies:
        last_day = _last_day_claimed(tenancy)
        if tenancy.tenant_id in live or (last_day and last_day >= cutoff):
            kept.append(tenancy)
        else:
            past_days.append(last_day)
    past_until = max(filter(None, past_days), default=None)
    return home.model_copy(
        update={"tenancies": tuple(kept), "past_until": past_until, "decided_on": today}
    )


def _may_live_there(home: Property, tenancy: Tenancy, at: int) -> bool:
    """Say whether facts outside the summary could show that an old payment is not history.

    They could if the app made the tenant Active while the property was taken, or if another
    payment of the tenant's was removed in this very second.
    """
    was_taken = home.off_market_until or home.tenancies or home.past_until
    was_just_emptied = at == tenancy.past.last_at and not (tenancy.cover or tenancy.terms)
    return bool(tenancy.past.was_set_active and was_taken) or was_just_emptied


def _leaves_the_past_alone(
    home: Property, before: Tenancy, after: Tenancy, today: date, policy: Policy
) -> bool:
    """Say whether this tenancy and those that the summary leaves out mean nothing to each other."""
    was, now = span_of(before), span_of(after)
    if now and is_history(before):  # its stale payments may be of this very second
        return False
    if home.past_until is None:
        return True
    if was is None or now is None:
        return now.begins > home.past_until if now else was is None
    return now.begins == was.begins and standing_of(before, today, policy).is_live


def _last_given(dossier: Dossier, tenant_id: str) -> Tenancy:
    """A tenancy that the summary leaves out, or else a new one."""
    given = dossier.last_result(
        layout.tenant_group(tenant_id), layout.tenancy_fact(dossier.group.id)
    )
    return unpack(Tenancy, given) or Tenancy(tenant_id=tenant_id, property_id=dossier.group.id)


def _end_of(tenancy: Tenancy, today: date) -> date:
    """The day that another tenancy must reach past, to take over from this one."""
    if tenancy.cover and not (tenancy.terms and tenancy.terms[0].starts_on <= today):
        return tenancy.cover.paid_until
    return (tenancy.terms[-1].ends_on if tenancy.terms else None) or date.max


def _last_day_claimed(tenancy: Tenancy) -> date | None:
    if (span := span_of(tenancy)) is None:
        return None
    paid_until = tenancy.cover.paid_until if tenancy.cover else None
    return max(filter(None, (span.begins, span.reaches, paid_until, tenancy.rolls_until)))
