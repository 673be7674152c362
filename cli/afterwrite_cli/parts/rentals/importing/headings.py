"""Find the header, and which column holds what: by the usual headings, or as the user says."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from afterwrite_cli.output import Refusal
from afterwrite_cli.parts.rentals.importing.files import MAX_COLUMNS, Grid
from afterwrite_cli.parts.rentals.importing.spellings import COLUMNS, plain, rank

_ROWS_ABOVE_HEADER = 50
_NEEDED = {
    "payments": ("tenant", "amount", "paid on"),
    "leases": ("tenant", "property", "rent", "starts on"),
}


@dataclass(frozen=True)
class Header:
    grid: Grid
    number: int
    cells: list[str]
    kind: str  # payments or leases
    positions: dict[str, int]  # by column
    waived: set[int]  # the positions that the user said to ignore

    def heading(self, column: str) -> str:
        return self.cells[self.positions[column]] if column in self.positions else ""

    @property
    def ignored(self) -> dict[int, str]:
        """Each heading that is not read, by position."""
        used = self.positions.values()
        return {at: cell.strip() for at, cell in enumerate(self.cells) if at not in used}

    @property
    def missing(self) -> list[str]:
        have = set(self.positions)
        have |= {"property"} if "unit" in have else set()
        have |= {"tenant"} if {"first name", "last name"} <= have else set()
        return [column for column in _NEEDED[self.kind] if column not in have]


def find_header(grids: Sequence[Grid], pairs: Sequence[str], ignore: Sequence[str]) -> Header:
    """Give the first row that has every column needed for payments, or else for leases.

    `pairs` and `ignore` are what the user gave as --map and --ignore.
    """
    mapped = dict(map(_read_pair, pairs))
    best = [header for grid in grids if (header := _best_header(grid, mapped, ignore))]
    whole = [header for header in best if not header.missing]
    if len(whole) > 1 and whole[0].grid.sheet:
        sheets = ", ".join(str(header.grid.sheet) for header in whole)
        raise Refusal(f"Several sheets hold a table: {sheets}. Choose one with --sheet.")
    header = max(whole or best, key=_likeness, default=None)
    if header is None or not header.positions:
        raise Refusal(
            f"None of the first {_ROWS_ABOVE_HEADER} rows is a header. A sheet of payments needs "
            f"{', '.join(_NEEDED['payments'])}; one of leases, {', '.join(_NEEDED['leases'])}."
        )
    for heading in (*mapped.values(), *ignore):
        if not _called(heading, header.cells):
            raise Refusal(f"The header, row {header.number}, has no heading {heading!r}.")
    if header.missing:
        raise Refusal(
            f"For a sheet of {header.kind}, the header (row {header.number}) needs these columns "
            f"too: {', '.join(header.missing)}. If it has one under another heading, say so: "
            f"--map '{header.missing[0]}=HEADING'"
        )
    for column in mapped.keys() - header.positions.keys():
        raise Refusal(f"--map: a sheet of {header.kind} does not use the column {column}.")
    for column in header.positions:
        alike = _called(
            mapped.get(column) or header.heading(column), header.cells, column in mapped
        )
        if len(set(alike) - header.waived) > 1:
            raise Refusal(f"The header has two columns for {column}. Rename one, or --map it.")
    return header


def _read_pair(pair: str) -> tuple[str, str]:
    columns = {plain(name): name for names in COLUMNS.values() for name in names}
    column, _, heading = pair.partition("=")
    if plain(column) not in columns or not heading.strip():
        names = ", ".join(columns.values())
        raise Refusal(f"--map takes COLUMN=HEADING, where COLUMN is one of: {names}")
    return columns[plain(column)], heading


def _best_header(grid: Grid, mapped: Mapping[str, str], ignore: Sequence[str]) -> Header | None:
    best = None
    try:
        for number, cells in islice(grid.lines(), _ROWS_ABOVE_HEADER):
            cells = cells[:MAX_COLUMNS]
            waived = {at for heading in ignore for at in _called(heading, cells)}
            for kind, columns in COLUMNS.items():
                positions = _positions(cells, kind, mapped, waived)
                header = Header(grid, number, cells, kind, positions, waived)
                if not header.missing and mapped.keys() <= columns.keys():
                    return header
                best = max(best or header, header, key=_likeness)
    except Refusal:
        pass  # a wrong separator can make the quoting look broken
    return best


def _likeness(header: Header) -> tuple[int, int]:
    return -len(header.missing), len(header.positions)


def _positions(
    cells: list[str], kind: str, mapped: Mapping[str, str], waived: set[int]
) -> dict[str, int]:
    given = {
        column: at
        for column, heading in mapped.items()
        for at in _called(heading, cells)[:1]
        if column in COLUMNS[kind]
    }
    free = [at for at in range(len(cells)) if at not in waived and at not in given.values()]
    usual = [(*found, at) for at in free if (found := _column_of(cells[at], kind))]
    positions = {name: at for _, name, at in sorted(usual, reverse=True) if name not in mapped}
    positions |= given
    if "tenant" in positions and plain(cells[positions["tenant"]]) != "tenantid":
        return {name: at for name, at in positions.items() if not name.endswith(" name")}
    if {"first name", "last name"} <= set(positions):
        positions.pop("tenant", None)  # another program's id, beside the name
    return positions


@lru_cache
def _column_of(heading: str, kind: str) -> tuple[int, str] | None:
    """Give the column that a heading means, after how good a spelling of it that is."""
    ranks = ((rank(usual, _bare(heading)), name) for name, usual in COLUMNS[kind].items())
    return next(((at, name) for at, name in ranks if at is not None), None)


def _bare(heading: str) -> str:
    return plain(re.sub(r"\([^()]*\)|\[[^][]*\]", "", heading[:100]))


def _called(heading: str, cells: list[str], prefer_exact: bool = True) -> list[int]:
    """Give the columns with this heading: exactly so if there are any, or else loosely."""
    exact = [at for at, c in enumerate(cells) if c.strip().casefold() == heading.strip().casefold()]
    loose = [at for at, cell in enumerate(cells) if _bare(cell) == _bare(heading) != ""]
    return exact if exact and prefer_exact else loose
