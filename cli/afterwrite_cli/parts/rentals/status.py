"""What `status` says of rentals."""

from afterwrite.core.items import Item
from afterwrite.rentals.attention import Matter, open_matters
from afterwrite.rentals.tables import Rentals
from afterwrite_cli.report import Report, named
from afterwrite_cli.stack import Stack

# By kind of note: the JSON field, the label, and the cure.
_SHOWN = {
    "waiting": (
        "waitingPayments",
        "Waiting payments",
        "payments wait for a tenant or property: afterwrite rentals add-tenant or add-property "
        "with that --id, or correct the payment's item",
    ),
    "awaitsLease": (
        "waitingPayments",
        "Waiting payments",
        "payments with no expiresOn, or charges, wait for a Lease: afterwrite rentals add-lease, "
        "or afterwrite rentals correct",
    ),
    "doubleLet": ("doubleLets", "Double lets", None),  # they may be flatmates
    "late": (
        "longOverdue",
        "Over 31 days late",
        "tenants are over 31 days late, and still hold their homes: afterwrite rentals owing; "
        "for one who has left, afterwrite rentals move-out",
    ),
    "unindexed": (
        "unindexed",
        "Hidden from the reminder job",
        "the reminder job cannot see some items: set GSI2PK to type#Tenant on each such tenant, "
        "and GSI1PK to type#Property on each such property",
    ),
    "missedReceipt": (
        "missedReceipts",
        "Missed receipts",
        "the stream never brought some payments, so they had no receipt: "
        "afterwrite reminders --receipts",
    ),
}
_SHOWN |= dict.fromkeys(
    ("unreadable", "rolledOn", "mayHaveLeft", "paused"), ("deferredTexts", "Deferred texts", None)
)
_SHOWN["postDated"] = "postDated", "Post-dated payments", None
_ALWAYS_SHOWN = ("Waiting payments", "Double lets")


def report(stack: Stack) -> Report:
    fields: dict[str, list[Item]] = {field: [] for field, _, _ in _SHOWN.values()}
    names: dict[str, list[str]] = {label: [] for label in _ALWAYS_SHOWN}
    cures = {}
    for matter in open_matters(Rentals.load(stack.settings)):
        field, label, cures[matter.note.kind] = _SHOWN[matter.note.kind]
        fields[field].append(_as_json(matter))
        names.setdefault(label, []).append(_for_people(matter))
    return Report(
        fields=dict(fields),
        lines={label: named(its) for label, its in names.items()},
        needs_attention=[cure for cure in cures.values() if cure],
    )


def _as_json(matter: Matter) -> Item:
    note, day = matter.note, matter.note.day and str(matter.note.day)
    details: dict[str, Item] = {
        "waiting": {"until": day},
        "awaitsLease": {"propertyId": note.property_id, "until": None},
        "doubleLet": {"tenantIds": list(note.tenant_ids), "until": day},
        "late": {"propertyId": note.property_id, "since": day},
        "unindexed": {},
        "missedReceipt": {"paymentKey": note.sort_key, "paidOn": day},
    }
    return {f"{matter.group.kind}Id": matter.group.id} | details.get(
        note.kind, {"cause": note.kind}
    )


def _for_people(matter: Matter) -> str:
    """`property oak-3 (3 Oak Road)`, with the tenants that the note is about."""
    owner, *tenants = [
        f"{each.kind} {each.id}" + (f" ({label})" if label and label != each.id else "")
        for each, label in matter.labels.items()
    ]
    if matter.group.kind == "tenant":
        return " at ".join([owner, *tenants])
    return f"{' and '.join(tenants)} at {owner}" if tenants else owner
