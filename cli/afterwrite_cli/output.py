"""Print for the commands: tables or JSON on stdout, progress and errors on stderr."""

import base64
import csv
import io
import json
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Annotated, Any

import regex
import typer
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.status import Status
from rich.table import Table
from rich.text import Text

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")]

# Users' text must never be read as markup.
stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)

_TERMINAL_CONTROLS = regex.compile(r"[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]")
_LONGEST_WHOLE_WORD = 64
_GAP = 2
_FORMULA = regex.compile(r"\s*[=+\-@＝＋－＠]")


class Refusal(Exception):
    """The command cannot go on. The message says why, and what to do."""


def printable(value: object) -> str:
    """Escape whatever in a value could move the cursor, recolour or reorder the terminal."""
    text = "" if value is None else str(value)
    return _TERMINAL_CONTROLS.sub(lambda found: ascii(found.group())[1:-1], text)


def counted(number: int, one: str, many: str = "") -> str:
    """Put a number before a noun: `1 lease`, `2 leases`. `many` is an irregular plural."""
    return f"{number} {one if number == 1 else many or one + 's'}"


def say(line: str, style: str = "") -> None:
    """Print one line on stdout, with any control characters escaped."""
    stdout.print(printable(line), style=style, soft_wrap=True)


def warn(lines: str) -> None:
    """Print lines on stderr, with any control characters escaped."""
    for line in lines.splitlines():
        stderr.print(printable(line), soft_wrap=True)


def print_json(value: Any, *, indent: int | None = 2) -> None:
    """Print a value as JSON. It may hold DynamoDB's numbers, sets and bytes."""
    print(json.dumps(value, indent=indent, default=_as_json), flush=True)


def _as_json(value: object) -> object:
    match value:
        case Decimal():
            return int(value) if value == value.to_integral_value() else float(value)
        case bytes():
            return base64.b64encode(value).decode()
        case set():
            return sorted(value)
        case Mapping():
            return dict(value)
    return str(value)


def print_csv(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> None:
    """Print rows as CSV, in which no text can run as a formula and numbers stay numbers."""

    def cell(value: object) -> object:
        if isinstance(value, int | Decimal):
            return value
        text = printable(value)
        return f"'{text}" if _FORMULA.match(text) else text

    sheet = io.StringIO()
    writer = csv.writer(sheet, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows([cell(row.get(column)) for column in columns] for row in rows)
    sys.stdout.flush()
    sys.stdout.buffer.write(sheet.getvalue().encode("utf-8-sig"))  # Excel needs the mark
    sys.stdout.buffer.flush()


def print_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> None:
    """Print rows as a table that fits the terminal, or with tabs if stdout is no terminal."""
    cells = [[printable(row.get(column)) for column in columns] for row in rows]
    if not sys.stdout.isatty():
        for line in (columns, *cells):
            print("\t".join(line))
        return
    # An id is there to be copied, so a column is never narrower than its longest word.
    narrowest = [
        min(max(map(cell_len, " ".join(column).split())), _LONGEST_WHOLE_WORD)
        for column in zip(columns, *cells, strict=True)
    ]
    if sum(narrowest) + _GAP * (len(columns) - 1) > stdout.width:
        _print_paragraphs(cells, columns)
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, _GAP - 1, 0, 0), pad_edge=False)
    widest = [max(map(cell_len, column)) for column in zip(columns, *cells, strict=True)]
    spare = stdout.width - sum(narrowest) - _GAP * (len(columns) - 1)
    widths = list(narrowest)
    for at in sorted(range(len(columns)), key=lambda at: widest[at] - narrowest[at]):
        widths[at] += (more := min(widest[at] - narrowest[at], spare))
        spare -= more
    for column, width in zip(columns, widths, strict=True):
        table.add_column(column, overflow="fold", width=width)
    for line in cells:
        table.add_row(*map(Text, line))
    stdout.print(table)


def _print_paragraphs(cells: list[list[str]], columns: Sequence[str]) -> None:
    """For a terminal that is too narrow for the table."""
    for line in cells:
        first, *rest = [pair for pair in zip(columns, line, strict=True) if pair[1]] or [("", "")]
        stdout.print(Text(first[1], "bold"), soft_wrap=True)
        labelled = (Text.assemble((f"{column}: ", "dim"), cell) for column, cell in rest)
        stdout.print(Padding.indent(Text("   ").join(labelled), _GAP))


def report(
    rows: Sequence[Mapping[str, Any]], columns: Sequence[str], as_json: bool, *, empty: str
) -> None:
    """Print rows as JSON or as a table, or say `empty` if there are none."""
    if as_json:
        print_json(rows)
    elif rows:
        print_table(rows, columns)
    else:
        say(empty)


def done(line: str, result: Mapping[str, Any], as_json: bool) -> None:
    """Say that something was done: `line` for a person, or `result` as JSON."""
    if as_json:
        print_json(result)
    else:
        say(line)


@contextmanager
def working(what: str) -> Iterator[Status]:
    """Show that work is going on: a spinner on a terminal, one line anywhere else."""
    if not stderr.is_terminal:
        warn(f"{what}...")
    with stderr.status(Text(what)) as status:
        yield status


@contextmanager
def progress(what: str) -> Iterator[Callable[[str], None]]:
    """Show work as `working` does, and give a function with which to say how far it is."""
    last_line = time.monotonic()

    def show(how_far: str) -> None:
        nonlocal last_line
        status.update(Text(f"{what}: {how_far}"))
        if not stderr.is_terminal and time.monotonic() - last_line > 5:
            warn(f"{what}: {how_far}")
            last_line = time.monotonic()

    with working(what) as status:
        yield show
