"""The commands that change or remove what is there. Each says what it changed."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from typing import Annotated

import typer
from pydantic.alias_generators import to_snake

from afterwrite.core.errors import explain
from afterwrite.core.items import Item, key_in
from afterwrite.rentals import erasure, items
from afterwrite.rentals.items import SORT_KEYS, TENANT, Charge, Kind, Lease, Payment
from afterwrite.rentals.overview import overview_of
from afterwrite.rentals.payment_statuses import REVERSED, counts
from afterwrite.sms.phones import to_e164
from afterwrite_cli.arguments import nonblank
from afterwrite_cli.output import AsJson, Refusal, done, printable
from afterwrite_cli.parts.rentals.amendments import Amendment
from afterwrite_cli.parts.rentals.importing.erased import aliases_of
from afterwrite_cli.parts.rentals.office import (
    Date,
    Office,
    TenantId,
    Yes,
    amount_of,
    confirm,
    id_of_key,
    read_typed,
)
from afterwrite_cli.stack import StackName

app = typer.Typer()

ItemId = Annotated[
    str, typer.Argument(metavar="ID", help="As `rentals statement` shows it.", callback=nonblank)
]

_MODELS: dict[Kind, type[Payment | Lease | Charge]] = {
    "Payment": Payment,
    "Lease": Lease,
    "Charge": Charge,
}


@app.command("edit-tenant")
def edit_tenant(
    tenant_id: TenantId,
    name: Annotated[str | None, typer.Option(callback=nonblank)] = None,
    phone: str | None = None,
    opt_out: Annotated[
        bool | None, typer.Option("--opt-out/--opt-in", help="Stop their texts, or start again.")
    ] = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Change a tenant's name or phone, or opt them out of texts."""
    office = Office.at(stack_name)
    number = None if phone is None else office.phone(phone)
    values = _given({"name": name, "phone": number, "smsOptOut": opt_out})
    tenant = office.require("tenant", tenant_id)
    amendment = Amendment.setting(tenant, values, tenant)
    amendment.write(office.table)
    office.stack.catch_up()
    line = f"{office.named('tenant', tenant_id)}: {amendment}."
    done(line, {"id": tenant_id, "changed": amendment.as_json()}, as_json)


