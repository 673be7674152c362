"""Decide a tenant: their status and notifyOn, and when the reminder job must look at them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

from afterwrite.core.engine.facts import Fact, Group
from afterwrite.core.engine.patches import Target
from afterwrite.core.engine.rules import Dossier, Outcome
from afterwrite.core.items import Item
from afterwrite.core.moments import epoch_seconds
from afterwrite.core.table import Table
from afterwrite.rentals.events import rent_overdue
from afterwrite.rentals.rules import month_after, month_before, schedule
from afterwrite.rentals.rules.deferral import brought_up_to_date
from afterwrite.rentals.rules.edits import Edit, own_notify_on, without_our_notify_on
from afterwrite.rentals.rules.notes import tenant_notes
from afterwrite.rentals.rules.occupancy import Standing
from afterwrite.rentals.rules.tenancy import Past, Tenancy
from afterwrite.rentals.rules.tenant import Tenant, doubts_about, standings_of
from afterwrite.rentals.settings import Policy
from afterwrite.rentals.statuses import layout
from afterwrite.rentals.statuses.layout import DUE, OPENING, TENANCIES, pack, unpack
from afterwrite.rentals.statuses.properties import TenantsEdits

_Results = dict[tuple[Group, str], str | None]


@dataclass(frozen=True)
class TenantRules:
    table: Table
    policy: Policy
    today: date
    # Only the reminder job announces rent as overdue, as a Lease may come just before its payment.
    is_reminder_job: bool = False
    most_versions: int = 1

    def target(self, group_id: str) -> Target | None:
        return layout.target_of(layout.tenant_group(group_id), self.table, self.policy)

    def decide(self, dossier: Dossier) -> Outcome:
        last, today = unpack(Tenant, dossier.summary or None), self.today
        opening = layout.opening_among(dossier.changed)
        if not (last or opening):
            return Outcome(summary="")
        tenant = None if dossier.must_recount or last is None else _grown(last, dossier)
        results: _Results = {}
        if tenant is None:
            facts = dossier.all_facts()
            if all(fact.key != OPENING for fact in facts):  # they are being erased
                return Outcome(summary="")
            tenant, results = self._recounted(last or Tenant(id=dossier.group.id), facts)

        standings = standings_of(tenant, today, self.policy)
        doubts = doubts_about(tenant, standings, today, self.policy)
        announces = standings if self.policy.event_bus_name and tenant.details else []
        overdue = [event for each in announces if (event := rent_overdue(each, today))]
        new = [event for event in overdue if event.id not in tenant.announced]
        announced = (event.id for event in overdue if self.is_reminder_job or event not in new)
        was_in_doubt_on = partial(self._is_in_doubt, last)
        deferral = brought_up_to_date(tenant.deferral, was_in_doubt_on, bool(doubts), today)
        tenant = tenant.model_copy(update={"deferral": deferral, "announced": tuple(announced)})
        dues = schedule.dues_of(tenant, standings, today, self.policy)
        due_names = schedule.in_order_of_arising(tenant.due_names, dues)
        tenant = tenant.model_copy(update={"due_names": due_names})
        # Today for as long as any text is due. So the job never has to say that it has looked.
        is_due = dues or (new and not self.is_reminder_job)
        day = today if is_due else self._next_look(tenant, standings)
        due = layout.due_mark(day, any(each.holds for each in standings), today, self.policy)
        return Outcome(
            summary=pack(tenant),
            patch=_statuses(tenant, standings) | {DUE: due},
            results=results,
            events=[*(opening.unsent if opening else ()), *(new if self.is_reminder_job else ())],
            flagged=any(tenant_notes(tenant, standings, doubts, today)),
        )

    def _recounted(self, last: Tenant, facts: Sequence[Fact]) -> tuple[Tenant, _Results]:
        """The tenant from all their facts, and their edits for each of their properties."""
        edits = layout.edits_among(facts, self.policy)
        given = (fact.value for fact in facts if fact.key.startswith(TENANCIES))
        tenancies = tuple(map(Tenancy.model_validate_json, given))
        paid = (its.past for its in tenancies if its.past.first_at is not None)
        first = min(paid, key=lambda its: its.first_at or 0, default=None)
        tenant = last.model_copy(
            update={
                "tenancies": tenancies,
                "is_edited": any(edit.is_taken or edit.how != "insert" for edit in edits),
                "resumed_at": max((edit.at for edit in edits if edit.how == "resume"), default=0),
            }
            | layout.details_in(facts)
            | self._own_notify_on(edits, first)
        )
        apps_own = tuple(without_our_notify_on(edits, first.first_at if first else None))
        news = pack(TenantsEdits(tenant_id=last.id, edits=apps_own)) if tenant.is_edited else None
        key = layout.tenants_fact(last.id, layout.TENANTS_EDITS)
        return tenant, {(layout.property_group(its.property_id), key): news for its in tenancies}

    def _is_in_doubt(self, tenant: Tenant | None, day: date) -> bool:
        policy = self.policy
        return bool(tenant and doubts_about(tenant, standings_of(tenant, day, policy), day, policy))

    def _own_notify_on(self, edits: Sequence[Edit], first: Past | None) -> Item:
        edit = own_notify_on(edits, first.first_at if first else None, self.policy)
        day = edit.notify_on if edit else None
        if day and first:
            # One that the first payment accounts for is that payment's, and no tenancy of its own.
            is_explained = first.first_until and month_before(first.first_until) == day
            left_on = (
                self.policy.day_of(e.at) for e in edits if e.changes_status and not e.is_taken
            )
            day = None if is_explained or any(on > month_after(day) for on in left_on) else day
        problem = edit.notify_on_problem if edit and not first else None
        return {"own_notify_on": day, "notify_on_problem": problem}

    def _next_look(self, tenant: Tenant, standings: Sequence[Standing]) -> date | None:
        """The first day on which the job could have work for a tenant who is due no text now."""
        today, policy = self.today, self.policy
        if tenant.notify_on_problem or schedule.post_dated_due(standings, today):
            return today
        days = [schedule.next_look(standing, today, policy) for standing in standings]
        paused_until = tenant.details.paused_until if tenant.details else None
        if paused_until and today <= paused_until < date.max:
            days.append(paused_until + timedelta(days=1))
        return min(filter(None, days), default=None)


def _grown(tenant: Tenant, dossier: Dossier) -> Tenant | None:
    """The summary with its changed tenancies. None if the app's edits must be read again."""
    tenancies = {layout.tenancy_fact(each.property_id): each for each in tenant.tenancies}
    for _, after in dossier.changed:
        now = unpack(Tenancy, after.value) if after.key.startswith(TENANCIES) else None
        was = tenancies.get(after.key)
        if now is None or (tenant.is_edited and (not was or _start_of(was) != _start_of(now))):
            return None
        tenancies[after.key] = now
    return tenant.model_copy(update={"tenancies": tuple(tenancies[k] for k in sorted(tenancies))})


def _start_of(tenancy: Tenancy) -> object:
    return tenancy.past.first_at, tenancy.past.first_until


def _statuses(tenant: Tenant, standings: Sequence[Standing]) -> Item:
    if tenant.notify_on_problem:
        return {}  # a person has to say what it means
    status = {"status": "Active" if any(each.holds for each in standings) else "NotActive"}
    if not tenant.has_paid:
        return dict(status)  # until they pay, any notifyOn is the app's own
    day = schedule.notify_on(each.tenancy for each in standings)
    return status | {"notifyOn": epoch_seconds(day) if day else None}
