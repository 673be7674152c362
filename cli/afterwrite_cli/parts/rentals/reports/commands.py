"""rentals list, owing, leaving, statement and received. None of them changes anything."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Annotated, Any

import typer

from afterwrite.core.items import Item
from afterwrite.rentals.amounts import show_amount
from afterwrite_cli.arguments import nonblank
from afterwrite_cli.output import (
    AsCsv,
    AsJson,
    Refusal,
    counted,
    print_csv,
    print_json,
    print_table,
    say,
    warn,
)
from afterwrite_cli.parts.rentals.office import Office, with_id
from afterwrite_cli.parts.rentals.reports import received, roll, statement
from afterwrite_cli.stack import StackName

app = typer.Typer()

On = Annotated[str | None, typer.Option(metavar="DATE", help="Show that day. Default: today.")]

_MONEY = ("rent", "amount", "balance", "deposit", "depositHeld", *received.SUMS)


@app.command("list")
def list_roll(
    overdue: Annotated[bool, typer.Option("--overdue", help="Only those who are late.")] = False,
    on: On = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """The rent roll: who, where, paid until, balance, next reminder."""
    office = Office.at(stack_name)
    rows = [
        r for r in roll.rent_roll(office, office.day("--on", on)) if r["daysLate"] or not overdue
    ]
    if not _printed_as_data(rows, roll.FIELDS, as_json, as_csv):
        columns = "tenant, status, property, its status, paid until, next reminder"
        columns += ", balance, days late, note"
        _print(rows, columns, "Nobody is late." if overdue else "No tenants and no properties.")


@app.command()
def owing(
    on: On = None, stack_name: StackName = None, as_json: AsJson = False, as_csv: AsCsv = False
) -> None:
    """Who owes what, and since when, the longest first. Former tenants too."""
    office = Office.at(stack_name)
    rows = [r for r in roll.rent_roll(office, office.day("--on", on)) if r["daysLate"] or _owed(r)]
    rows.sort(key=lambda row: -row["daysLate"])
    if not _printed_as_data(rows, roll.FIELDS, as_json, as_csv):
        _print(rows, "tenant, phone, property, balance, since, days late, note", "Nobody owes.")
        if total := sum(map(_owed, rows), Decimal(0)):
            warn(f"The balances come to {show_amount(total)}.")


@app.command()
def leaving(
    within: Annotated[int, typer.Option(metavar="DAYS", min=0, help="How far to look.")] = 90,
    on: On = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Whose lease ends soon, or whose home is re-let, the soonest first."""
    office = Office.at(stack_name)
    day = office.day("--on", on)
    rows = [
        row | {"lastDay": last_day}
        for row in roll.rent_roll(office, day)
        if (last_day := _last_day(row)) and 0 <= (last_day - (day or office.today)).days <= within
    ]
    rows.sort(key=lambda row: row["lastDay"])
    if not _printed_as_data(rows, ("lastDay", *roll.FIELDS), as_json, as_csv):
        columns = "last day, tenant, phone, property, balance, note"
        _print(rows, columns, f"Nobody is leaving within {within} days.")


