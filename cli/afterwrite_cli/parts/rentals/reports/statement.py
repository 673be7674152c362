"""One tenant's rent, charges, payments and texts, in order of date."""

from datetime import date, datetime

from afterwrite.core.items import Item
from afterwrite.rentals import items
from afterwrite.rentals.amounts import show_amount
from afterwrite.rentals.overview import TenancyView, overview_of
from afterwrite.rentals.rules.statement import Line
from afterwrite_cli.parts.rentals.office import Office, id_of_key, terms_in_words
from afterwrite_cli.parts.rentals.reports.roll import add_names, rows_of

FIELDS = ("on", "kind", "id", "propertyId", "property", "amount", "balance", "note", "deposit")
_EMPTY: Item = dict.fromkeys(FIELDS)


def statement_of(office: Office, id_or_name: str, on: date) -> Item:
    overview = overview_of(office.rentals, id_or_name, on)
    if not (overview.profile or overview.tenancies or overview.unreadable):
        overview = overview_of(office.rentals, office.id_of("tenant", id_or_name), on)
    views = overview.tenancies
    keys = [items.property_key(view.property_id) for view in views if view.property_id]
    homes = {id_of_key(item["PK"]): item for item in office.table.get_many(keys)}
    next_ids = filter(None, (view.relet_to for view in views))
    names = {each: (office.get("tenant", each) or {}).get("name") for each in next_ids}
    tenancies, lines = rows_of(overview) if views else [], list[Item]()
    add_names(tenancies, homes, names)
    for view, tenancy in zip(views, tenancies, strict=True):
        where = {name: tenancy[name] for name in ("propertyId", "property")}
        lines += [_EMPTY | where | line for line in (*_leases(view), *_money(view))]
    lines += [line for line in _texts(office, overview.tenant_id) if line["on"] <= on]
    lines.sort(key=lambda line: line["on"])
    lines += [
        _EMPTY | {"kind": "unreadable", "id": id_of_key(key), "note": cause}
        for key, cause in overview.unreadable.items()
    ]
    profile = overview.profile or {}
    return {
        "tenantId": overview.tenant_id,
        "tenant": profile.get("name"),
        "phone": profile.get("phone"),
        "optedOut": items.is_set(profile, "smsOptOut"),
        "on": on,
        "tenancies": tenancies,
        "lines": lines,
    }


def _leases(view: TenancyView) -> list[Item]:
    lines: list[Item] = []
    for key, lease in view.leases.items():
        if lease.rent is not None:
            terms = terms_in_words(lease)
            lines.append(
                {"on": lease.starts_on, "kind": "lease", "id": id_of_key(key), "note": terms}
            )
        else:
            lines.append({"on": lease.ends_on, "kind": "move-out", "id": id_of_key(key)})
    return lines


def _money(view: TenancyView) -> list[Item]:
    return [
        {
            "on": line.on,
            "kind": line.kind,
            "id": id_of_key(line.key) or None,
            "amount": None if line.amount is None else show_amount(line.amount),
            "deposit": None if line.deposit is None else show_amount(line.deposit),
            "balance": None if line.balance is None else show_amount(line.balance),
            "note": _note(line),
        }
        for line in view.lines
    ]


def _note(line: Line) -> str | None:
    covers = f"covers until {line.covers_until}" if line.covers_until else ""
    return "; ".join(filter(None, (line.note, covers))) or None


def _texts(office: Office, tenant_id: str) -> list[Item]:
    return [
        _EMPTY
        | {
            "on": datetime.fromtimestamp(
                (text.sent_at or text.queued_at) / 1000, office.policy.time_zone
            ).date(),
            "kind": "text",
            "id": None if text.status == "sent" else text.id,  # for `sms resend`
            "note": f"{text.status}{f' ({text.reason})' if text.reason else ''}: {text.text}",
        }
        for text in office.rentals.outbox.of_tenant(tenant_id)
    ]
