"""Erase a tenant for good."""

from contextlib import suppress

import typer

from afterwrite.rentals import erasure, items
from afterwrite.rentals.amounts import show_amount
from afterwrite.rentals.overview import Overview, overview_of
from afterwrite.sms.phones import to_e164
from afterwrite_cli.output import AsJson, Refusal, counted, done, printable, warn
from afterwrite_cli.parts.rentals.importing.erased import aliases_of
from afterwrite_cli.parts.rentals.office import Office, Tenant, Yes, can_ask, confirm
from afterwrite_cli.stack import StackName

app = typer.Typer()


@app.command()
def erase(
    tenant: Tenant, yes: Yes = False, stack_name: StackName = None, as_json: AsJson = False
) -> None:
    """Remove a tenant for good, with their payments, leases, charges, texts and failures."""
    office = Office.at(stack_name)
    tenant_id = office.id_of("tenant", tenant, must_exist=False)  # they may be half erased
    overview, who = (
        overview_of(office.rentals, tenant_id, office.today),
        office.named("tenant", tenant_id),
    )
    unsettled = _unsettled(office, overview)
    if not (yes or can_ask()):
        raise Refusal(
            " ".join([f"Erasing {who} cannot be undone.", *unsettled, "Add --yes to go on."])
        )
    warn("\n".join(unsettled))
    confirm(f"Erase {printable(who)}?", yes=yes)
    bucket = office.stack.settings["FAILURE_BUCKET"]
    office.stack.catch_up()
    erased = erasure.erase(office.rentals, tenant_id, bucket, _aliases(office, overview))
    office.stack.catch_up()
    gone = ", ".join(counted(number, what.removesuffix("s")) for what, number in erased.items())
    line = f"Erased {gone}." if any(erased.values()) else f"Nothing is stored of {tenant_id}."
    done(line, {"id": tenant_id} | erased, as_json)


def _unsettled(office: Office, overview: Overview) -> list[str]:
    """Name the money whose only record the erasure would remove."""
    found = []
    for view in overview.tenancies:
        where = office.named("property", view.property_id) if view.property_id else "their home"
        if view.balance:
            owe = "owe" if view.balance > 0 else "have a credit of"
            found.append(f"They {owe} {show_amount(abs(view.balance))} at {where}.")
        elif view.days_late:
            found.append(f"They are paid only until {view.paid_until} at {where}.")
        if view.tenancy.deposit:
            found.append(
                f"You hold their deposit of {show_amount(view.tenancy.deposit)} for {where}."
            )
    return found


def _aliases(office: Office, overview: Overview) -> list[str]:
    """Give what a spreadsheet could know the tenant by, so that no old one brings them back."""
    if overview.profile is None:
        return []
    phone = None
    with suppress(ValueError):
        phone = to_e164(overview.profile.get("phone"), office.phone_region)
    keys = [items.property_key(view.property_id) for view in overview.tenancies if view.property_id]
    addresses = [home.get("address") for home in office.table.get_many(keys)]
    return aliases_of(overview.profile.get("name"), phone, addresses)
