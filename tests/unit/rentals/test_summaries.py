"""A property's summary, grown one payment at a time, says what a recount of all its facts says."""

from datetime import date, timedelta

from hypothesis import example, given
from hypothesis import strategies as st

from afterwrite.core.changes import version_at
from afterwrite.core.engine.facts import Fact, Version
from afterwrite.core.engine.rules import Changed, Dossier
from afterwrite.core.table import Table
from afterwrite.rentals.items import Lease, Payment
from afterwrite.rentals.rules.edits import Opening
from afterwrite.rentals.rules.filed import Entry
from afterwrite.rentals.rules.occupancy import standing_of
from afterwrite.rentals.rules.tenancy import Tenancy
from afterwrite.rentals.settings import Policy
from afterwrite.rentals.statuses import layout
from afterwrite.rentals.statuses.layout import pack
from afterwrite.rentals.statuses.properties import PropertyRules

HOME = layout.property_group("elm")
days = st.sampled_from([-90, -40, -20, -1, 0, 0, 0, 5]).map(lambda n: timedelta(days=n))
lengths = st.sampled_from([0, 15, 30, 60]).map(lambda n: timedelta(days=n))
writes = st.tuples(
    st.sampled_from("abc"),
    st.integers(0, 5).map(bool),
    days,
    lengths,
    st.sampled_from([0, 0, 1, 25, 70]),
)


class Home:
    """Stands in for the engine, for one group."""

    def __init__(self, policy, *, recounts):
        self.policy, self.recounts = policy, recounts
        self.facts, self.given, self.summary = {}, {}, None

    def file(self, fact, today):
        changed = [Changed(self.facts.get(fact.key, Fact(fact.key)), fact)]
        self.facts[fact.key] = fact
        must_recount = self.recounts or self.summary is None
        every = list(self.facts.values())
        dossier = Dossier(
            HOME, self.summary, changed, must_recount, lambda: every, lambda *at: self.given.get(at)
        )
        outcome = PropertyRules(Table("tenants"), self.policy, today).decide(dossier)
        self.summary, self.status = outcome.summary, outcome.patch["status"]
        self.given |= {at: value for at, value in outcome.results.items() if at[0] != HOME}
        for (group, key), value in outcome.results.items():
            if group == HOME and (key not in self.facts or self.facts[key].value != value):
                self.file(Fact(key, (Version(version_at(0), value),)), today)

    def seen_on(self, today):
        tenancies = [Tenancy.model_validate_json(self.given[at]) for at in sorted(self.given)]
        states = [standing_of(each, today, self.policy).state for each in tenancies]
        return self.status, states, [t.model_copy(update={"successor": None}) for t in tenancies]


@given(st.lists(writes, max_size=9), st.sampled_from([None, 10]))
@example(
    [("a", True, timedelta(-90), timedelta(0), 0), ("a", True, timedelta(0), timedelta(0), 0)], None
)
def test_growing_is_the_same_as_recounting(history, grace_days):
    policy, today = Policy(grace_days=grace_days), date(2027, 1, 4)
    homes = Home(policy, recounts=False), Home(policy, recounts=True)
    for home in homes:
        home.file(Fact(layout.OPENING, (Version(version_at(0), pack(Opening(at=0))),)), today)
    for number, (tenant, is_payment, ago, length, wait) in enumerate(history):
        today += timedelta(days=wait)
        who, start, end = (
            {"tenant_id": tenant, "property_id": "elm"},
            today + ago,
            today + ago + length,
        )
        if is_payment:
            entry = Entry(payment=Payment(**who, amount=100, paid_on=start, expires_on=end))
        else:
            entry = Entry(lease=Lease(**who, rent=100, starts_on=start, ends_on=end))
        version = Version(version_at(policy.start_of(today), str(number)), pack(entry))
        source = {"PK": f"tenant#id={tenant}", "SK": str(number)}
        for home in homes:
            home.file(Fact(layout.tenants_fact(tenant, str(number)), (version,), source), today)
        assert homes[0].seen_on(today) == homes[1].seen_on(today)
