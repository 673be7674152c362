"""rentals add-property, add-tenant, pay, list and import."""

import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import typer
from boto3.dynamodb.conditions import Attr, Key
from dateutil.relativedelta import relativedelta

from afterwrite.core import statements
from afterwrite.core.batching import chunked
from afterwrite.core.items import Item, key_in
from afterwrite.core.moments import read_date
from afterwrite.rentals import items
from afterwrite.rentals.amounts import read_amount
from afterwrite.rentals.books import Books
from afterwrite.sms.phones import to_e164
from afterwrite.sms.settings import Sending
from afterwrite_cli.arguments import nonblank
from afterwrite_cli.output import AsJson, Refusal, done, progress, report, warn
from afterwrite_cli.rent_roll import additions, listing, sheet
from afterwrite_cli.stack import Stack, StackName, connect

app = typer.Typer(help="Write and show rentals items.", no_args_is_help=True)

T = TypeVar("T")
Label = Annotated[str, typer.Argument(callback=nonblank)]
NewId = Annotated[str | None, typer.Option("--id", help="Default: a new one.")]


@app.command("add-property")
def add_property(
    address: Label,
    new_id: NewId = None,
    city: str | None = None,
    state: str | None = None,
    cost: str | None = None,
    rooms: Annotated[int | None, typer.Option(min=0)] = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Add an Available property, and print its id."""
    price = None if cost is None else _read("--cost", read_amount, cost)
    details = {"address": address, "city": city, "state": state, "cost": price, "rooms": rooms}
    property_id = _id(new_id)
    _add(connect(stack_name), property_id, items.new_property(property_id, **details), as_json)


@app.command("add-tenant")
def add_tenant(
    name: Label,
    phone: str | None = None,
    new_id: NewId = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Add a tenant, and print their id."""
    stack, tenant_id = connect(stack_name), _id(new_id)
    read_phone = partial(to_e164, region=Sending.load(stack.settings).phone_region)
    number = None if phone is None else _read("--phone", read_phone, phone)
    _add(stack, tenant_id, items.new_tenant(tenant_id, name, number), as_json)


@app.command()
def pay(
    tenant_id: Annotated[str, typer.Argument(metavar="TENANT", help="Their id.")],
    property_id: Annotated[str, typer.Argument(metavar="PROPERTY", help="Its id.")],
    amount: str,
    paid_on: Annotated[str | None, typer.Option(metavar="DATE", help="Default: today.")] = None,
    expires_on: Annotated[
        str | None, typer.Option(metavar="DATE", help="Default: a year on.")
    ] = None,
    new_id: NewId = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Record a payment, and print its id."""
    stack, payment_id = connect(stack_name), _id(new_id)
    books = Books.load(stack.settings)
    day = partial(read_date, zone=books.policy.time_zone)
    paid = books.policy.today() if paid_on is None else _read("--paid-on", day, paid_on)
    end = (
        paid + relativedelta(years=1)
        if expires_on is None
        else _read("--expires-on", day, expires_on)
    )
    payment = items.Payment(
        tenant_id=_read("TENANT", items.read_id, tenant_id),
        property_id=property_id,
        amount=_read("AMOUNT", read_amount, amount),
        paid_on=paid,
        expires_on=end,
    )
    for key in (items.tenant_key(tenant_id), items.property_key(property_id)):
        if books.tenants.get(key) is None:
            _refuse_a_name(books, key)
            warn(f"There is no {key['PK']} yet. The payment waits for it.")
    if end < paid:
        warn("It expires before it was paid. Unless it is arrears, check the dates.")
    _add(stack, payment_id, items.new_payment(payment_id, payment), as_json)


@app.command("list")
def list_roll(stack_name: StackName = None, as_json: AsJson = False) -> None:
    """The rent roll: who, where, paid until, next reminder."""
    rows = listing.rows(Books.load(connect(stack_name).settings))
    in_order = sorted(
        rows, key=lambda row: (not row["tenantId"], str(row["tenant"]), str(row["property"]))
    )
    shown = in_order if as_json else [listing.for_people(row) for row in in_order]
    report(shown, listing.HEADINGS, as_json, empty="No tenants and no properties.")


@app.command("import")
def import_roll(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and write nothing.")] = False,
    dates: Annotated[
        Literal["day-first", "month-first"] | None, typer.Option(help="How to read 03/04/2027.")
    ] = None,
    decimal_mark: Annotated[
        Literal[".", ","] | None, typer.Option(help="How to read 1.200.")
    ] = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Load a CSV of tenant, phone, property, amount, paid on, expires on. Sends no receipts."""
    stack = connect(stack_name)
    books, region = Books.load(stack.settings), Sending.load(stack.settings).phone_region
    day_first = None if dates is None else dates == "day-first"
    conventions = sheet.Conventions(books.policy.time_zone, region, day_first, decimal_mark)
    rows, problems = sheet.read_rows(file, conventions)
    new = additions.plan(rows, books.tenants.items(), conventions)
    if problems := problems + new.problems:
        hint = " --dates and --decimal-mark say how to read a whole file." * (
            "ambiguous" in str(problems)
        )
        raise Refusal(
            "\n".join([f"Nothing was written, because of these problems.{hint}", *problems])
        )
    if late := [str(row.number) for row in rows if row.expires_on < row.paid_on]:
        warn(
            f"{len(late)} rows expire before they were paid, from row {late[0]}. Are they arrears?"
        )
    if not dry_run:
        _insert_all(books, [*new.properties, *new.tenants, *new.payments])
        stack.catch_up()
    counts = {
        "properties": len(new.properties),
        "tenants": len(new.tenants),
        "payments": len(new.payments),
    }
    listed = ", ".join(f"{number} {kind}" for kind, number in counts.items())
    line = f"{len(rows)} rows read. {'Would add' if dry_run else 'Added'} {listed}."
    done(line, {"rows": len(rows), "dryRun": dry_run} | counts, as_json)


def _refuse_a_name(books: Books, key: Item) -> None:
    """A payment for a name or an address, in place of its id, would wait for ever."""
    kind, _, typed = key["PK"].partition("#id=")
    index, label = ("GSI2", "name") if kind == "tenant" else ("GSI1", "address")
    everyone = Key(f"{index}PK").eq(f"type#{kind.title()}")
    for item in books.tenants.items(everyone, index=index, where=Attr(label).eq(typed)):
        raise Refusal(f"{typed} is a {kind}'s {label}. Give the id: {item['PK'].partition('=')[2]}")


def _insert_all(books: Books, new: list[Item]) -> None:
    with progress("Importing") as show:
        for number, chunk in enumerate(chunked(new, 1000), start=1):
            statements.execute(statements.insert(books.tenants, item) for item in chunk)
            show(f"{min(number * 1000, len(new))} of {len(new)} items")


def _add(stack: Stack, new_id: str, item: Item, as_json: bool) -> None:
    table = Books.load(stack.settings).tenants
    # An equal item is our own write, repeated by the SDK after its reply was lost.
    if not table.put(item, Attr("PK").not_exists()) and table.get(key_in(item)) != item:
        raise Refusal(f"{item['Type']} {new_id} already exists.")
    stack.catch_up()
    done(new_id, {"id": new_id}, as_json)


def _id(chosen: str | None) -> str:
    return uuid.uuid4().hex[:12] if chosen is None else _read("--id", items.read_id, chosen)


def _read(name: str, read: Callable[[str], T], typed: str) -> T:
    try:
        return read(typed)
    except ValueError as error:
        raise Refusal(f"{name}: {error}") from None
