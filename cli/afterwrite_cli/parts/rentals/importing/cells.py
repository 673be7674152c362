"""Read one cell as a name, a phone, an amount or a date. A ValueError gives the cause."""

import re
import unicodedata
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, tzinfo
from decimal import ROUND_HALF_UP, Decimal
from functools import cache, cached_property

from afterwrite.core.moments import read_date
from afterwrite.rentals.amounts import AmbiguousAmount, read_amount
from afterwrite.sms.phones import to_e164
from afterwrite_cli.parts.rentals.importing.files import Number

DATE_COLUMNS = ("paid on", "expires on", "starts on", "ends on", "moves out", "due day")
MONEY_COLUMNS = ("amount", "debit", "refunded", "rent", "balance")

_LONGEST_LABEL = 200
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#+)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4}|\d\d)(?![\d:])")
_YEAR_AT_EITHER_END = re.compile(r"\d\d-\d\d-\d\d(?!\d)")
_DECIMAL_MARK = re.compile(r"([.,])\d\d?(?![\d.,])")
_PHONE_LABEL = re.compile(r"(?i)\b(mobile|mob|cell|home|work|office|phone|tel|fax|other) ?:")


@dataclass(frozen=True)
class Options:
    """What the stack's settings and the command's options say about a sheet."""

    zone: tzinfo
    phone_region: str | None = None
    day_first: bool | None = None
    decimal_mark: str | None = None
    building: str = ""  # the property of a sheet that has only units
    every: str | None = None
    hidden: str | None = None  # skip or include
    left_out: Container[int] = ()


def tidy(cell: str) -> str:
    """Give the cell with plain spaces. A Number or a Merged cell stays one."""
    return type(cell)(" ".join(unicodedata.normalize("NFC", cell.replace("\0", " ")).split()))


def is_blank(cell: str) -> bool:
    """Say whether it is empty, or holds what people type to say so."""
    return cell.casefold().strip("-–—$€£ ") in ("", "n/a", "none")  # accountants show 0 as $ -


def read_label(cell: str) -> str:
    if not cell:
        raise ValueError("is empty")
    if len(cell) > _LONGEST_LABEL:
        raise ValueError(f"is over {_LONGEST_LABEL} characters")
    if _SPREADSHEET_ERROR.fullmatch(cell):
        raise ValueError(f"{cell} is a spreadsheet's error")
    if re.search(r"[\x00-\x1f]", cell):
        raise ValueError(f"{cell!r} holds a control character")
    return str(cell)


def read_unit(cell: str) -> str:
    """Read 101.0 as unit 101: a program took it for a number."""
    return re.sub(r"^(\d+)\.0$", r"\1", read_label(cell))


class Cells:
    """The readers that depend on options. What one cell leaves open, the file may settle."""

    def __init__(self, options: Options, table: Sequence[Mapping[str, str]]) -> None:
        self._options, self._table = options, table
        # A sheet repeats its dates and phones, and they are slow to read.
        self.date = cache(self._date)
        self.phone = cache(self._phone)
        self.notes: set[str] = set()

    def cells_in(self, columns: Sequence[str]) -> list[str]:
        return [row[column] for row in self._table for column in columns if column in row]

    def amount(self, cell: str, *, signed: bool = False) -> Decimal:
        """Over three decimals are a formula's residue, and are rounded to two."""
        typed = Decimal(cell) if isinstance(cell, Number) else cell
        try:
            amount = read_amount(typed, self._options.decimal_mark, signed=True)
        except AmbiguousAmount as error:
            # Cents after a point do not settle it: nobody pays 1.200 to three places.
            if set(self._marks_shown) != {","}:
                raise ValueError(f"{error}, or give --decimal-mark") from None
            amount = read_amount(cell, ",", signed=True)
            self.notes.add(f"The decimal mark is a comma, as {self._marks_shown[',']} shows.")
        if amount != round(amount, 3):
            amount = amount.quantize(Decimal("0.01"), ROUND_HALF_UP) + 0  # + 0 turns -0 into 0
        return read_amount(amount, signed=signed)

    def half_converted_date(self) -> str | None:
        """Give a date that a spreadsheet left as text, if it may have swapped the others' parts.

        Set for another country, it converts 03/04/2027 the wrong way round, and leaves 15/04/2027.
        """
        converted = re.findall(r"(?m)^\d{4}-(\d\d)-(\d\d)$", "\n".join(self.cells_in(DATE_COLUMNS)))
        if any(int(day) > 12 for _, day in converted) or all(m == day for m, day in converted):
            return None
        return next(iter(self._orders_shown.values()), None)

    def _date(self, cell: str) -> date:
        zone, day_first = self._options.zone, self._options.day_first
        try:
            return read_date(cell, zone, day_first=day_first)
        except ValueError as error:
            if "ambiguous" not in str(error):
                raise
        shown, doubt = self._orders_shown, f"{cell!r} is ambiguous: which part is the day?"
        if len(shown) > 1:
            raise ValueError(f"{doubt} The file has both {shown[True]} and {shown[False]}")
        if not shown:
            raise ValueError(f"{doubt} Give --dates day-first or --dates month-first")
        ((day_first, example),) = shown.items()
        first = "day" if day_first else "month"
        self.notes.add(f"Dates have the {first} first, as {example} shows.")
        return read_date(cell, zone, day_first=day_first)

    def _phone(self, cell: str) -> str | None:
        if is_blank(cell):
            return None
        # "Mobile: ..., Home: ..." splits into "", a label, a number, a label, a number.
        pieces = _PHONE_LABEL.split(cell)
        labelled = zip(pieces[1::2], pieces[2::2], strict=True)
        mobiles = [number for label, number in labelled if label.lower().startswith(("m", "c"))]
        number = mobiles[0].strip(" ,;/|") if len(mobiles) == 1 else cell
        return to_e164(str(number), self._options.phone_region)

    @cached_property
    def _orders_shown(self) -> dict[bool, str]:
        """Say whether the day is first, with a date of the file that can be read no other way."""
        shown: dict[bool, str] = {}
        for cell in self.cells_in(DATE_COLUMNS):
            if (found := _YEAR_LAST.match(cell)) and not _YEAR_AT_EITHER_END.match(cell):
                low, high = sorted(map(int, found.group(1, 2)))
                if 1 <= low <= 12 < high <= 31:
                    shown.setdefault(int(found[1]) == high, found[0])
        return shown

    @cached_property
    def _marks_shown(self) -> dict[str, str]:
        return {
            found[1]: cell
            for cell in self.cells_in(MONEY_COLUMNS)
            if not isinstance(cell, Number) and (found := _DECIMAL_MARK.search(cell))
        }
