"""Bring tenants and properties up to date from the table, where no stream record does it."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import partial

from afterwrite.core.batching import in_parallel
from afterwrite.core.engine.facts import Fact, Group
from afterwrite.core.engine.run import Run
from afterwrite.core.items import Item
from afterwrite.rentals.ledger import filing
from afterwrite.rentals.rules.filed import Entry, Filed
from afterwrite.rentals.rules.schedule import post_dated_due
from afterwrite.rentals.rules.tenant import Tenant, standings_of
from afterwrite.rentals.statuses import layout
from afterwrite.rentals.statuses.layout import DETAILS, steps_in, unpack
from afterwrite.rentals.statuses.records import has_sound_keys
from afterwrite.rentals.tables import Rentals


def visit(rentals: Rentals, run: Run, groups: Sequence[Group], *, recount: bool = False) -> None:
    """Decide these groups as of the run's day.

    A tenant's items are checked first if the tenant is new to it, or if the settings have changed.
    """
    run.load(groups)
    unchecked = [
        group.id
        for group in groups
        if group.kind == "tenant" and (item := run.item(group))
        if not filing.is_open(run, group) or layout.is_of_another_policy(item, rentals.policy)
    ]
    check_tenants(rentals, run, unchecked)
    if recount:
        run.load_whole(groups)
        run.load((), (place for group in groups for place in _results_of(run, group)))
    filing.file(rentals, run, (), groups, recount=recount)


def check_tenants(rentals: Rentals, run: Run, tenant_ids: Sequence[str]) -> dict[str, list[Item]]:
    """File whatever the table has of these tenants that the Ledger lacks. Gives their items.

    In a dry run this shows them as they will be once the stream has caught up.
    """
    if not tenant_ids:
        return {}
    now, tenants = run.now, list(map(layout.tenant_group, tenant_ids))
    items = in_parallel(partial(filing.items_of, rentals), tenant_ids)
    readable = [item for its in items for item in its if has_sound_keys(item)]
    found = rentals.source.found(readable, now)
    filing.load(rentals, run, found, tenants, with_facts=False)
    filing.open_groups(rentals, run, found, tenants)

    homes = {(its.group, filing.tenant_of(its) or "") for its in found if its.key != DETAILS}
    homes |= {(home, tenant_id) for tenant_id in tenant_ids for home in homes_of(run, tenant_id)}
    run.load_ranges((home, layout.tenant_prefix(tenant_id)) for home, tenant_id in sorted(homes))
    filed = [(tenant, run.fact(tenant, DETAILS)) for tenant in tenants]
    for home, tenant_id in sorted(homes):
        for _, fact in item_facts(run, tenant_id, [home]):
            # An erasure that is under way still needs the facts of the items that it has deleted.
            is_void = fact.versions[-1].id < filing.erased_until(run, tenant_id)
            filed += [] if is_void or _is_sample(fact) else [(home, fact)]
    filing.file(rentals, run, found + rentals.source.gone(filed, readable, now), tenants)
    return dict(zip(tenant_ids, items, strict=True))


def tenant_in(run: Run, tenant_id: str) -> Tenant:
    """A tenant's summary, as the run has left it."""
    summary = run.head(layout.tenant_group(tenant_id)).summary
    return unpack(Tenant, summary or None) or Tenant(id=tenant_id)


def homes_of(run: Run, tenant_id: str) -> list[Group]:
    """The groups of the properties at which a tenant has, or once had, anything filed."""
    return [layout.property_group(its.property_id) for its in tenant_in(run, tenant_id).tenancies]


def post_dated_places(rentals: Rentals, tenant: Tenant, today: date) -> list[tuple[Group, str]]:
    """Where the tenant's post-dated payments are filed whose receipts could go today."""
    return [
        (layout.property_group(home), layout.tenants_fact(tenant.id, sort_key))
        for home, sort_key in post_dated_due(standings_of(tenant, today, rentals.policy), today)
    ]


def facts_at(run: Run, places: Sequence[tuple[Group, str]]) -> list[Fact]:
    """Read the facts at these places, all in one round."""
    run.load((group for group, _ in places), places)
    return [run.fact(*place) for place in places]


def item_facts(run: Run, tenant_id: str, homes: Sequence[Group]) -> list[tuple[Group, Fact]]:
    """The facts of a tenant's payments, Leases and Charges at these properties."""
    run.load(homes)
    prefix = layout.tenant_prefix(tenant_id)
    return [(home, fact) for home in homes for fact in run.facts(home, prefix) if fact.source]


def as_filed(rentals: Rentals, facts: Iterable[Fact]) -> list[Filed]:
    """The latest state of each, less those that have gone."""
    latest = (steps_in(fact, rentals.policy)[-1].filed for fact in facts if fact.value)
    return [filed for filed in latest if filed]


def _results_of(run: Run, group: Group) -> list[tuple[Group, str]]:
    """Where the group's results are filed, so that a whole page's can be read together."""
    if group.kind == "tenant":
        key = layout.tenants_fact(group.id, layout.TENANTS_EDITS)
        return [(home, key) for home in homes_of(run, group.id)]
    sources = (fact.source for fact in run.facts(group) if fact.source and fact.key != DETAILS)
    return [
        (layout.tenant_group(layout.tenant_in(s)), layout.tenancy_fact(group.id)) for s in sources
    ]


def _is_sample(fact: Fact) -> bool:
    """A sample event's item was never in the table, and still has its effect."""
    return bool(fact.value) and Entry.model_validate_json(fact.value).sample
