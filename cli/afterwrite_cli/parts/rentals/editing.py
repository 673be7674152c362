"""Change or remove what is there. Each command says what it changed."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Annotated

import typer
from pydantic.alias_generators import to_snake

from afterwrite.core.errors import explain
from afterwrite.core.items import Item, digest, key_in
from afterwrite.core.moments import read_date
from afterwrite.rentals import items
from afterwrite.rentals.items import TENANT, Charge, Kind, Lease, Payment
from afterwrite.rentals.payment_statuses import REVERSED, counts
from afterwrite_cli.arguments import nonblank
from afterwrite_cli.output import AsJson, Refusal, done
from afterwrite_cli.parts.rentals.adding import SHARED
from afterwrite_cli.parts.rentals.office import (
    Date,
    DateOrToday,
    Every,
    Office,
    Profile,
    Tenant,
    amount_of,
    id_of_key,
    key_of,
    period_typed,
    read_typed,
)
from afterwrite_cli.parts.rentals.part_periods import follow_first_part
from afterwrite_cli.stack import StackName

app = typer.Typer()

ItemId = Annotated[
    str, typer.Argument(metavar="ID", help="As `rentals statement` shows it.", callback=nonblank)
]
Text = Annotated[str | None, typer.Option(callback=nonblank)]

_MODELS: dict[Kind, type[Payment | Lease | Charge]] = {
    "Payment": Payment,
    "Lease": Lease,
    "Charge": Charge,
}


@app.command("edit-tenant")
def edit_tenant(
    tenant: Tenant,
    name: Text = None,
    phone: str | None = None,
    opt_out: Annotated[
        bool | None, typer.Option("--opt-out/--opt-in", help="Stop their texts, or start again.")
    ] = None,
    pause_until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Do not chase them until after this day.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="End a pause, or say that they have not left.")
    ] = False,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Change a tenant's name or phone, or stop, pause or resume their texts."""
    office = Office.at(stack_name)
    until = office.day("--pause-until", pause_until)
    if until and (resume or until < office.today):
        raise Refusal("--pause-until takes today or a later day, and no --resume.")
    number = None if phone is None else office.phone(phone)
    values = {"name": name, "phone": number, "smsOptOut": opt_out}
    resumed_at = datetime.now(UTC).isoformat() if resume else None
    given = _given(values | {"pausedUntil": until, "resumedAt": resumed_at})
    _edit(office, "tenant", tenant, given | ({"pausedUntil": None} if resume else {}), as_json)


