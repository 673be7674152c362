"""End a tenancy on its last day, or undo that."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated

import typer

from afterwrite.core.items import digest
from afterwrite.rentals import items
from afterwrite.rentals.items import TENANT, Lease
from afterwrite.rentals.overview import TenancyView
from afterwrite_cli.output import AsJson, Refusal, done
from afterwrite_cli.parts.rentals.office import Office, Property, Tenant, Yes, key_of, leases_of
from afterwrite_cli.parts.rentals.part_periods import (
    PartPeriod,
    cancel_first_parts,
    is_accepted,
    last_part,
    last_part_id,
)
from afterwrite_cli.stack import StackName

app = typer.Typer()


@app.command("move-out")
def move_out(
    tenant: Tenant,
    home: Property = None,
    on: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Their last day. Default: today, or a past term's end."),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="They are staying after all.")] = False,
    part_period: PartPeriod = None,
    yes: Yes = False,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """End a lease. What is owed stays owed."""
    office = Office.at(stack_name)
    tenant_id = office.id_of("tenant", tenant, must_exist=home is None)
    property_id = office.home_of(tenant_id, home, must_exist=False)
    who = office.who_and_where(tenant_id, property_id)
    if (view := office.tenancy(tenant_id, property_id)) is None:
        raise Refusal(f"There is no lease or payment of {who}. See: afterwrite rentals list")
    leases = leases_of(view)
    start, end = (leases[0].starts_on, leases[-1].ends_on) if leases else (None, None)
    last_day = None if undo else office.day("--on", on) or min(office.today, end or date.max)
    if last_day and start and last_day < start <= office.today:
        raise Refusal(
            f"--on: {last_day} is before their lease began, on {start}. "
            "If they never moved in, delete it: afterwrite rentals remove"
        )
    credit = last_part(office, view, last_day) if last_day else None
    credit_key = key_of(tenant_id, "Charge", last_part_id(property_id))
    given = office.table.get(credit_key)  # by an earlier move-out, so it follows the new day
    if credit and is_accepted(credit, part_period, yes=yes, in_a_script=given is not None):
        office.table.put(credit)
    elif given:
        office.table.delete(credit_key)
    cancel_first_parts(office, leases, last_day)
    _set_last_day(office, tenant_id, property_id, view, last_day)
    office.stack.catch_up()
    outcome = f"the last day is {last_day}" if last_day else "the lease has no end"
    line = f"{who}: {outcome}. {office.standing(tenant_id, property_id)}".strip()
    done(line, {"tenantId": tenant_id, "propertyId": property_id, "endsOn": last_day}, as_json)


def _set_last_day(
    office: Office, tenant_id: str, property_id: str, view: TenancyView, last_day: date | None
) -> None:
    """Set it on the Lease that there is, or else on one that only marks the end."""
    leases = {key: lease for key, lease in view.leases.items() if lease.rent is not None}
    markers = [key for key in view.leases if key not in leases]
    kept_markers = markers[:1] if last_day else []
    ending = _ending(leases, last_day) if leases else kept_markers
    values = {"endsOn": last_day, "movedOut": True if last_day and leases else None}
    for item in office.table.get_many({"PK": TENANT + tenant_id, "SK": key} for key in ending):
        office.amend(item, values, item | {"endsOn": view.leases[item["SK"]].ends_on})
    if last_day and not ending:
        marker = Lease(tenant_id=tenant_id, property_id=property_id, ends_on=last_day)
        office.add(items.new_lease(digest(property_id, "move-out")[:12], marker))
    for key in set(markers) - set(ending):
        office.table.delete({"PK": TENANT + tenant_id, "SK": key})


def _ending(leases: Mapping[str, Lease], last_day: date | None) -> list[str]:
    """Give the Lease in force on the last day, and each later one, which then never starts.

    If an end is being put off or undone, start from the Lease in force on that earlier end.
    """
    starts = {key: lease.starts_on or date.min for key, lease in leases.items()}
    latest = leases[max(starts, key=starts.__getitem__)]
    day = min(last_day or date.max, latest.ends_on or date.max)
    in_force = max((start for start in starts.values() if start <= day), default=date.min)
    return [key for key, start in starts.items() if start >= in_force]
