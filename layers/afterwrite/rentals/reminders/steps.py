"""The reminder job's work on one handful of tenants or properties that have something due."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial

from afterwrite.core.engine.facts import Group
from afterwrite.core.engine.run import Run
from afterwrite.core.errors import BadRecord, explain
from afterwrite.core.isolation import attempt_together
from afterwrite.core.items import Item
from afterwrite.rentals.ledger import looking
from afterwrite.rentals.rules.schedule import dues_of
from afterwrite.rentals.rules.tenant import Doubt, doubts_about, standings_of
from afterwrite.rentals.statuses import layout
from afterwrite.rentals.tables import Rentals
from afterwrite.rentals.texts.receipts import receipts_for
from afterwrite.rentals.texts.reminders import reminders_due
from afterwrite.sms.records import Text


@dataclass
class Found:
    """What the job has found, in one step or in a whole leg."""

    texts: list[Text] = field(default_factory=list)
    deferred: list[tuple[Text, Doubt]] = field(default_factory=list)
    bad: list[tuple[Item, Exception]] = field(default_factory=list)
    status_changes: int = 0


@dataclass(frozen=True)
class Step:
    rentals: Rentals
    today: date
    is_dry: bool
    found: Found = field(default_factory=Found)

    def run(self, items: Sequence[Item]) -> None:
        """Visit these and queue their texts. One bad item stops no other, whatever it raises."""
        self.found.bad += list(attempt_together(self._visit, items))

    def _visit(self, items: Sequence[Item]) -> None:
        engine = self.rentals.engine(self.today, publishes=None, is_reminder_job=True)
        groups, outbox = list(map(_group_of, items)), self.rentals.outbox
        found = engine.derive(partial(self._look, groups), is_dry=self.is_dry)
        if self.is_dry:
            self.found.texts += outbox.would_queue(found.texts)
        else:
            wanted = outbox.wanted(text.id for text in found.texts)
            self.found.texts += outbox.queue([text for text in found.texts if text.id in wanted])
        unsent = outbox.wanted(text.id for text, _ in found.deferred)
        self.found.deferred += [pair for pair in found.deferred if pair[0].id in unsent]
        self.found.bad += found.bad
        self.found.status_changes += found.status_changes

    def _look(self, groups: Sequence[Group], run: Run) -> Found:
        rentals, today, policy = self.rentals, self.today, self.rentals.policy
        looking.visit(rentals, run, groups)
        changed = (its for its in run.behind() if "status" in its.differences)
        found = Found(status_changes=sum(its.group in groups or not self.is_dry for its in changed))
        tenants = [looking.tenant_in(run, group.id) for group in groups if group.kind == "tenant"]
        post_dated = [
            place for its in tenants for place in looking.post_dated_places(rentals, its, today)
        ]
        payments = looking.as_filed(rentals, looking.facts_at(run, post_dated))
        found.texts += receipts_for(rentals, run, payments, today)

        standings = {tenant.id: standings_of(tenant, today, policy) for tenant in tenants}
        dues = [due for its in tenants for due in dues_of(its, standings[its.id], today, policy)]
        homes = (layout.property_group(due.property_id) for due in dues if due.property_id)
        run.load((), (), ((rentals.tenants, layout.item_key(home)) for home in homes))  # addresses
        for tenant in tenants:
            texts = [each.text for each in reminders_due(rentals, run, tenant, today)]
            if doubts := doubts_about(tenant, standings[tenant.id], today, policy):
                found.deferred += [(text, doubts[0]) for text in texts]
            else:
                found.texts += texts
            if tenant.notify_on_problem:
                key = layout.item_key(layout.tenant_group(tenant.id))
                found.bad.append((key, BadRecord(f"notifyOn: {tenant.notify_on_problem}")))
        return found


def _group_of(item: Item) -> Group:
    try:
        if group := layout.group_of({"PK": item["PK"], "SK": item["SK"]}):
            return group
    except ValueError as error:
        raise BadRecord(explain(error)) from None
    raise BadRecord("it has the index key of a tenant or a property, but its SK is not one's")
