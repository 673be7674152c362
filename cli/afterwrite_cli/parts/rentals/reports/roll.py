"""The rent roll on a day: a row for each tenancy, tenant with none, and unlet property."""

from collections.abc import Mapping
from datetime import date

from afterwrite.core.items import Item
from afterwrite.rentals import items
from afterwrite.rentals.amounts import show_amount
from afterwrite.rentals.overview import Overview, TenancyView, overviews
from afterwrite_cli.parts.rentals.office import Office, id_of_key

FIELDS = (
    *("tenantId", "tenant", "phone", "status", "propertyId", "property", "propertyStatus"),
    *("state", "rent", "every", "paidUntil", "balance", "overdueSince", "daysLate"),
    *("nextReminder", "endsOn", "reletToId", "reletTo", "unreadable"),
    *("depositHeld", "rolledOn", "deferred"),
)
_EMPTY: Item = dict.fromkeys(FIELDS) | {"daysLate": 0, "unreadable": 0}
_LEFT_TO_THE_OWNER = (None, "history", "waiting")  # states in which the stack sets no status


def rent_roll(office: Office, on: date | None = None) -> list[Item]:
    """Give the rows. With no day the statuses are the table's, and with one they are worked out."""
    homes = {id_of_key(item["PK"]): item for item in office.everyone("property")}
    everyone = list(overviews(office.rentals, on or office.today))
    names = {each.tenant_id: (each.profile or {}).get("name") for each in everyone}
    rows = [row for overview in everyone for row in rows_of(overview)]
    rows += [
        _EMPTY | {"propertyId": unlet} for unlet in homes.keys() - {r["propertyId"] for r in rows}
    ]
    add_names(rows, homes, names)
    if on:
        _work_out_statuses(rows, everyone, homes)
    return sorted(rows, key=lambda r: (not r["tenantId"], str(r["tenant"]), str(r["property"])))


def add_names(rows: list[Item], homes: Mapping[str, Item], names: Mapping[str, object]) -> None:
    """Fill in what a row says of its property, and of the tenant who has it next."""
    for row in rows:
        home = homes.get(row["propertyId"], {})
        row["property"] = home.get("address") or row["propertyId"]
        row["propertyStatus"] = home.get("status")
        row["reletTo"] = names.get(row["reletToId"])


def _terms_of(view: TenancyView) -> Item:
    rent = view.lease.rent if view.lease else None
    return {
        "propertyId": view.property_id,
        "state": view.state,
        "rent": None if rent is None else show_amount(rent),
        "every": view.lease.every if view.lease else None,
        "paidUntil": view.paid_until,
        "balance": None if view.balance is None else show_amount(view.balance),
        "overdueSince": view.overdue_since,
        "daysLate": view.days_late,
        "nextReminder": view.next_reminder,
        "endsOn": view.ends_on,
        "reletToId": view.relet_to,
        "depositHeld": show_amount(view.tenancy.deposit),
        "rolledOn": view.tenancy.rolls_until is not None,
    }


def rows_of(overview: Overview) -> list[Item]:
    """Give one tenant's rows, but for what `add_names` fills in."""
    profile = overview.profile or {}
    who = _EMPTY | {
        "tenantId": overview.tenant_id,
        "tenant": profile.get("name"),
        "phone": profile.get("phone"),
        "status": profile.get("status"),
        "unreadable": len(overview.unreadable),
        "deferred": next((doubt.cause for doubt in overview.doubts), None),
    }
    return [who | _terms_of(view) for view in overview.tenancies] or [who]


def _work_out_statuses(rows: list[Item], everyone: list[Overview], homes: dict[str, Item]) -> None:
    held = [(o.tenant_id, view.property_id) for o in everyone for view in o.tenancies if view.holds]
    active, taken = {tenant for tenant, _ in held}, {home for _, home in held}
    for row in rows:
        is_decided = row["state"] not in _LEFT_TO_THE_OWNER
        if row["tenantId"] in active or is_decided:
            row["status"] = "Active" if row["tenantId"] in active else "NotActive"
        home = homes.get(row["propertyId"])
        if home and row["propertyId"] in taken:
            row["propertyStatus"] = "NotAvailable"
        elif home and is_decided and not items.is_set(home, "offMarket"):
            row["propertyStatus"] = "Available"
