"""File in the Ledger, after opening each group that is new to it.

To open a group is to file what was there before the stack first looked: its item's status, and
anything that an earlier release had stored. A group decides nothing until then.
"""

from collections.abc import Iterable, Sequence
from functools import partial

from boto3.dynamodb.conditions import Key

from afterwrite.core.batching import in_parallel
from afterwrite.core.changes import seconds_in, version_at
from afterwrite.core.engine.facts import Filing, Group, Version
from afterwrite.core.engine.run import Run
from afterwrite.core.items import Item
from afterwrite.rentals.items import TENANT, kind_of
from afterwrite.rentals.ledger import upgrade
from afterwrite.rentals.ledger.unexplained import unexplained_edits
from afterwrite.rentals.rules.edits import Opening
from afterwrite.rentals.statuses import layout, records
from afterwrite.rentals.statuses.layout import DETAILS, EDITS, OPENING, pack
from afterwrite.rentals.tables import Rentals


def file(
    rentals: Rentals,
    run: Run,
    filings: Iterable[Filing],
    groups: Iterable[Group] = (),
    *,
    recount: bool = False,
) -> None:
    """File these, less what an erasure voids, and decide their groups and any other `groups`."""
    filings, groups = list(filings), list(groups)
    load(rentals, run, filings, groups)
    filings = [filing for filing in filings if not is_void(run, filing)]
    groups = _existing(run, groups)
    named = dict.fromkeys([*_named_in(filings), *groups])
    # A group whose own record is at hand has nothing to explain.
    edited = {filing.group for filing in filings if filing.key.startswith(EDITS)}
    found = unexplained_edits(run, (its for its in named if its not in edited), rentals.policy)
    _file(run, [*found, *_openings(rentals, run, named), *filings], groups, recount)


def open_groups(
    rentals: Rentals, run: Run, filings: Sequence[Filing], groups: Sequence[Group] = ()
) -> None:
    """Open the groups that these filings name, and any other `groups`, and file nothing else."""
    live = [filing for filing in filings if not is_void(run, filing)]
    _file(run, _openings(rentals, run, [*_named_in(live), *_existing(run, groups)]), (), False)


def load(
    rentals: Rentals,
    run: Run,
    filings: Sequence[Filing],
    groups: Sequence[Group],
    *,
    with_facts: bool = True,
) -> None:
    """Read in one round all that filing these is likely to need.

    A caller who will query the facts of payments, Leases and Charges leaves them out.
    """
    facts = [(its.group, its.key) for its in filings if with_facts or its.key == DETAILS]
    tenants = set()
    for filing in filings:
        if tenant_id := tenant_of(filing):
            tenants.add(tenant_id)
            if filing.group.kind == "property":
                facts.append((layout.tenant_group(tenant_id), layout.tenancy_fact(filing.group.id)))
    run.load(
        [*groups, *_named_in(filings)],
        facts,
        ((rentals.ledger, layout.erasure_key(tenant_id)) for tenant_id in sorted(tenants)),
    )


def is_open(run: Run, group: Group) -> bool:
    """Whether the group has been opened, and so decides."""
    return bool(run.head(group).summary)


def tenant_of(filing: Filing) -> str | None:
    """The tenant whose item this is filed from."""
    if filing.group.kind == "tenant":
        return filing.group.id
    is_theirs = filing.source and filing.key != DETAILS
    return layout.tenant_in(filing.source or {}) if is_theirs else None


def erased_until(run: Run, tenant_id: str) -> str:
    """The version below which all that was written of this tenant is void."""
    return str((run.store.stored(layout.erasure_key(tenant_id)) or {}).get("version", ""))


def is_void(run: Run, filing: Filing) -> bool:
    """Whether this is of a tenant who has been erased since it was written."""
    tenant_id, version = tenant_of(filing), filing.version
    return bool(tenant_id and version and version.id < erased_until(run, tenant_id))


def items_of(rentals: Rentals, tenant_id: str) -> list[Item]:
    """A tenant's own item, and their payments, Leases and Charges, as the table has them now."""
    return list(rentals.tenants.items(Key("PK").eq(TENANT + tenant_id)))


def _file(run: Run, filings: Sequence[Filing], groups: Sequence[Group], recount: bool) -> None:
    # Properties come first, so that no tenant is ever decided without their tenancies.
    for kind in ("property", "tenant"):
        its_groups = (group for group in groups if group.kind == kind)
        run.file((each for each in filings if each.group.kind == kind), its_groups, recount=recount)


def _existing(run: Run, groups: Iterable[Group]) -> list[Group]:
    """An index or a record may still name a tenant who has been erased."""
    return [group for group in groups if run.item(group) or is_open(run, group)]


def _named_in(filings: Sequence[Filing]) -> list[Group]:
    tenants = map(layout.tenant_group, filter(None, map(tenant_of, filings)))
    return [*(filing.group for filing in filings), *tenants]


def _openings(rentals: Rentals, run: Run, groups: Iterable[Group]) -> list[Filing]:
    """The filings that open these groups, and the properties of the tenants among them."""
    new = [group for group in dict.fromkeys(groups) if not is_open(run, group)]
    if not new:
        return []
    now = run.now
    tenants = [group for group in new if group.kind == "tenant"]
    of_tenants = in_parallel(partial(upgrade.of_a_tenant, rentals, run, now), tenants)
    named = [filing.group for earlier in of_tenants for filing in earlier.filings]
    if rentals.policy.adopted_at:  # the scan has filed their payments, under properties
        for items in in_parallel(partial(items_of, rentals), (group.id for group in tenants)):
            filed = (item for item in items if kind_of(item) in records.FILED_KINDS)
            named += [records.place_of(item)[0] for item in filed]
    run.load(named)
    homes = [
        g for g in dict.fromkeys([*new, *named]) if g.kind == "property" and not is_open(run, g)
    ]
    of_homes = in_parallel(partial(upgrade.of_a_property, rentals, run, now), homes)

    filings = [filing for earlier in [*of_homes, *of_tenants] for filing in earlier.filings]
    load(rentals, run, filings, ())
    filings = [filing for filing in filings if not is_void(run, filing)]
    for group, earlier in zip([*homes, *tenants], [*of_homes, *of_tenants], strict=True):
        filings += _first_sight(rentals, group, run.item(group), earlier.opening, now)
    return filings


def _first_sight(
    rentals: Rentals, group: Group, item: Item | None, upgraded: Opening | None, now: str
) -> list[Filing]:
    policy, seen_at = rentals.policy, seconds_in(now)
    as_of = int(policy.adopted_at.timestamp()) if policy.adopted_at else seen_at
    first = item and records.edit_of(item, policy, how="first", at=as_of, seen_at=seen_at)
    opening = upgraded or Opening(at=seen_at, edits=(first,) if first else ())
    filings = [Filing(group, OPENING, Version(now, pack(opening)))]
    if item:  # at the lowest version, as it was read before the clock was
        details = Version(version_at(0), pack(records.details_of(item, policy)), found=True)
        filings.insert(0, Filing(group, DETAILS, details, layout.item_key(group)))
    return filings
