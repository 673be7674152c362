"""One tenant as the office sees them on any day: leases, balances and a statement. Only reads."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import partial

from boto3.dynamodb.conditions import Key

from afterwrite.core.batching import chunked
from afterwrite.core.engine.run import Run
from afterwrite.core.errors import explain
from afterwrite.core.items import Item
from afterwrite.rentals.items import ALL_TENANTS, TENANT, Lease, kind_of, tenant_key
from afterwrite.rentals.ledger import filing, looking
from afterwrite.rentals.rules import schedule
from afterwrite.rentals.rules.balance import balance_of, paid_through, unpaid
from afterwrite.rentals.rules.building import rebuilt
from afterwrite.rentals.rules.filed import Filed
from afterwrite.rentals.rules.occupancy import Standing, State, leaves_on
from afterwrite.rentals.rules.statement import Line, reversal_day, statement_lines
from afterwrite.rentals.rules.tenancy import Debt, Tenancy
from afterwrite.rentals.rules.tenant import Doubt, Tenant, doubts_about, standings_of
from afterwrite.rentals.settings import Policy
from afterwrite.rentals.statuses import layout
from afterwrite.rentals.statuses.records import FILED_KINDS, read_entry
from afterwrite.rentals.statuses.summary import Property
from afterwrite.rentals.tables import Rentals
from afterwrite.rentals.texts.reminders import reminders_due


@dataclass(frozen=True)
class TenancyView:
    """One tenancy on one day."""

    tenancy: Tenancy
    property_id: str | None  # None for a tenant who has only a notifyOn
    state: State
    relet_to: str | None
    paid_until: date | None
    ends_on: date | None
    lease_key: str | None  # of the Lease with rent that is in force, or else the next or the last
    leases: Mapping[str, Lease]  # by SK, with those that only mark a move-out
    balance: Decimal | None
    overdue_since: date | None
    days_late: int
    next_reminder: date | None
    next_due: Debt | None  # the first that is not paid in full
    filed: Sequence[Filed]  # its payments, Leases and Charges
    lines: Sequence[Line]

    @property
    def holds(self) -> bool:
        return self.state == "holds"

    @property
    def lease(self) -> Lease | None:
        return self.leases[self.lease_key] if self.lease_key else None


@dataclass(frozen=True)
class Overview:
    tenant_id: str
    profile: Item | None
    tenancies: Sequence[TenancyView]
    unreadable: Mapping[str, str]  # the cause, by SK
    doubts: Sequence[Doubt]  # why their texts are deferred


def overview_of(rentals: Rentals, tenant_id: str, on: date) -> Overview:
    """Give the tenant as on that day, from what is on record now."""
    return _overviews(rentals, [tenant_id], on)[0]


def overviews(
    rentals: Rentals, on: date, tenant_ids: Iterable[str] | None = None
) -> Iterator[Overview]:
    """Give the overview of each of these tenants, or else of every tenant in GSI2."""
    if tenant_ids is None:
        listed = rentals.tenants.items(Key("GSI2PK").eq(ALL_TENANTS), index="GSI2")
        tenant_ids = (item["PK"].removeprefix(TENANT) for item in listed)
    for some in chunked(tenant_ids, 100):
        yield from _overviews(rentals, some, on)


def tenancies_at(rentals: Rentals, property_id: str) -> Sequence[Tenancy]:
    """Give a property's present and coming tenancies, as far as the stream has brought them."""
    home = layout.property_group(property_id)

    def read(run: Run) -> Property | None:
        filing.file(rentals, run, (), [home])
        return layout.unpack(Property, run.head(home).summary or None)

    summary = rentals.engine(rentals.policy.today()).derive(read, is_dry=True)
    return summary.tenancies if summary else ()


def _overviews(rentals: Rentals, tenant_ids: Sequence[str], on: date) -> list[Overview]:
    engine = rentals.engine(rentals.policy.today())
    return engine.derive(partial(_read, rentals, tenant_ids, on), is_dry=True)