@app.command("statement")
def show_statement(
    tenant: Annotated[str, typer.Argument(help="Their id or name.", callback=nonblank)],
    on: On = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """One tenant's rent, charges, payments and texts."""
    office = Office.at(stack_name)
    found = statement.statement_of(office, tenant, office.day("--on", on) or office.today)
    if as_json and not as_csv:
        print_json(found)
    elif not _printed_as_data(found["lines"], statement.FIELDS, as_json, as_csv):
        phone = f"{found['phone'] or 'no phone'}{', opted out of texts' * found['optedOut']}"
        say(f"{with_id(found['tenant'], found['tenantId'])}, {phone}", "bold")
        for tenancy in found["tenancies"]:
            say(_summary(tenancy))
        where = "property, " if len(found["tenancies"]) > 1 else ""
        held = "deposit, " if any(line["deposit"] for line in found["lines"]) else ""
        columns = f"on, kind, id, {where}amount, balance, {held}note"
        _print(found["lines"], columns, "Nothing on record.")


@app.command("received")
def show_received(
    first: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="Default: the 1st of the month.")
    ] = None,
    last: Annotated[
        str | None, typer.Option("--to", metavar="DATE", help="Default: today.")
    ] = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """The money received for each property, less reversals, and the deposits held."""
    office = Office.at(stack_name)
    end = office.day("--to", last) or office.today
    start = office.day("--from", first) or end.replace(day=1)
    if start > end:
        raise Refusal(f"--from: {start} is after the last day, {end}.")
    rows = received.received_between(office, start, end)
    if not _printed_as_data(rows, received.FIELDS, as_json, as_csv):
        _print(rows, "property, received, reversed, deposits held", "No money was received.")
        total, _, held = (
            sum((Decimal(r[name]) for r in rows), Decimal(0)) for name in received.SUMS
        )
        warn(f"From {start} to {end}: {show_amount(total)} received, and {show_amount(held)} held.")


def _owed(row: Item) -> Decimal:
    return max(Decimal(row["balance"] or 0), Decimal(0))


def _last_day(row: Item) -> date | None:
    """A paid-until date alone is no end: the tenant may well pay again."""
    last_day: date | None = row["endsOn"] or (row["paidUntil"] if row["reletToId"] else None)
    return last_day if row["state"] in ("holds", "upcoming") else None


def _summary(tenancy: Item) -> str:
    facts = [
        tenancy["balance"] is not None and f"balance {tenancy['balance']}",
        tenancy["paidUntil"] and f"paid until {tenancy['paidUntil']}",
        tenancy["daysLate"] and f"{counted(tenancy['daysLate'], 'day')} late",
        _note(tenancy),
    ]
    where = with_id(tenancy["property"], tenancy["propertyId"]) or "No known property"
    return f"{where}: {', '.join(fact for fact in facts if fact)}"


def _note(row: Item) -> str:
    state = "no lease, and no paid period" if row["state"] == "waiting" else row["state"]
    notes = [] if state in (None, "holds", "re-let") else [state]
    if row["reletToId"]:
        notes.append(f"re-let to {with_id(row.get('reletTo'), row['reletToId'])}")
    elif row["endsOn"] and "lastDay" not in row:
        notes.append(f"last day {row['endsOn']}")
    if row["rolledOn"]:
        notes.append("rolled on: renew or move out")
    if Decimal(row["depositHeld"] or 0):
        notes.append(f"deposit {row['depositHeld']}")
    if row["deferred"]:
        notes.append("texts deferred")
    if row.get("unreadable"):
        notes.append(f"{row['unreadable']} unreadable: see the statement")
    return ", ".join(notes)


def _printed_as_data(rows: list[Item], fields: Sequence[str], as_json: bool, as_csv: bool) -> bool:
    if as_json and as_csv:
        raise Refusal("Give --json or --csv, not both.")
    if as_json:
        print_json(rows)
    elif as_csv:
        print_csv([{name: _as_cell(name, row[name]) for name in fields} for row in rows], fields)
    return as_json or as_csv


def _as_cell(name: str, value: Any) -> object:
    """Give money as a number, and a flag as a word."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return Decimal(value) if name in _MONEY and value else value


def _print(rows: list[Item], columns: str, empty: str) -> None:
    if rows:
        print_table([_for_people(row) for row in rows], columns.split(", "))
    else:
        say(empty)


def _for_people(row: Item) -> Item:
    return row | {
        "tenant": with_id(row.get("tenant"), row.get("tenantId")),
        "property": with_id(row["property"], row["propertyId"]),
        "its status": row.get("propertyStatus"),
        "paid until": row.get("paidUntil"),
        "next reminder": row.get("nextReminder"),
        "since": row.get("overdueSince"),
        "days late": row.get("daysLate") or None,
        "last day": row.get("lastDay"),
        "deposits held": row.get("depositsHeld"),
        "note": _note(row) if "state" in row else row.get("note"),
    }