@app.command()
def correct(
    tenant_id: TenantId,
    item_id: ItemId,
    amount: Annotated[str | None, typer.Option(help="Of a payment or a charge.")] = None,
    paid_on: Date = None,
    expires_on: Date = None,
    status: Annotated[str | None, typer.Option(help="Such as paid, pending or failed.")] = None,
    property_id: Annotated[str | None, typer.Option("--property", metavar="ID")] = None,
    due_on: Date = None,
    note: str | None = None,
    rent: Annotated[str | None, typer.Option(help="For a rise, use add-lease.")] = None,
    every: Annotated[str | None, typer.Option(case_sensitive=False)] = None,
    starts_on: Date = None,
    ends_on: Date = None,
    opening_balance: str | None = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Put right a payment, a charge or a lease that was entered wrongly."""
    office = Office.at(stack_name)
    days = {"paidOn": paid_on, "expiresOn": expires_on, "dueOn": due_on}
    days |= {"startsOn": starts_on, "endsOn": ends_on}
    amounts = {"amount": amount, "rent": rent, "openingBalance": opening_balance}
    words = {"status": status, "propertyId": property_id, "note": note, "every": every}
    values = _given(days | amounts | words)
    for name, typed in values.items():
        if name in days:
            values[name] = office.day(_option(name), typed)
        elif name in amounts:
            values[name] = amount_of(_option(name), typed, signed=True)
    if status is not None:
        read_typed("--status", lambda word: counts(word, office.policy.paid_statuses), status)
    if property_id is not None:
        office.require("property", property_id)
    _amend(office, _item(office, tenant_id, item_id, tuple(_MODELS)), values, as_json)


@app.command()
def reverse(
    tenant_id: TenantId, payment_id: ItemId, stack_name: StackName = None, as_json: AsJson = False
) -> None:
    """Mark a payment as bounced or refunded. It stays on record, and no longer counts."""
    office = Office.at(stack_name)
    _amend(
        office, _item(office, tenant_id, payment_id, ("Payment",)), {"status": REVERSED}, as_json
    )


@app.command()
def remove(
    tenant_id: TenantId, item_id: ItemId, stack_name: StackName = None, as_json: AsJson = False
) -> None:
    """Delete a charge or a lease that should not be there. For a payment, use reverse."""
    office = Office.at(stack_name)
    item = _item(office, tenant_id, item_id, ("Charge", "Lease"))
    office.table.delete(key_in(item))
    office.stack.catch_up()
    standing = office.standing(tenant_id, str(item.get("propertyId")))
    done(f"Removed {_described(office, item)}. {standing}".strip(), {"id": item_id}, as_json)


@app.command()
def erase(
    tenant_id: TenantId, yes: Yes = False, stack_name: StackName = None, as_json: AsJson = False
) -> None:
    """Remove a tenant for good, with their payments, leases, charges, texts and failures."""
    office = Office.at(stack_name)
    office.find("tenant", tenant_id)  # they may be half erased, so only a name is refused
    confirm(f"Erase {printable(office.named('tenant', tenant_id))}?", yes=yes)
    for alias in _aliases(office, tenant_id):
        erasure._mark(office.rentals, [alias], 1)
    erased = erasure.erase(office.rentals, tenant_id, office.stack.settings["FAILURE_BUCKET"])
    office.stack.catch_up()
    counted = ", ".join(f"{number} {what}" for what, number in erased.items())
    line = f"Erased {counted}." if any(erased.values()) else f"Nothing is stored of {tenant_id}."
    done(line, {"id": tenant_id} | erased, as_json)


def _aliases(office: Office, tenant_id: str) -> list[str]:
    """Give what a spreadsheet could know the tenant by, so that no old one brings them back."""
    overview, phone = overview_of(office.rentals, tenant_id, office.today), None
    if overview.profile is None:
        return []
    with suppress(ValueError):
        phone = to_e164(overview.profile.get("phone"), office.phone_region)
    keys = [items.property_key(view.property_id) for view in overview.tenancies if view.property_id]
    addresses = [home.get("address") for home in office.table.get_many(keys)]
    return aliases_of(overview.profile.get("name"), phone, addresses)


def _given(values: Mapping[str, object]) -> Item:
    if given := {name: value for name, value in values.items() if value is not None}:
        return given
    raise Refusal("Say what to change. --help lists the options.")


def _option(attribute: str) -> str:
    return "--" + to_snake(attribute).replace("_", "-")


def _item(office: Office, tenant_id: str, item_id: str, kinds: tuple[Kind, ...]) -> Item:
    """An id that a payment and a charge share can be given whole, as in payment#id=1."""
    keys = [SORT_KEYS[kind] + item_id for kind in kinds] + [item_id]
    stored = office.table.get_many({"PK": TENANT + tenant_id, "SK": key} for key in keys)
    found = [item for item in stored if items.kind_of(item) in kinds]
    if len(found) > 1:
        raise Refusal(f"Which one? Give {' or '.join(sorted(item['SK'] for item in found))}")
    if not found:
        office.require("tenant", tenant_id)
        raise Refusal(
            f"They have no {' or '.join(kinds).lower()} {item_id}. "
            f"See: afterwrite rentals statement {tenant_id}"
        )
    return found[0]


def _described(office: Office, item: Item) -> str:
    tenant = office.named("tenant", items.id_in(item, TENANT))
    return f"{item['SK'].replace('#id=', ' ', 1)} of {tenant}"


def _amend(office: Office, item: Item, values: Item, as_json: bool) -> None:
    """The item may be unreadable now, but must be readable afterwards."""
    kind = items.kind_of(item) or "Payment"
    model, zone = _MODELS[kind], office.policy.time_zone
    for name in values:
        if to_snake(name) not in model.model_fields:
            raise Refusal(f"{_option(name)}: a {kind.lower()} has no such thing.")
    try:
        after = model.read(item | values, zone)
    except ValueError as error:
        raise Refusal(explain(error)) from None
    if isinstance(after, Lease) and after.ends_on and after.ends_on < (after.starts_on or date.min):
        raise Refusal(f"It would end before its start, {after.starts_on}.")
    before = item
    with suppress(ValueError):
        before = model.read(item, zone).to_item()
    amendment = Amendment.setting(item, values, before)
    amendment.write(office.table)
    office.stack.catch_up()
    line = f"Changed {_described(office, item)}: {amendment}."
    result = {"id": id_of_key(item["SK"]), "changed": amendment.as_json()}
    done(f"{line} {office.standing(after.tenant_id, after.property_id)}".strip(), result, as_json)
