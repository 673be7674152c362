"""Bring tenants and properties up to date from the table, where no stream record does it."""

from collections.abc import Iterable, Sequence
from functools import partial

from afterwrite.core.batching import in_parallel
from afterwrite.core.changes import seconds_in
from afterwrite.core.engine.facts import Fact, Filing, Group, Version
from afterwrite.core.engine.patches import stamp_on
from afterwrite.core.engine.run import Run
from afterwrite.core.items import Item
from afterwrite.rentals.ledger import filing
from afterwrite.rentals.rules.edits import Edit
from afterwrite.rentals.rules.filed import Entry, Filed
from afterwrite.rentals.rules.tenant import Tenant
from afterwrite.rentals.statuses import layout, records
from afterwrite.rentals.statuses.layout import DETAILS, EDITS, STAMP, pack, unpack
from afterwrite.rentals.statuses.properties import steps_in
from afterwrite.rentals.statuses.records import has_sound_keys
from afterwrite.rentals.tables import Rentals


def visit(rentals: Rentals, run: Run, groups: Sequence[Group], *, recount: bool = False) -> None:
    """Decide these groups as of the run's day. A tenant who is new is checked first."""
    run.load(groups)
    new = [
        g.id for g in groups if g.kind == "tenant" and run.item(g) and not filing.is_open(run, g)
    ]
    check_tenants(rentals, run, new)
    if recount:
        run.load_whole(groups)
        run.load((), (place for group in groups for place in _results_of(run, group)))
    filing.file(rentals, run, _unexplained(rentals, run, groups), groups, recount=recount)


def check_tenants(rentals: Rentals, run: Run, tenant_ids: Sequence[str]) -> dict[str, list[Item]]:
    """File whatever the table has of these tenants that the Ledger lacks. Gives their items.

    In a dry run this shows them as they will be once the stream has caught up.
    """
    if not tenant_ids:
        return {}
    now, tenants = run.now, list(map(layout.tenant_group, tenant_ids))
    items = dict(
        zip(tenant_ids, in_parallel(partial(filing.items_of, rentals), tenant_ids), strict=True)
    )
    readable = [item for its in items.values() for item in its if has_sound_keys(item)]
    found = rentals.source.found(readable, now)
    homes = list(dict.fromkeys(each.group for each in found if each.group.kind == "property"))
    own = [(tenant, DETAILS) for tenant in tenants]
    markers = ((rentals.ledger, layout.erasure_key(tenant_id)) for tenant_id in tenant_ids)
    run.load([*tenants, *homes], own, markers)
    edits = _unexplained(rentals, run, [*tenants, *homes])
    if not all(filing.is_open(run, group) for group in [*tenants, *homes]):
        filing.file(rentals, run, found, tenants)

    filed = [(tenant, run.fact(tenant, DETAILS)) for tenant in tenants]
    for tenant in tenants:
        named = {each.group for each in found if filing.tenant_of(each) == tenant.id} - {tenant}
        filed += item_facts(run, tenant.id, sorted(named | set(homes_of(run, tenant.id))))
    real = [(group, fact) for group, fact in filed if not _is_sample(fact)]
    filing.file(rentals, run, found + rentals.source.gone(real, readable, now) + edits, tenants)
    return items


def tenant_in(run: Run, tenant_id: str) -> Tenant:
    """A tenant's summary, as the run has left it."""
    summary = run.head(layout.tenant_group(tenant_id)).summary
    return unpack(Tenant, summary or None) or Tenant(id=tenant_id)


def homes_of(run: Run, tenant_id: str) -> list[Group]:
    return [layout.property_group(its.property_id) for its in tenant_in(run, tenant_id).tenancies]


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


def _unexplained(rentals: Rentals, run: Run, groups: Iterable[Group]) -> list[Filing]:
    """The app's edits that these items show and no record has brought. Each is filed once."""
    filings = []
    for group in groups:
        item, head = run.item(group), run.head(group)
        if not (item and item.get("status") and head.stamp) or stamp_on(item, STAMP) != head.stamp:
            continue
        shown = records.edit_of(item, rentals.policy, how="found", at=0, stamp=head.stamp)
        if shown.is_taken == layout.is_taken(item | (head.patch or {})):
            if not (
                group.kind == "tenant" and _has_a_new_notify_on(tenant_in(run, group.id), shown)
            ):
                continue
            shown = shown.model_copy(update={"how": "notifyOn"})
        edit = pack(shown.model_copy(update={"at": seconds_in(run.now)}))
        filings.append(Filing(group, f"{EDITS}{run.now}#found", Version(run.now, edit)))
    return filings


def _has_a_new_notify_on(tenant: Tenant, shown: Edit) -> bool:
    known = tenant.own_notify_on, tenant.notify_on_problem
    is_the_apps = shown.is_taken and not tenant.tenancies
    return is_the_apps and (shown.notify_on, shown.notify_on_problem) != known


def _is_sample(fact: Fact) -> bool:
    """A sample event's item was never in the table, and still has its effect."""
    return fact.key != DETAILS and bool(fact.value) and Entry.model_validate_json(fact.value).sample
