"""Read a CSV file or a workbook as grids of text."""

import csv
import io
import math
import zipfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse

import charset_normalizer
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from afterwrite_cli.output import Refusal

MAX_BYTES = 20_000_000
MAX_UNPACKED_BYTES = 100_000_000
MAX_COLUMNS = 500
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]  # the likeliest to be right, if it fits

Line = tuple[int, list[str]]  # a row's number, as a spreadsheet shows it, and its cells


class Number(str):
    """A workbook's numeric cell, which no decimal mark can make ambiguous."""


class Merged(str):
    """A cell that is merged with the one above it, and repeats its text."""


@dataclass(frozen=True)
class Grid:
    """One sheet of a workbook, or a CSV file split at one separator. Empty rows are left out."""

    lines: Callable[[], Iterator[Line]]
    sheet: str | None = None
    encoding: str | None = None
    hidden_rows: Collection[int] = ()


def grids(path: Path, encoding: str | None = None, sheet: str | None = None) -> list[Grid]:
    """Give each grid that may hold the table. Only its headings can tell which one does."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise Refusal(f"{path} is over {MAX_BYTES // 10**6} MB. Split it, and import each file.")
    if not data.strip():
        raise Refusal(f"{path} is empty.")
    if path.suffix.lower() in (".xls", ".xlsb", ".ods", ".numbers"):
        raise Refusal(f"{path} is in a format that is not read. Save it as .xlsx or CSV.")
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _workbook(io.BytesIO(data), sheet)
        encoding = encoding or _encoding_of(data)
        text = data.decode(encoding)
    except Refusal:
        raise
    except Exception as error:  # the readers of zip, XML and text have no error in common
        cure = "Save it again as .xlsx with no password or, for CSV, give its --encoding."
        raise Refusal(f"{path} cannot be read ({error}). {cure}") from None
    return [Grid(partial(_csv_lines, text, separator), None, encoding) for separator in ",;\t|"]


def _encoding_of(data: bytes) -> str:
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    return min((match.encoding for match in matches), key=_ENCODINGS.index, default="utf_8")


def _csv_lines(text: str, separator: str) -> Iterator[Line]:
    # Strict, or an unclosed quote in a column that we ignore would swallow the rows below it.
    source, number = io.StringIO(text.removeprefix("\ufeff"), newline=""), 0
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for number, cells in enumerate(reader, start=1):
            if any(cells):
                yield number, cells
    except csv.Error as error:
        raise Refusal(f"Row {number + 1} is not CSV ({error}). Is a quote unclosed?") from None


def _workbook(file: io.BytesIO, wanted: str | None) -> list[Grid]:
    archive = zipfile.ZipFile(file)
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB; split it")
    book = CalamineWorkbook.from_filelike(io.BytesIO(file.getvalue()))
    names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        names = [name for name in book.sheet_names if name.casefold() == wanted.casefold()]
    if not names:
        raise Refusal(f"--sheet: give one of {', '.join(book.sheet_names)}")
    found = []
    for name in names:
        hidden_rows, unworked = _unseen_by_calamine(archive, name)
        lines = list(_sheet_lines(book.get_sheet_by_name(name, load_merged_cells=True), unworked))
        found.append(Grid(lines.__iter__, name, None, hidden_rows))
    return found


def _sheet_lines(sheet: CalamineSheet, unworked: dict[int, list[int]]) -> Iterator[Line]:
    merged_from = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        merged_from[top].append((left, bottom))
    above: dict[int, tuple[int, Merged]] = {}  # by column, a merged cell's last row and its text
    if sheet.start is None:
        return
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for at, values in enumerate(rows):
        own = dict(enumerate(map(_text, values[:MAX_COLUMNS]), sheet.start[1]))
        # Read as empty, a balance that no program has worked out would pass for zero.
        own |= dict.fromkeys(unworked.get(at + 1, ()), "#FORMULA!")
        cells = own | {column: text for column, (bottom, text) in above.items() if at <= bottom}
        for column, bottom in merged_from.get(at, ()):
            above[column] = bottom, Merged(own.get(column, ""))
        if any(own.values()):
            yield at + 1, [cells.get(column, "") for column in range(max(cells) + 1)]


def _text(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Number(f"{value:.15g}")  # the digits that a spreadsheet keeps
    return value.value if isinstance(value, CellError) else str(value)


def _unseen_by_calamine(
    archive: zipfile.ZipFile, name: str
) -> tuple[set[int], dict[int, list[int]]]:
    """Give a sheet's hidden rows and, by row, the columns of formulas with no saved result."""
    members = {each.lower().replace("\\", "/"): each for each in archive.namelist()}

    def named(tag: str, path: str) -> Iterator[Element]:
        member = next(its for plain, its in members.items() if plain.endswith(path.lower()))
        for _, element in iterparse(archive.open(member)):
            if element.tag.rpartition("}")[2] == tag:
                yield element
                element.clear()

    sheet = next(each.attrib for each in named("sheet", "workbook.xml") if each.get("name") == name)
    link = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    links = named("Relationship", "workbook.xml.rels")
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    hidden, unworked, number = set(), dict[int, list[int]](), 0
    for row in named("row", target.lstrip("/")):
        number = int(row.get("r", number + 1))
        if row.get("hidden") in ("1", "true"):
            hidden.add(number)
        for at, cell in enumerate(row):
            has_result = cell.findtext("{*}v") or cell.get("t") in ("str", "inlineStr")
            if cell.find("{*}f") is not None and not has_result:
                letters = reversed(cell.get("r", "").rstrip("0123456789"))
                column = sum((int(letter, 36) - 9) * 26**n for n, letter in enumerate(letters))
                unworked.setdefault(number, []).append(column - 1 if column else at)
    return hidden, unworked
