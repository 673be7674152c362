"""Erase a tenant from every table and stored failure. Only an opaque marker stays."""

import math
import time
from collections.abc import Iterable

from afterwrite.core.changes import Change, seconds_in, version_at
from afterwrite.core.engine.facts import Fact, Group
from afterwrite.core.engine.rows import HEAD, group_of, head_in
from afterwrite.core.engine.run import Run
from afterwrite.core.erasure import scrub_failures
from afterwrite.core.errors import TryAgain
from afterwrite.core.items import Item, key_in
from afterwrite.rentals.items import TENANT
from afterwrite.rentals.ledger import adoption, erasure, filing, looking, upgrade
from afterwrite.rentals.rules.edits import A_DAY
from afterwrite.rentals.settings import Policy
from afterwrite.rentals.statuses.layout import erasure_key, steps_in, tenant_group, tenant_prefix
from afterwrite.rentals.tables import Rentals

_LONGEST_ERASURE_SECONDS = 900


class StreamIsBehind(TryAgain):
    """A write of the tenant's is in the table, and its record has yet to be filed."""


def erase(
    rentals: Rentals, tenant_id: str, bucket: str, aliases: Iterable[str] = ()
) -> dict[str, int]:
    """Erase the tenant, and return how many items, texts and stored records went.

    If it is cut short, run it again.
    `aliases` are other ids by which a sheet could know the tenant. Each gets a marker too.
    Raises StreamIsBehind, with nothing erased, while a record of theirs may still be on its way.
    """
    _require_their_records(rentals, tenant_id)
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


def _require_their_records(rentals: Rentals, tenant_id: str) -> None:
    """Raise StreamIsBehind if the table shows a write of the tenant's whose record has not come.

    Only the record says when a write was made. That decides what the app's edits of the property
    meant, and the erasure fixes their meaning for good.
    """

    def their_facts(run: Run) -> list[Fact]:
        looking.check_tenants(rentals, run, [tenant_id])
        facts = looking.item_facts(run, tenant_id, looking.homes_of(run, tenant_id))
        return [fact for _, fact in facts]

    adoption.file_old_items(rentals)
    facts = rentals.engine(rentals.policy.today()).derive(their_facts)
    found_at = [at for fact in facts for at in _times_found(fact, rentals.policy)]
    if (seconds := max(found_at, default=0) + A_DAY - time.time()) > 0:
        raise StreamIsBehind(
            "The stream has yet to bring this tenant's latest writes, so nothing was erased. "
            "Try again in a moment, or see afterwrite status. If their records are lost, "
            f"the erasure can go ahead in {math.ceil(seconds / 3600)} h."
        )


def _times_found(fact: Fact, policy: Policy) -> list[int]:
    """Return when a check found each version that no record has explained."""
    first = steps_in(fact, policy)[0].filed
    is_adopted = bool(policy.adopted_at and first and not first.ours)  # then no record will come
    versions = fact.versions[is_adopted:]
    return [each.at for each in versions if each.is_from_a_check and not each.note]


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
