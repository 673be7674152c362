"""Decide a property: its tenancies, which go on to their tenants, and its status."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby

from afterwrite.core.engine.facts import Fact, Group
from afterwrite.core.engine.patches import Target
from afterwrite.core.engine.rules import Dossier, Outcome
from afterwrite.core.events import BusEvent
from afterwrite.core.items import Model
from afterwrite.core.table import Table
from afterwrite.rentals.events import lease_ended
from afterwrite.rentals.rules.building import advanced, has_stale_payment, is_new_payment
from afterwrite.rentals.rules.conclusions import ErasedHolder, Kept, Noted
from afterwrite.rentals.rules.edits import Edit
from afterwrite.rentals.rules.filed import Step, steps_of
from afterwrite.rentals.rules.neighbours import Span, linked, span_of
from afterwrite.rentals.rules.notes import Note, property_notes
from afterwrite.rentals.rules.occupancy import Standing, is_history, standing_of, turning_days
from afterwrite.rentals.rules.replay import Replay
from afterwrite.rentals.rules.tenancy import Tenancy
from afterwrite.rentals.rules.tenant import Details
from afterwrite.rentals.settings import Policy
from afterwrite.rentals.statuses import layout
from afterwrite.rentals.statuses.layout import DETAILS, DUE, LAPSE, pack, unpack


class TenantsEdits(Model):
    """The edits of a tenant's item, as their group gives them to each of their properties."""

    tenant_id: str
    edits: tuple[Edit, ...]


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


def steps_in(fact: Fact, policy: Policy) -> list[Step]:
    """The history of the payment, Lease or Charge that is filed as this fact."""
    source = fact.source or {}
    return steps_of(layout.tenant_in(source), source["SK"], fact.versions, policy)