def _read(rentals: Rentals, tenant_ids: Sequence[str], on: date, run: Run) -> list[Overview]:
    policy, items = rentals.policy, looking.check_tenants(rentals, run, tenant_ids)
    filed, tenants = {}, []
    for tenant_id in tenant_ids:
        facts = looking.item_facts(run, tenant_id, looking.homes_of(run, tenant_id))
        filed[tenant_id] = looking.as_filed(rentals, (fact for _, fact in facts))
        tenants.append(_as_of(looking.tenant_in(run, tenant_id), filed[tenant_id], on, policy))
    due = [each for tenant in tenants for each in reminders_due(rentals, run, tenant, on)]
    wanted = rentals.outbox.wanted(each.text.id for each in due)
    unsent = {
        (each.text.tenant_id, home)
        for each in due
        for home in each.property_ids
        if each.text.id in wanted and each.text.kind == "reminder"
    }
    found = []
    for tenant in tenants:
        standings = standings_of(tenant, on, policy)
        notes = {item["SK"]: str(item.get("note") or "") for item in items[tenant.id]}
        views = [
            _view(
                its,
                filed[tenant.id],
                notes,
                on,
                policy,
                is_due=(tenant.id, its.tenancy.property_id) in unsent,
            )
            for its in _with_uncounted(tenant.id, standings, filed[tenant.id])
        ]
        profile, unreadable = (
            run.item(layout.tenant_group(tenant.id)),
            _unreadable(tenant, items[tenant.id], policy),
        )
        found.append(
            Overview(
                tenant.id, profile, views, unreadable, doubts_about(tenant, standings, on, policy)
            )
        )
    return found


def _as_of(tenant: Tenant, filed: Sequence[Filed], on: date, policy: Policy) -> Tenant:
    """For a past day: without the payments made after it, and with those reversed after it."""
    if on >= policy.today():
        return tenant
    then = [
        each.model_copy(update={"counts": each.counts or (reversal_day(each, policy) or on) > on})
        for each in filed
        if each.source and not (each.payment and each.payment.paid_on > on)
    ]

    def as_it_was(tenancy: Tenancy) -> Tenancy:
        own = (
            each for each in then if each.source and each.source.property_id == tenancy.property_id
        )
        was = rebuilt(tenancy, own, policy)
        rolls_until = tenancy.rolls_until if was.paid_after_end else None
        return was.model_copy(update={"successor": tenancy.successor, "rolls_until": rolls_until})

    return tenant.model_copy(update={"tenancies": tuple(map(as_it_was, tenant.tenancies))})


def _unreadable(tenant: Tenant, items: Sequence[Item], policy: Policy) -> dict[str, str]:
    causes = {}
    if tenant.notify_on_problem:
        causes[tenant_key(tenant.id)["SK"]] = f"notifyOn: {tenant.notify_on_problem}"
    for item in (item for item in items if kind_of(item) in FILED_KINDS):
        try:
            read_entry(item, policy)
        except ValueError as error:
            causes[item["SK"]] = explain(error)
    return causes


def _with_uncounted(
    tenant_id: str, standings: Sequence[Standing], filed: Sequence[Filed]
) -> list[Standing]:
    """A statement also shows a property for which no payment has arrived."""
    named = {each.source.property_id for each in filed if each.source}
    others = sorted(named - {each.tenancy.property_id for each in standings})
    blanks = (Tenancy(tenant_id=tenant_id, property_id=home) for home in others)
    return [*standings, *(Standing(blank, "waiting") for blank in blanks)]


def _view(
    standing: Standing,
    filed: Sequence[Filed],
    notes: Mapping[str, str],
    on: date,
    policy: Policy,
    *,
    is_due: bool,
) -> TenancyView:
    tenancy = standing.tenancy
    own = [each for each in filed if each.source and each.source.property_id == tenancy.property_id]
    own.sort(key=lambda each: (each.since, each.sort_key))
    leases = {each.sort_key: each.lease for each in own if each.lease}
    since = schedule.overdue_since(standing, on)
    paid_until = tenancy.cover.paid_until if tenancy.cover else None
    if tenancy.terms and (standing.is_by_lease or tenancy.paid):
        through = paid_through(tenancy, on)
        paid_until = through if through and through >= tenancy.terms[0].starts_on else paid_until
    return TenancyView(
        tenancy=tenancy,
        property_id=tenancy.property_id,
        state=standing.state,
        relet_to=standing.relet_to,
        paid_until=paid_until,
        ends_on=tenancy.terms[-1].ends_on if tenancy.terms else leaves_on(tenancy),
        lease_key=_lease_in_force(tenancy, leases, on),
        leases=leases,
        balance=balance_of(tenancy, on) if tenancy.terms else None,
        overdue_since=since,
        days_late=(on - since).days if since else 0,
        next_reminder=on if is_due else schedule.next_reminder(standing, on, policy),
        next_due=next(unpaid(tenancy, on), None) if tenancy.terms else None,
        filed=own,
        lines=statement_lines(tenancy, own, notes, on, policy),
    )


def _lease_in_force(tenancy: Tenancy, leases: Mapping[str, Lease], on: date) -> str | None:
    starts = [term.starts_on for term in tenancy.terms]
    if not starts:
        return None
    start = max((day for day in starts if day <= on), default=starts[0])
    with_rent = {lease.starts_on: key for key, lease in leases.items() if lease.rent is not None}
    return with_rent[start]
