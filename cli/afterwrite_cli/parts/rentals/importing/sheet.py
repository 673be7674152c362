"""Check a whole file. Each row is read, passed over as a title or total, or named as a problem."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal

from afterwrite_cli.output import Refusal
from afterwrite_cli.parts.rentals.importing import spellings
from afterwrite_cli.parts.rentals.importing.cells import DATE_COLUMNS, Cells, Options, tidy
from afterwrite_cli.parts.rentals.importing.changes import SCREENFUL, Changes
from afterwrite_cli.parts.rentals.importing.files import Line
from afterwrite_cli.parts.rentals.importing.headings import Header
from afterwrite_cli.parts.rentals.importing.periods import period_of
from afterwrite_cli.parts.rentals.importing.rows import BadRow, Row, RowReader
from afterwrite_cli.parts.rentals.importing.spellings import DIRECTIONS, meaning, plain

_NAMING_COLUMNS = ("tenant", "first name", "last name", "phone", "property", "unit")
_TOTAL = re.compile(r"(?i)\b(sub-?|grand ?)?totals?\b|^sum\b")


def read_sheet(header: Header, options: Options, changes: Changes) -> list[Row]:
    """Give the rows, and put notes and problems in `changes`. Stops after a screenful of those."""
    lines = _lines_to_read(header, options)
    _refuse_to_ignore(header, lines)
    changes.notes += _notes(header, options)
    table = [{name: tidy(line[at]) for name, at in header.positions.items()} for _, line in lines]
    cells, rows, sums = Cells(options, table), list[Row](), [Decimal(0), Decimal(0)]
    reader = RowReader(header, cells, options)
    for (number, line), row in zip(lines, table, strict=True):
        if len(changes.problems) > SCREENFUL:
            break
        if _holds_no_data(header, row, is_first=not rows) or _is_total(row, line, cells, sums):
            continue
        try:
            if header.grid.sheet is None and any(map(str.strip, line[len(header.cells) :])):
                raise BadRow("more cells than headings; is a separator unquoted?")
            rows.append(reader.read(number, dict(row)))
        except BadRow as bad:
            changes.problems += [f"row {number}, {problem}" for problem in bad.args]
    changes.notes += sorted(cells.notes)
    if header.grid.sheet and (example := cells.half_converted_date()):
        changes.doubts.append(
            f"the dates: some are text, such as {example}, so the spreadsheet may have swapped "
            "day and month in the others"
        )
    return rows


def _lines_to_read(header: Header, options: Options) -> list[Line]:
    """Give the lines below the header, at its width or more. Stops at hidden ones until told."""
    lines = [
        (number, line + [""] * (len(header.cells) - len(line)))
        for number, line in header.grid.lines()
        if number > header.number and number not in options.left_out
    ]
    hidden = header.grid.hidden_rows
    if not options.hidden and (named := [str(number) for number, _ in lines if number in hidden]):
        rows = ", ".join(named[:SCREENFUL])
        raise Refusal(f"The sheet has hidden rows: {rows}. Give --hidden skip or --hidden include.")
    return [line for line in lines if options.hidden == "include" or line[0] not in hidden]


def _refuse_to_ignore(header: Header, lines: list[Line]) -> None:
    """Stop at each ignored column that may change money or texts."""
    doubts = []
    for at, heading in header.ignored.items():
        cells = [line[at] for _, line in lines if line[at].strip() not in ("", heading)]
        if cells and at not in header.waived and (topic := _topic(header, heading, cells)):
            doubts.append(
                f"The column {heading!r} would be ignored, but it speaks of {topic}. Read it with "
                f"--map 'COLUMN={heading}', or leave it out with --ignore '{heading}'."
            )
    if doubts:
        columns = ", ".join(spellings.COLUMNS[header.kind])
        raise Refusal("\n".join([*doubts, f"COLUMN is one of: {columns}."]))


def _topic(header: Header, heading: str, cells: list[str]) -> str | None:
    if plain(heading) == "balance" and {"direction", "debit"} & header.positions.keys():
        return None  # it is the bank account's
    for topic, pattern in spellings.WARNING_WORDS.items():
        if re.search(rf"\b({pattern})\b", " ".join(spellings.words(heading))):
            return topic
    is_payments, counts = header.kind == "payments", Counter(cells)
    if is_payments and any(spellings.fits(spellings.RETURNED, cell) for cell in (heading, *counts)):
        return "a returned payment"
    # Beside a lease, C or D is likelier a block or an energy rating.
    marks = (c for c in counts if (is_payments or c[1:]) and meaning(DIRECTIONS, c))
    shares = {"a period": filter(period_of, counts), "a direction": marks}
    return next(
        (t for t, its in shares.items() if sum(counts[c] for c in its) >= len(cells) / 2), None
    )


def _holds_no_data(header: Header, row: Mapping[str, str], *, is_first: bool) -> bool:
    """Spot a rule of dashes, a remark in an ignored column, the header again, or its units."""
    text = "".join(row.values())
    is_header = all(plain(cell) == plain(header.heading(name)) for name, cell in row.items())
    is_units = is_first and not any(map(row.get, _NAMING_COLUMNS)) and not re.search(r"\d", text)
    return is_header or is_units or not re.search(r"[^\W_]", text)


def _is_total(row: Mapping[str, str], line: list[str], cells: Cells, sums: list[Decimal]) -> bool:
    """Tell a total from a row that lacks its names. Keeps `sums`: of all, and since a total."""
    amount = None
    with suppress(ValueError):
        amount = cells.amount(row.get("amount") or row.get("rent", ""))
    names = [row.get(column, "") for column in _NAMING_COLUMNS]
    is_dated = any(re.search(r"\d", row.get(column, "")) for column in (*DATE_COLUMNS, "phone"))
    is_labelled = any(map(_TOTAL.search, [next(filter(str.strip, line)), *names]))
    is_total = not is_dated and (is_labelled or (amount in sums and not any(names)))
    sums[:] = [sums[0], Decimal(0)] if is_total else [total + (amount or 0) for total in sums]
    return is_total


def _notes(header: Header, options: Options) -> Iterator[str]:
    if header.grid.encoding == "cp1252":
        yield "Read as Windows-1252. If names look wrong, give --encoding."
    if ignored := ", ".join(filter(None, header.ignored.values())):
        yield f"Ignored columns: {ignored}."
    if "phone" not in header.positions:
        yield "There is no phone column, so new tenants cannot be texted."
    if "unit" in header.positions and not ("property" in header.positions or options.building):
        yield "There is no property column. To name these units' building, give --property."
