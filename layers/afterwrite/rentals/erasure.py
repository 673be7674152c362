"""Erase a tenant from every table and stored failure. Only an opaque marker stays."""

import time
from collections.abc import Iterable

from afterwrite.core.changes import Change, seconds_in, version_at
from afterwrite.core.engine.facts import Group
from afterwrite.core.engine.rows import HEAD, group_of, head_in
from afterwrite.core.engine.run import Run
from afterwrite.core.erasure import scrub_failures
from afterwrite.core.items import Item, key_in
from afterwrite.rentals.items import TENANT
from afterwrite.rentals.ledger import adoption, erasure, filing, looking, upgrade
from afterwrite.rentals.statuses.layout import erasure_key, tenant_group, tenant_prefix
from afterwrite.rentals.tables import Rentals

_LONGEST_ERASURE_SECONDS = 900


def erase(
    rentals: Rentals, tenant_id: str, bucket: str, aliases: Iterable[str] = ()
) -> dict[str, int]:
    """Give how many items, texts and stored records went. If it is cut short, run it again.

    `aliases` are other ids by which a sheet could know the tenant. Each gets a marker too.
    """
    _file_their_items(rentals, tenant_id)
    _mark(rentals, aliases, 1)
    # For now the marker lies ahead, so that the records of our own deletions are void as well.
    _mark(rentals, [tenant_id], _LONGEST_ERASURE_SECONDS)
    keys = list(map(key_in, filing.items_of(rentals, tenant_id)))
    rentals.tenants.delete_many(keys)
    _mark(rentals, [tenant_id], 1)
    free_at = time.time() + 1

    _leave_the_ledger(rentals, tenant_id)
    texts = rentals.outbox.forget(tenant_id)
    failures = scrub_failures(lambda item: _mentions(item, tenant_id), bucket)
    time.sleep(max(0, free_at - time.time()))  # what is written from now on is not void
    return {"items": len(keys), "texts": texts, "failures": failures}


def erased_among(rentals: Rentals, ids: Iterable[str]) -> set[str]:
    """Those of these ids or aliases that an erasure has marked."""
    by_key = {erasure_key(each)["PK"]: each for each in ids}
    markers = rentals.ledger.get_many(map(erasure_key, by_key.values()))
    return {by_key[marker["PK"]] for marker in markers}


def is_erased(rentals: Rentals, change: Change) -> bool:
    """Whether this record is of a tenant who has been erased since."""
    partition = str(change.keys.get("PK"))
    if not partition.startswith(TENANT):
        return False
    marker = rentals.ledger.get(erasure_key(partition.removeprefix(TENANT)))
    return marker is not None and change.version < marker["version"]


def _file_their_items(rentals: Rentals, tenant_id: str) -> None:
    """The stream may be behind, and what is not filed now could leave no trace of their stay."""
    adoption.file_old_items(rentals)
    rentals.engine(rentals.policy.today()).derive(
        lambda run: looking.check_tenants(rentals, run, [tenant_id])
    )


def _mark(rentals: Rentals, ids: Iterable[str], seconds_ahead: int) -> None:
    """Void every record from before that many seconds ahead, by DynamoDB's clock."""
    for key in map(erasure_key, ids):
        now = seconds_in(rentals.ledger.repair_version(key)) + 1
        rentals.ledger.put(key | {"version": version_at(now + seconds_ahead)})


def _leave_the_ledger(rentals: Rentals, tenant_id: str) -> None:
    """A scan, as a tombstone is all that tells of a property to which a payment once belonged."""
    homes, others, earlier = set(), set[Group](), []
    for row in rentals.ledger.items():
        if upgrade.is_about(row, tenant_id):
            earlier.append(key_in(row))
            homes.add(upgrade.property_of(row))
        elif row["SK"].startswith(tenant_prefix(tenant_id)):
            homes.add(group_of(row))
        elif row["SK"] == HEAD and any(
            tuple(its[:2]) == tenant_group(tenant_id) for its in head_in(row).told
        ):
            others.add(Group(*row["group"]))

    def forget(run: Run) -> None:
        named = sorted(filter(None, homes))
        filing.file(rentals, run, (), named)
        erasure.forget(rentals, run, tenant_id, named)
        run.file((), sorted(others), recount=True)

    rentals.engine(rentals.policy.today()).derive(forget)
    rentals.ledger.delete_many(earlier)


def _mentions(item: Item, tenant_id: str) -> bool:
    texts = (item.get(name) for name in ("text", "about"))
    named = item.get("tenantId"), *(its.get("tenantId") for its in texts if isinstance(its, dict))
    return item.get("PK") == TENANT + tenant_id or tenant_id in named
