"""Add up the money received between two days, and the deposits held, by property."""

from collections import defaultdict
from datetime import date
from decimal import Decimal

from afterwrite.core.items import Item
from afterwrite.rentals import items
from afterwrite.rentals.amounts import show_amount
from afterwrite.rentals.overview import overviews
from afterwrite_cli.output import warn
from afterwrite_cli.parts.rentals.office import Office, id_of_key

SUMS = ("received", "reversed", "depositsHeld")
FIELDS = ("propertyId", "property", *SUMS)


def received_between(office: Office, first: date, last: date) -> list[Item]:
    """Give a row for each property with any money. A reversal counts on its own day."""
    # A scan, because money also comes from tenants who have no item, or none in the index.
    payers, addresses = set(), {}
    for item in office.table.items():
        if (kind := items.kind_of(item)) == "Property":
            addresses[id_of_key(item["PK"])] = item.get("address")
        elif kind == "Payment" and item["PK"].startswith(items.TENANT):
            payers.add(id_of_key(item["PK"]))
    sums: dict[str, dict[str, Decimal]] = defaultdict(lambda: dict.fromkeys(SUMS, Decimal(0)))
    for overview in overviews(office.rentals, office.today, sorted(payers)):
        if overview.unreadable:
            warn(
                f"Some items cannot be read. See: afterwrite rentals statement {overview.tenant_id}"
            )
        for view in overview.tenancies:
            its = sums[view.property_id or ""]
            for line in (line for line in view.lines if line.on <= min(last, office.today)):
                its["depositsHeld"] += line.deposit or 0
                if line.on >= first and line.kind in ("payment", "reversal") and line.amount:
                    its["received"] -= line.amount
                    its["reversed"] += line.amount if line.kind == "reversal" else 0
    rows = [
        {"propertyId": home, "property": addresses.get(home) or home}
        | {name: show_amount(amount) for name, amount in its.items()}
        for home, its in sums.items()
        if any(its.values())
    ]
    return sorted(rows, key=lambda row: str(row["property"]))
