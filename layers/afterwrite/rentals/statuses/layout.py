"""Rentals' two kinds of group, the keys of their facts, and the items that they patch."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import partial
from typing import TypeVar

from afterwrite.core.engine.facts import Fact, Group
from afterwrite.core.engine.patches import Target
from afterwrite.core.engine.rules import Changed
from afterwrite.core.items import Item, Model, compose_key, digest
from afterwrite.core.moments import epoch_seconds
from afterwrite.core.table import Table
from afterwrite.rentals.items import (
    PROPERTY,
    TENANT,
    has_status,
    id_in,
    kind_of,
    notify_on_of,
    property_key,
    tenant_key,
)
from afterwrite.rentals.rules.edits import Edit, Opening, edits_in_force
from afterwrite.rentals.rules.filed import Step, steps_of
from afterwrite.rentals.rules.tenant import Details
from afterwrite.rentals.settings import Policy

M = TypeVar("M", bound=Model)

# On the app's items:
STAMP = "afterwriteStatus"
DUE = "afterwriteDue"

# The facts of every group:
OPENING = "opening"  # until it is filed, the group decides nothing
DETAILS = "details"
EDITS = "edit#"
# A tenant's also has one for each tenancy:
TENANCIES = "tenancy#"
# A property's also has the first and last day of each erased tenant's stay:
ERASED_STAYS = "erased#"
ERASED_HOLDERS = "held#"  # and when each held it, if they did at their erasure
# And, under `tenant_prefix`, each of a tenant's items by its SK, and these:
TENANTS_EDITS, LAPSE, EARLIER_ENDING, KEPT = "!edits", "!lapse", "!ending", "!kept"

NO_PROPERTY = ""  # the group of items that do not name theirs readably


def tenant_group(tenant_id: str) -> Group:
    return Group("tenant", tenant_id)


def property_group(property_id: str | None) -> Group:
    return Group("property", property_id or NO_PROPERTY)


def group_of(item: Item) -> Group | None:
    """The group of a tenant's or a property's own item. Raises ValueError if its keys are wrong."""
    if (kind := kind_of(item)) not in ("Tenant", "Property"):
        return None
    is_tenant = kind == "Tenant"
    group = Group(str(kind).lower(), id_in(item, TENANT if is_tenant else PROPERTY))
    if item["SK"] != item_key(group)["SK"]:
        raise ValueError(f"SK must be {item_key(group)['SK']}")
    return group


def item_key(group: Group) -> Item:
    return tenant_key(group.id) if group.kind == "tenant" else property_key(group.id)


def tenant_prefix(tenant_id: str) -> str:
    return compose_key("of", tenant_id) + "#"


def tenants_fact(tenant_id: str, name: str) -> str:
    """The key, in a property's group, of a fact about one tenant."""
    return tenant_prefix(tenant_id) + compose_key(name)


def tenancy_fact(property_id: str | None) -> str:
    return TENANCIES + compose_key(property_id or NO_PROPERTY)


def tenant_in(source_key: Item) -> str:
    return str(source_key["PK"]).removeprefix(TENANT)


def erasure_key(tenant_id: str) -> Item:
    """The key of the marker that voids what was written of a tenant before their erasure."""
    return {"PK": compose_key("erased", digest("tenant", tenant_id)), "SK": "marker"}


def pack(model: Model) -> str:
    """A fact's value, or a summary."""
    return model.model_dump_json(by_alias=True, exclude_defaults=True)


def unpack(model: type[M], value: str | None) -> M | None:
    return None if value is None else model.model_validate_json(value)


def opening_among(changed: Iterable[Changed]) -> Opening | None:
    """The opening, if it has just been filed."""
    values = (after.value for _, after in changed if after.key == OPENING)
    return unpack(Opening, next(values, None))


def details_in(facts: Iterable[Fact]) -> Item:
    """The fields of a summary that say whether its item exists, and what that holds."""
    details = next((fact for fact in facts if fact.key == DETAILS), None)
    deleted_at = details.versions[-1].at if details and details.value is None else 0
    return {"details": unpack(Details, details and details.value), "deleted_at": deleted_at}


def edits_among(facts: Sequence[Fact], policy: Policy) -> list[Edit]:
    """The app's edits of a group's own item, in order."""
    opening = Opening.model_validate_json(next(f.value for f in facts if f.key == OPENING))
    recorded = [Edit.model_validate_json(f.value) for f in facts if f.key.startswith(EDITS)]
    return edits_in_force(opening, sorted(recorded, key=lambda edit: edit.at), policy)


def steps_in(fact: Fact, policy: Policy) -> list[Step]:
    """The history of the payment, Lease or Charge that is filed as this fact."""
    source = fact.source or {}
    return steps_of(tenant_in(source), source["SK"], fact.versions, policy)


def is_taken(item: Item) -> bool:
    """Whether a tenant is Active, or a property anything but Available."""
    if str(item["PK"]).startswith(TENANT):
        return has_status(item, "Active")
    return not has_status(item, "Available")


def target_of(group: Group, table: Table, policy: Policy) -> Target | None:
    return Target(table, item_key(group), STAMP, partial(_says, policy)) if group.id else None


def due_mark(day: date | None, taken: bool, today: date, policy: Policy) -> str:
    """Tell the reminder job when to look at an item next, if its status and the policy stand."""
    if today > policy.today():  # a run for a future date leaves nothing that today may trust
        day = policy.today()
    return f"{day or 'never'} {policy.fingerprint}{taken:d}"


def is_of_another_policy(item: Item, policy: Policy) -> bool:
    """Whether we last patched the item under other settings, such as another time zone."""
    return DUE in item and policy.fingerprint not in str(item[DUE])


def is_due(item: Item, today: date, policy: Policy) -> bool:
    """Whether the reminder job must visit this item. It can tell with no further read."""
    day, _, basis = str(item.get(DUE)).partition(" ")
    return basis != f"{policy.fingerprint}{is_taken(item):d}" or day <= str(today)


def _says(policy: Policy, item: Item, attribute: str, value: object) -> bool:
    if attribute == "status":
        return is_taken(item) == (value in ("Active", "NotAvailable"))
    if attribute == "notifyOn" and value is not None:
        day = notify_on_of(item, policy.time_zone)
        return day is not None and epoch_seconds(day) == value
    return bool(item.get(attribute) == value)