@dataclass(frozen=True)
class PropertyRules:
    table: Table
    policy: Policy
    today: date
    most_versions: int = 100

    def target(self, group_id: str) -> Target | None:
        return layout.target_of(layout.property_group(group_id), self.table, self.policy)

    def decide(self, dossier: Dossier) -> Outcome:
        last = unpack(Property, dossier.summary or None)
        opening = layout.opening_among(dossier.changed)
        if not (last or opening):
            return Outcome(summary="")
        grown = None if dossier.must_recount or last is None else self._grown(last, dossier)
        home = grown or self.recounted(dossier.group.id, dossier.all_facts())
        known = {each.tenant_id: each for each in last.tenancies} if last and grown else {}
        results = {
            (layout.tenant_group(each.tenant_id), layout.tenancy_fact(each.property_id)): pack(each)
            for each in home.tenancies
            if each != known.get(each.tenant_id)
        }
        standings = home.standings(self.today, self.policy)
        summary = _without_the_past(home, standings, self.today)
        is_off = (home.off_market_until or date.min) >= self.today
        is_off = is_off or bool(home.details and home.details.off_market)
        is_taken = is_off or any(each.holds for each in standings)
        due = layout.due_mark(self._next_look(summary), is_taken, self.today, self.policy)
        return Outcome(
            summary=pack(summary),
            patch={"status": "NotAvailable" if is_taken else "Available", DUE: due},
            results=results | self._lapses(dossier.group, standings),
            events=opening.unsent if opening else self._ended(last, standings),
            flagged=bool(dossier.group.id and summary.notes(self.today, self.policy)),
        )

    def recounted(self, property_id: str, facts: Sequence[Fact]) -> Property:
        """The property with all its tenancies, from all its facts."""
        steps, noted, erased, tenants_edits = [], list[Noted | Kept](), [], {}
        for fact in facts:
            if fact.source and fact.key != DETAILS:
                steps += steps_in(fact, self.policy)
            elif fact.key.endswith(layout.TENANTS_EDITS) and fact.value:
                given = TenantsEdits.model_validate_json(fact.value)
                tenants_edits[given.tenant_id] = given.edits
            elif fact.key.endswith((LAPSE, layout.EARLIER_ENDING)):
                noted.append(Noted.model_validate_json(fact.value))
            elif fact.key.endswith(layout.KEPT):
                noted.append(Kept.model_validate_json(fact.value))
            elif fact.key.startswith(layout.ERASED_STAYS):
                erased.append(
                    Span(date.fromisoformat(fact.value[0]), date.fromisoformat(fact.value[1]), "")
                )
        home = Property(erased=tuple(erased), **layout.details_in(facts))
        held = (fact.value for fact in facts if fact.key.startswith(layout.ERASED_HOLDERS))
        holders = list(map(ErasedHolder.model_validate_json, held))
        versions = next((fact.versions for fact in facts if fact.key == DETAILS), ())
        details = [(version.at, unpack(Details, version.value)) for version in versions]

        def linked_at(tenancies: Iterable[Tenancy], at: int) -> list[Tenancy]:
            then = next((its for since, its in reversed(details) if since <= at), None)
            return linked(tenancies, home.erased, is_shared=bool(then and then.shared))

        replay = Replay(property_id, linked_at, tenants_edits, self.policy, holders)
        replay.play(steps, layout.edits_among(facts, self.policy), noted)
        tenancies = (replay.tenancies[tenant_id] for tenant_id in sorted(replay.tenancies))
        return home.model_copy(
            update={
                "tenancies": tuple(home.linked(tenancies)),
                "off_market_until": replay.off_market_until,
                "judged_until": replay.judged_until,
            }
        )

    def _grown(self, home: Property, dossier: Dossier) -> Property | None:
        """The summary with new payments added. None if only a recount can say what they mean."""
        steps = []
        for before, after in dossier.changed:
            is_an_item = after.source and after.key != DETAILS
            if before.versions or len(after.versions) != 1 or not is_an_item:
                return None
            steps += steps_in(after, self.policy)
        if self.today < home.decided_on or not all(is_new_payment(step.filed) for step in steps):
            return None
        present = {each.tenant_id: each for each in home.tenancies}
        steps.sort(key=lambda step: (step.at, step.tenant_id))
        for (at, tenant_id), its in groupby(steps, lambda step: (step.at, step.tenant_id)):
            tenancy = present.get(tenant_id) or _last_given(dossier, tenant_id)
            payments = [step.filed for step in its if step.filed]
            if at <= home.judged_until or at < tenancy.past.last_at:
                return None
            was_emptied = at == tenancy.past.last_at and not (tenancy.cover or tenancy.terms)
            if was_emptied and has_stale_payment(payments):
                return None  # a payment that went in this very second shows that they lived there
            present[tenant_id] = advanced(tenancy, at, payments, None, self.policy)
            if not self._leaves_the_past_alone(home, tenancy, present[tenant_id]):
                return None
            could_live_there = home.off_market_until or home.tenancies or home.past_until
            if has_stale_payment(payments) and tenancy.past.was_set_active and could_live_there:
                return None
        tenancies = home.linked(present[key] for key in sorted(present))
        return home.model_copy(update={"tenancies": tuple(tenancies)})

    def _leaves_the_past_alone(self, home: Property, before: Tenancy, after: Tenancy) -> bool:
        """Whether this tenancy and those that the summary leaves out mean nothing to each other."""
        was, now = span_of(before), span_of(after)
        if now and is_history(before):  # its stale payments may be of this very second
            return False
        if home.past_until is None:
            return True
        if was is None or now is None:
            return now.begins > home.past_until if now else was is None
        return now.begins == was.begins and standing_of(before, self.today, self.policy).is_live

    def _lapses(self, group: Group, standings: Sequence[Standing]) -> dict[tuple[Group, str], str]:
        """File each new lapse as a fact, so that it outlives a change of GraceDays."""
        tomorrow = self.policy.start_of(self.today + timedelta(days=1))
        return {
            (group, layout.tenants_fact(its.tenant_id, LAPSE)): pack(
                Noted(
                    reason="lapsed",
                    at=tomorrow,
                    tenant_id=its.tenant_id,
                    paid_until=its.cover.paid_until,
                )
            )
            for its in (each.tenancy for each in standings if each.state == "lapsed")
            if its.cover and not its.standing_ending
        }

    def _ended(self, last: Property | None, standings: Sequence[Standing]) -> list[BusEvent]:
        if last is None or not self.policy.event_bus_name:
            return []
        now = {each.tenancy.tenant_id: each for each in standings}
        return [
            event
            for before in last.standings(last.decided_on, self.policy)
            # A tenant who has no standing at all has been erased.
            if before.holds and (after := now.get(before.tenancy.tenant_id)) and not after.holds
            if (event := lease_ended(before.tenancy, after.state, self.today))
        ]

    def _next_look(self, home: Property) -> date | None:
        """The job need look only when a tenancy's state changes, or the property's own."""
        days = [
            day
            for standing in home.standings(self.today, self.policy)
            for day in turning_days(standing.tenancy, self.policy)
            if day > self.today
            if standing_of(standing.tenancy, day, self.policy).state != standing.state
        ]
        if home.off_market_until and self.today <= home.off_market_until < date.max:
            days.append(home.off_market_until + timedelta(days=1))
        return min(days, default=None)


def _last_given(dossier: Dossier, tenant_id: str) -> Tenancy:
    """A tenancy that the summary leaves out, or else a new one."""
    given = dossier.last_result(
        layout.tenant_group(tenant_id), layout.tenancy_fact(dossier.group.id)
    )
    return unpack(Tenancy, given) or Tenancy(tenant_id=tenant_id, property_id=dossier.group.id)


def _without_the_past(home: Property, standings: Sequence[Standing], today: date) -> Property:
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