@app.command("edit-property")
def edit_property(
    home: Annotated[
        str, typer.Argument(metavar="PROPERTY", help="An id or an address.", callback=nonblank)
    ],
    address: Text = None,
    shared: Annotated[bool | None, typer.Option("--shared/--not-shared", help=SHARED)] = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Change a property's address, or say that it is shared."""
    values = _given({"address": address, "shared": shared})
    _edit(Office.at(stack_name), "property", home, values, as_json)


@app.command()
def correct(
    tenant: Tenant,
    item_id: ItemId,
    amount: Annotated[str | None, typer.Option(help="Of a payment or a charge.")] = None,
    paid_on: Date = None,
    expires_on: Date = None,
    status: Annotated[str | None, typer.Option(help="Such as paid, pending or failed.")] = None,
    deposit: Annotated[bool | None, typer.Option("--deposit/--no-deposit")] = None,
    home: Annotated[
        str | None, typer.Option("--property", metavar="PROPERTY", callback=nonblank)
    ] = None,
    payer: Annotated[
        str | None,
        typer.Option("--tenant", metavar="TENANT", help="Who really paid it.", callback=nonblank),
    ] = None,
    due_on: Date = None,
    note: str | None = None,
    rent: Annotated[str | None, typer.Option(help="For a rise, use add-lease.")] = None,
    every: Every = None,
    starts_on: Date = None,
    first_due_on: Date = None,
    ends_on: Date = None,
    opening_balance: str | None = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Put right a payment, a charge or a lease that was entered wrongly."""
    office = Office.at(stack_name)
    days = {"paidOn": paid_on, "expiresOn": expires_on, "dueOn": due_on, "startsOn": starts_on}
    days |= {"firstDueOn": first_due_on, "endsOn": ends_on}
    amounts = {"amount": amount, "rent": rent, "openingBalance": opening_balance}
    words = {"status": status, "deposit": deposit, "note": note, "every": period_typed(every)}
    values = _given(days | amounts | words | {"propertyId": home, "tenantId": payer})
    for name in values.keys() & days:
        values[name] = office.day(_option(name), values[name])
    for name in values.keys() & amounts:
        values[name] = amount_of(_option(name), values[name], signed=True)
    item = _item(office, tenant, item_id, tuple(_MODELS) if payer is None else ("Payment",))
    if status is not None:
        read_typed("--status", lambda word: counts(word, office.policy.paid_statuses), status)
        values |= {"reversedOn": None} if item.get("reversedOn") else {}
    if payer is not None:
        _move(office, item, values, as_json)
        return
    if home is not None:
        values["propertyId"] = office.id_of("property", home)
    _amend(office, item, values, as_json)


@app.command()
def reverse(
    tenant: Tenant,
    payment_id: ItemId,
    on: DateOrToday = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Record that a payment bounced or was refunded, or that a deposit was returned."""
    office = Office.at(stack_name)
    item, day = _item(office, tenant, payment_id, ("Payment",)), office.day("--on", on)
    payment, values = _read(office, item), Item(status=REVERSED)
    assert isinstance(payment, Payment)
    if day and not payment.paid_on <= day <= office.today:
        raise Refusal(f"--on: give a day from {payment.paid_on}, when it was paid, to today.")
    has_arrived = True  # a status that is not known is being put right
    with suppress(ValueError):
        has_arrived = counts(payment.status, office.policy.paid_statuses)
    if day or (has_arrived and payment.paid_on <= office.today):
        values["reversedOn"] = day or office.today
    _amend(office, item, values, as_json)


@app.command()
def remove(
    tenant: Tenant, item_id: ItemId, stack_name: StackName = None, as_json: AsJson = False
) -> None:
    """Delete a charge or a lease that should not be there. For a payment, use reverse."""
    office = Office.at(stack_name)
    item = _item(office, tenant, item_id, ("Charge", "Lease"))
    _follow_lease(office, item, None)
    office.table.delete(key_in(item))
    office.stack.catch_up()
    standing = office.standing(items.id_in(item, TENANT), str(item.get("propertyId")))
    done(f"Removed {_described(office, item)}. {standing}".strip(), {"id": item_id}, as_json)


def _given(values: Mapping[str, object]) -> Item:
    if given := {name: value for name, value in values.items() if value is not None}:
        return given
    raise Refusal("Say what to change. --help lists the options.")


def _option(attribute: str) -> str:
    return "--" + to_snake(attribute).replace("_", "-")


def _edit(office: Office, kind: Profile, typed: str, values: Item, as_json: bool) -> None:
    item = office.require(kind, typed)
    before = dict(item)
    with suppress(ValueError):
        before["pausedUntil"] = read_date(item.get("pausedUntil"), office.policy.time_zone)
    amendment, item_id = office.amend(item, values, before), id_of_key(item["PK"])
    result = {"id": item_id, "changed": amendment.as_json()}
    done(f"{office.named(kind, item_id)}: {amendment}.", result, as_json)


def _item(office: Office, tenant: str, item_id: str, kinds: tuple[Kind, ...]) -> Item:
    """Find a tenant's item. An id that two kinds share can be given whole: payment#id=1."""
    tenant_id = office.id_of("tenant", tenant, must_exist=False)
    keys = [key_of(tenant_id, kind, item_id) for kind in kinds]
    stored = office.table.get_many([*keys, keys[0] | {"SK": item_id}])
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


def _read(office: Office, item: Item, values: Item | None = None) -> Payment | Lease | Charge:
    """Read the item as it would be with `values`. Refuses what would not be readable."""
    kind = items.kind_of(item) or "Payment"
    for name in values or ():
        if to_snake(name) not in _MODELS[kind].model_fields:
            raise Refusal(f"{_option(name)}: a {kind.lower()} has no such thing.")
    try:
        return _MODELS[kind].read(item | (values or {}), office.policy.time_zone)
    except ValueError as error:
        raise Refusal(explain(error)) from None


def _amend(office: Office, item: Item, values: Item, as_json: bool) -> None:
    after, before = _read(office, item, values), item
    if isinstance(after, Lease) and after.ends_on and after.ends_on < (after.starts_on or date.min):
        raise Refusal(f"It would end before its start, {after.starts_on}.")
    with suppress(Refusal):  # it may be unreadable now
        before = _read(office, item).to_item()
    if isinstance(after, Lease):
        _follow_lease(office, item, after)
    amendment = office.amend(item, values, before)
    line = f"Changed {_described(office, item)}: {amendment}."
    result = {"id": id_of_key(item["SK"]), "changed": amendment.as_json()}
    done(f"{line} {office.standing(after.tenant_id, after.property_id)}".strip(), result, as_json)


def _follow_lease(office: Office, item: Item, after: Lease | None) -> None:
    """If the item is a lease, bring the charge for its first part period into line with `after`.

    Call it before the lease is changed, so that an interrupted command can be run again.
    """
    with suppress(Refusal):  # a lease that cannot be read does not say which charge is its own
        if isinstance(before := _read(office, item), Lease):
            follow_first_part(office, before, after)


def _move(office: Office, item: Item, values: Item, as_json: bool) -> None:
    """Copy a payment to the tenant who made it, and then void the first.

    The void one stays, so that the sheet which brought it cannot bring it again. If this is
    interrupted between the two writes, running it again finishes it.
    """
    old_id, new_id = items.id_in(item, TENANT), office.id_of("tenant", values["tenantId"])
    if new_id == old_id or item.get("status") == "void":
        raise Refusal("--tenant: that payment is theirs already, or has been moved.")
    ids = {"tenantId": new_id, "propertyId": office.home_of(new_id, values.get("propertyId"))}
    payment = _read(office, item | {"PK": TENANT + new_id}, values | ids)
    assert isinstance(payment, Payment)
    moved_id = digest(old_id, item["SK"])[:12]
    moved = item | items.new_payment(moved_id, payment) | ({"id": moved_id} if "id" in item else {})
    if not office.table.get(key_in(moved)):
        office.add(moved)
    # Reversed on its own day, or that month would have received the money twice.
    office.amend(item, {"status": "void", "reversedOn": item.get("paidOn")})
    line = (
        f"Moved {_described(office, item)} to {office.who_and_where(new_id, payment.property_id)}."
    )
    changed = {"tenantId": {"from": old_id, "to": new_id}}
    standing = office.standing(new_id, payment.property_id)
    done(f"{line} {standing}".strip(), {"id": moved_id, "changed": changed}, as_json)
