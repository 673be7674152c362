"""What commands print: tables or JSON on stdout, progress and errors on stderr."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import regex
import typer
from rich import box
from rich.console import Console
from rich.status import Status
from rich.table import Table
from rich.text import Text

from afterwrite.api.values import shown

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

# Users' text must never be read as markup.
stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)

_TERMINAL_CONTROLS = regex.compile(r"[\p{Cc}\p{Bidi_Control}]")


class Refusal(Exception):
    """The command cannot go on. The message says why, and what to do."""


def printable(value: object) -> str:
    """Text that cannot move the cursor, recolour or reorder the terminal."""
    text = "" if value is None else str(value)
    return _TERMINAL_CONTROLS.sub(lambda found: ascii(found.group())[1:-1], text)


def say(line: str, style: str = "") -> None:
    stdout.print(printable(line), style=style, soft_wrap=True)


def warn(lines: str) -> None:
    for line in lines.splitlines():
        stderr.print(printable(line), soft_wrap=True)


def print_json(value: Any, *, indent: int | None = 2) -> None:
    print(json.dumps(shown(value), indent=indent, default=str), flush=True)


def print_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        # An id is there to be copied, so it is never folded.
        table.add_column(column, overflow="fold", no_wrap=column in ("id", "key"))
    for row in rows:
        table.add_row(*(Text(printable(row.get(column))) for column in columns))
    stdout.print(table)


def report(
    rows: Sequence[Mapping[str, Any]], columns: Sequence[str], as_json: bool, *, empty: str
) -> None:
    if as_json:
        print_json(rows)
    elif rows:
        print_table(rows, columns)
    else:
        say(empty)


def done(line: str, result: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        say(line)


@contextmanager
def working(what: str) -> Iterator[Status]:
    """A spinner on a terminal, one line anywhere else."""
    if not stderr.is_terminal:
        warn(f"{what}...")
    with stderr.status(Text(what)) as status:
        yield status


@contextmanager
def progress(what: str) -> Iterator[Callable[[str], None]]:
    """Like `working`, with news: live on a terminal, a line every few seconds anywhere else."""
    last_line = time.monotonic()

    def show(news: str) -> None:
        nonlocal last_line
        status.update(Text(f"{what}: {news}"))
        if not stderr.is_terminal and time.monotonic() - last_line > 5:
            warn(f"{what}: {news}")
            last_line = time.monotonic()

    with working(what) as status:
        yield show
