"""What `status` says of rentals: what the pipeline still owes, and what the office must decide."""

from collections import defaultdict
from collections.abc import Sequence
from shlex import quote
from typing import NamedTuple

from afterwrite.core import set_aside
from afterwrite.core.items import Item
from afterwrite.rentals.attention import Matter, open_matters
from afterwrite.rentals.tables import Rentals
from afterwrite_cli.parts.rentals.deferrals import CAUSES, cure_for
from afterwrite_cli.report import Report, named
from afterwrite_cli.stack import Stack


class _Shown(NamedTuple):
    field: str  # in the JSON
    label: str
    advice: str = ""
    is_owed: bool = False  # an effect has not happened, so `status` exits non-zero


_SHOWN = {
    "waiting": _Shown(
        "waitingPayments",
        "Waiting payments",
        "payments wait for a tenant or property: afterwrite rentals add-tenant or add-property "
        "with that --id, or afterwrite rentals correct",
        is_owed=True,
    ),
    "awaitsLease": _Shown(
        "waitingPayments",
        "Waiting payments",
        "payments with no expiresOn, or charges, wait for a Lease: afterwrite rentals add-lease, "
        "or afterwrite rentals correct",
        is_owed=True,
    ),
    "unindexed": _Shown(
        "unindexed",
        "Hidden from the reminder job",
        "the reminder job cannot see some items: set GSI2PK to type#Tenant on each such tenant, "
        "and GSI1PK to type#Property on each such property",
        is_owed=True,
    ),
    "missedReceipt": _Shown(
        "missedReceipts",
        "Missed receipts",
        "the stream never brought some payments, so they had no receipt: "
        "afterwrite reminders --receipts",
        is_owed=True,
    ),
    "doubleLet": _Shown(
        "doubleLets",
        "Double lets",
        "two tenants claim one property: afterwrite rentals move-out for one who has left, or "
        "afterwrite rentals edit-property --shared",
    ),
    "late": _Shown(
        "longOverdue",
        "Over 31 days late",
        "tenants are over 31 days late, and still hold their homes: afterwrite rentals owing; "
        "for one who has left, afterwrite rentals move-out",
    ),
    "postDated": _Shown("postDated", "Post-dated payments"),
    **dict.fromkeys(CAUSES, _Shown("deferredTexts", "Deferred texts")),
}


def report(stack: Stack) -> Report:
    fields: dict[str, list[Item]] = {shown.field: [] for shown in _SHOWN.values()}
    names = defaultdict[str, list[str]](list, {"Waiting payments": [], "Double lets": []})
    owed, to_decide = list[str](), list[str]()
    for matter in open_matters(Rentals.load(stack.settings)):
        shown, who = _SHOWN[matter.note.kind], _for_people(matter)
        fields[shown.field].append(_as_json(matter))
        names[shown.label].append(who)
        (owed if shown.is_owed else to_decide).append(shown.advice or _advice(matter, who))
    # An unreadable item is a failure, and is counted as one. But that entry may have been dropped.
    if any(each["cause"] == "unreadable" for each in fields["deferredTexts"]):
        is_counted = any(set_aside.stored_keys(stack.settings["FAILURE_BUCKET"]))
        owed += [] if is_counted else ["items cannot be read: afterwrite rentals correct"]
    return Report(
        fields=dict(fields),
        lines={label: named(_once(its)) for label, its in names.items()},
        needs_attention=_once(owed),
        to_decide=_once(to_decide),
    )


def _once(lines: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(lines))


def _advice(matter: Matter, who: str) -> str:
    """Say what to do about one tenant's post-dated payment or deferred texts."""
    note, tenant_id = matter.note, matter.group.id
    if note.kind == "postDated":
        cure = f"afterwrite rentals correct {quote(tenant_id)} {quote(note.sort_key or '')}"
        return (
            f"a payment of {who} counts from {note.day}. If that is a slip: {cure} --paid-on DATE"
        )
    day = f" ({note.day})" if note.day else ""
    cure = cure_for(note.kind, tenant_id, note.property_id, note.sort_key)
    return f"texts to {who} are deferred, as {CAUSES[note.kind]}{day}: {cure}"


def _as_json(matter: Matter) -> Item:
    note, day = matter.note, matter.note.day and str(matter.note.day)
    where, key = {"propertyId": note.property_id}, note.sort_key
    details: dict[str, Item] = {
        "waiting": {"until": day},
        "awaitsLease": where | {"until": None},
        "doubleLet": {"tenantIds": list(note.tenant_ids), "until": day},
        "late": where | {"since": day},
        "missedReceipt": {"paymentKey": key, "paidOn": day},
        "postDated": where | {"paymentKey": key, "paidOn": day},
    }
    if note.kind in CAUSES:
        cure = cure_for(note.kind, matter.group.id, note.property_id, key)
        details[note.kind] = where | {"cause": note.kind, "day": day, "cure": cure}
    return {f"{matter.group.kind}Id": matter.group.id} | details.get(note.kind, {})


def _for_people(matter: Matter) -> str:
    """Give `tenant ada (Ada) at property oak-3 (3 Oak Road)`, or what of it the note is about."""
    names: dict[str, list[str]] = {"tenant": [], "property": []}
    for each, label in matter.labels.items():
        beside = f" ({label})" if label and label != each.id else ""
        names[each.kind].append(f"{each.kind} {each.id}{beside}")
    return " at ".join(" and ".join(its) for its in names.values() if its)
