"""rentals import: check a sheet, say what it would change, and write that."""

import sys
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from afterwrite.core import statements
from afterwrite.core.batching import chunked
from afterwrite.core.table import Table
from afterwrite_cli.output import AsJson, Refusal, counted, print_json, progress, say, warn
from afterwrite_cli.parts.rentals.amendments import Amendment
from afterwrite_cli.parts.rentals.importing.cells import Options, tidy
from afterwrite_cli.parts.rentals.importing.changes import SCREENFUL, Change, Changes
from afterwrite_cli.parts.rentals.importing.erased import without_erased
from afterwrite_cli.parts.rentals.importing.files import grids
from afterwrite_cli.parts.rentals.importing.headings import Header, find_header
from afterwrite_cli.parts.rentals.importing.known import Known
from afterwrite_cli.parts.rentals.importing.leases import LeaseImport
from afterwrite_cli.parts.rentals.importing.payments import PaymentImport
from afterwrite_cli.parts.rentals.importing.rows import PaymentRow
from afterwrite_cli.parts.rentals.importing.sheet import read_sheet
from afterwrite_cli.parts.rentals.office import Every, Office, Yes, confirm, period_typed
from afterwrite_cli.stack import StackName

app = typer.Typer()

_COUNTED = {"properties": "Property", "tenants": "Tenant", "leases": "Lease", "payments": "Payment"}
_HOW_TO_ANSWER = (
    "Add --corrections apply or --corrections skip. If a row is none, add --as-new ROW."
)


