"""Add a property, a tenant or a charge."""

from typing import Annotated

import typer

from afterwrite.rentals import items
from afterwrite.rentals.amounts import show_amount
from afterwrite.rentals.items import Charge
from afterwrite_cli.arguments import nonblank
from afterwrite_cli.output import AsJson, Refusal, done
from afterwrite_cli.parts.rentals.office import (
    DateOrToday,
    NewId,
    Office,
    PropertyAndAmount,
    Tenant,
    amount_of,
    id_or_new,
)
from afterwrite_cli.stack import StackName

app = typer.Typer()

SHARED = "Several tenants rent it at once, each on their own terms."
Label = Annotated[str, typer.Argument(callback=nonblank)]


@app.command("add-property")
def add_property(
    address: Label,
    new_id: NewId = None,
    city: str | None = None,
    state: str | None = None,
    cost: str | None = None,
    rooms: Annotated[int | None, typer.Option(min=0)] = None,
    shared: Annotated[bool, typer.Option("--shared", help=SHARED)] = False,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Add an Available property, and print its id."""
    price = None if cost is None else amount_of("--cost", cost)
    details = {"address": address, "city": city, "state": state, "cost": price, "rooms": rooms}
    details["shared"], property_id = shared or None, id_or_new(new_id)
    Office.at(stack_name).add(items.new_property(property_id, **details))
    done(property_id, {"id": property_id}, as_json)


@app.command("add-tenant")
def add_tenant(
    name: Label,
    phone: str | None = None,
    new_id: NewId = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Add a tenant, and print their id."""
    office, tenant_id = Office.at(stack_name), id_or_new(new_id)
    office.add(items.new_tenant(tenant_id, name, None if phone is None else office.phone(phone)))
    done(tenant_id, {"id": tenant_id}, as_json)


# So that a credit can be typed as -50.
@app.command("add-charge", context_settings={"ignore_unknown_options": True})
def add_charge(
    tenant: Tenant,
    words: PropertyAndAmount,
    due_on: DateOrToday = None,
    note: str | None = None,
    new_id: NewId = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Add a fee, a bill or, if negative, a credit, and print its id."""
    office, charge_id = Office.at(stack_name), id_or_new(new_id)
    tenant_id, (home, amount) = office.id_of("tenant", tenant), office.split(words)
    property_id = office.home_of(tenant_id, home)
    charge = Charge(
        tenant_id=tenant_id,
        property_id=property_id,
        amount=amount_of("AMOUNT", amount, signed=True),
        due_on=office.day("--due-on", due_on) or office.today,
        note=note,
    )
    if not ((view := office.tenancy(tenant_id, property_id)) and view.lease):
        raise Refusal("Only a lease has a balance to charge. Add one: afterwrite rentals add-lease")
    office.add(items.new_charge(charge_id, charge))
    what = f"{'credit' if charge.amount < 0 else 'charge'} of {show_amount(abs(charge.amount))}"
    office.tell_added(f"Added a {what}, due on {charge.due_on}", charge)
    done(charge_id, {"id": charge_id}, as_json)
