"""Decide a property: its tenancies, which go on to their tenants, and its status."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from afterwrite.core.engine.facts import Fact, Group
from afterwrite.core.engine.patches import Target
from afterwrite.core.engine.rules import Dossier, Outcome
from afterwrite.core.events import BusEvent
from afterwrite.core.items import Model
from afterwrite.core.table import Table
from afterwrite.rentals.events import lease_ended
from afterwrite.rentals.rules.conclusions import ErasedHolder, Kept, Noted
from afterwrite.rentals.rules.edits import Edit
from afterwrite.rentals.rules.neighbours import Span, linked
from afterwrite.rentals.rules.occupancy import Standing, standing_of, turning_days
from afterwrite.rentals.rules.replay import Replay
from afterwrite.rentals.rules.tenancy import Tenancy
from afterwrite.rentals.rules.tenant import Details
from afterwrite.rentals.settings import Policy
from afterwrite.rentals.statuses import layout
from afterwrite.rentals.statuses.layout import DETAILS, DUE, LAPSE, pack, unpack
from afterwrite.rentals.statuses.summary import Property, with_new_payments, without_the_past


class TenantsEdits(Model):
    """The edits of a tenant's item, as their group gives them to each of their properties."""

    tenant_id: str
    edits: tuple[Edit, ...]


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
        grown = None
        if last and not dossier.must_recount:
            grown = with_new_payments(last, dossier, self.today, self.policy)
        home = grown or self.recounted(dossier.group.id, dossier.all_facts())
        known = {each.tenant_id: each for each in last.tenancies} if last and grown else {}
        results = {
            (layout.tenant_group(each.tenant_id), layout.tenancy_fact(each.property_id)): pack(each)
            for each in home.tenancies
            if each != known.get(each.tenant_id)
        }
        standings = home.standings(self.today, self.policy)
        summary = without_the_past(home, standings, self.today)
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
                steps += layout.steps_in(fact, self.policy)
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