@app.command("import")
def import_sheet(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="CSV or .xlsx.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List each change, and write nothing.")
    ] = False,
    corrections: Annotated[
        Literal["apply", "skip"] | None,
        typer.Option(help="What to do with rows that look like corrections."),
    ] = None,
    as_new: Annotated[
        str, typer.Option(metavar="ROWS", help="Rows that only look like corrections: 4,7 or all.")
    ] = "",
    leave_out: Annotated[str, typer.Option(metavar="ROWS", help="Rows not to read: 4,7.")] = "",
    hidden: Annotated[
        Literal["skip", "include"] | None, typer.Option(help="What to do with hidden rows.")
    ] = None,
    every: Every = None,
    mapping: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="COLUMN=HEADING", help="Read a column from this heading."),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="HEADING", help="Do not read this column.")
    ] = None,
    building: Annotated[
        str, typer.Option("--property", metavar="NAME", help="For a sheet that has only units.")
    ] = "",
    as_of: Annotated[
        str | None, typer.Option(metavar="DATE", help="The day of the balances. Default: now.")
    ] = None,
    dates: Annotated[
        Literal["day-first", "month-first"] | None, typer.Option(help="How to read 03/04/2027.")
    ] = None,
    decimal_mark: Annotated[
        Literal[".", ","] | None, typer.Option(help="How to read 1.200.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Such as cp1251.")] = None,
    sheet_name: Annotated[
        str | None, typer.Option("--sheet", metavar="NAME", help="Which sheet of a workbook.")
    ] = None,
    yes: Yes = False,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Load a sheet with a row for each payment, or for each lease. Sends no receipts."""
    office = Office.at(stack_name)
    options = Options(
        zone=office.policy.time_zone,
        phone_region=office.phone_region,
        day_first=None if dates is None else dates == "day-first",
        decimal_mark=decimal_mark,
        building=tidy(building),
        every=period_typed(every),
        hidden=hidden,
        left_out=_row_numbers("--leave-out", leave_out),
    )
    changes, as_of_day = Changes(_row_numbers("--as-new", as_new)), office.day("--as-of", as_of)
    header = find_header(grids(file, encoding, sheet_name), mapping or [], ignore or [])
    if building and "property" in header.positions:
        raise Refusal(f"--property: the sheet has its own column, {header.heading('property')}.")
    listed = read_sheet(header, options, changes)
    _refuse_problems(changes)

    known = Known(office.table.items(), options)
    rows = without_erased(listed, office.rentals, known, changes)
    if header.kind == "leases":
        LeaseImport(known, changes, office.policy, as_of_day).work_out(rows)
    else:
        payments = [row for row in rows if isinstance(row, PaymentRow)]
        PaymentImport(known, changes, office.policy).work_out(payments)
    _refuse_problems(changes)
    if corrections == "skip":
        changes.skip_corrections()

    history = [f"Left as history, holding no property: {who}" for who in changes.history]
    for lines in (changes.notes, history, [f"Please check {doubt}" for doubt in changes.doubts]):
        warn(_one_to_a_line(lines, in_full=dry_run))
    if not dry_run:
        if changes.corrections and corrections is None:
            heading = "Nothing was written, because these rows look like corrections."
            rows_named = _one_to_a_line(_in_order(changes.corrections))
            raise Refusal(f"{heading}\n{rows_named}\n{_HOW_TO_ANSWER}")
        if changes.doubts:
            confirm("Import them as they are?", yes=yes)
        _write(office.table, changes, correct=corrections == "apply")
        office.stack.catch_up()
    _report(header, len(listed), changes, corrections, dry_run=dry_run, as_json=as_json)


def _row_numbers(option: str, typed: str) -> Container[int]:
    if typed.casefold() == "all":
        return range(sys.maxsize)
    try:
        return {int(number) for number in typed.replace(",", " ").split()}
    except ValueError:
        raise Refusal(f"{option} takes row numbers, such as 4,7.") from None


def _one_to_a_line(lines: Sequence[str], *, in_full: bool = False) -> str:
    if len(lines) > SCREENFUL and not in_full:
        lines = [*lines[:SCREENFUL], "There are more. --dry-run lists every note and correction."]
    return "\n".join(" ".join(line.splitlines()) for line in lines)


def _refuse_problems(changes: Changes) -> None:
    if changes.problems:
        warn(_one_to_a_line(changes.notes))
        heading = "Nothing was written, because of these problems."
        raise Refusal(f"{heading}\n{_one_to_a_line(changes.problems)}")


def _in_order(changes: list[Change]) -> list[str]:
    return [change.what for change in sorted(changes, key=lambda change: change.row)]


def _write(table: Table, changes: Changes, *, correct: bool) -> None:
    """Write tenants and properties first, so that no payment waits for one.

    If it is interrupted, the same command finds what is left to do.
    """
    with progress("Importing") as show:
        for kind in _COUNTED.values():
            for correction in changes.corrections if correct and kind == "Lease" else ():
                Amendment(correction.item, correction.differences).write(table)
            new = changes.added(kind)
            for number, chunk in enumerate(chunked(new, 1000)):
                statements.execute(statements.insert(table, item) for item in chunk)
                show(f"{number * 1000 + len(chunk)} of {len(new)} {kind} items")


def _report(
    header: Header, rows: int, changes: Changes, choice: str | None, *, dry_run: bool, as_json: bool
) -> None:
    counts = {name: len(changes.added(kind)) for name, kind in _COUNTED.items()}
    additions, corrections = _in_order(changes.additions), _in_order(changes.corrections)
    if as_json:
        details = {
            "additions": additions,
            "corrections": corrections,
            "corrected": len(corrections) if choice == "apply" else 0,
            "doubts": changes.doubts,
            "history": changes.history,
            "ignoredColumns": list(filter(None, header.ignored.values())),
            "notes": changes.notes,
        }
        print_json({"rows": rows, "dryRun": dry_run, **counts, **details})
        return
    for line in additions + corrections if dry_run else corrections[:SCREENFUL]:
        say(line)
    del counts["leases" if header.kind == "payments" else "payments"]
    added = ", ".join(counted(n, _COUNTED[name].lower(), name) for name, n in counts.items())
    say(f"{counted(rows, 'row')} read. {'Would add' if dry_run else 'Added'} {added}.")
    if corrections:
        verb = f"Would {choice}" if dry_run else "Applied" if choice == "apply" else "Skipped"
        say(f"{verb} {counted(len(corrections), 'correction')}." if choice else _HOW_TO_ANSWER)
