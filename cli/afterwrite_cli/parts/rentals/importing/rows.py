"""Read what a row says: a payment, a debit, a lease, or that a unit is vacant."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import partial
from typing import Any

from afterwrite_cli.parts.rentals.due_days import first_due_on
from afterwrite_cli.parts.rentals.importing import spellings
from afterwrite_cli.parts.rentals.importing.cells import (
    MONEY_COLUMNS,
    Cells,
    Options,
    is_blank,
    read_label,
    read_unit,
)
from afterwrite_cli.parts.rentals.importing.files import Merged
from afterwrite_cli.parts.rentals.importing.headings import Header
from afterwrite_cli.parts.rentals.importing.periods import period_in, period_of, split_rent
from afterwrite_cli.parts.rentals.importing.spellings import DIRECTIONS, OCCUPANCY, fits, meaning

Readers = dict[str, Callable[[str], Any]]  # by column

# In place of a tenant's name. Whole words only: Vacanti is a surname.
_NOBODY = re.compile(r"(?i)\W*(vacant\b.*|empty|available|unoccupied|unlet|void)\W*")
_MARKED_AMOUNT = re.compile(r"(?i)(.*\d) ?([cd]r)\.?")


@dataclass(frozen=True, slots=True)
class Row:
    """A row that names a place. One that says no more is a vacant unit."""

    number: int  # as the spreadsheet shows it
    building: str  # the property's cell; with `unit`, it makes the address
    unit: str

    @property
    def address(self) -> str:
        if not (self.building and self.unit):
            return self.building or self.unit
        is_worded = re.match(r"[^\W\d_]{3}", self.unit)  # as in Flat 2 or Basement
        return f"{self.building}, {'' if is_worded else 'Unit '}{self.unit}"


@dataclass(frozen=True, slots=True)
class TenantRow(Row):
    tenant: str
    phone: str | None
    opted_out: bool


@dataclass(frozen=True, slots=True)
class PaymentRow(TenantRow):
    amount: Decimal  # less what was refunded
    paid_on: date
    expires_on: date | None = None
    status: str = ""
    is_debit: bool = False


@dataclass(frozen=True, slots=True)
class LeaseRow(TenantRow):
    rent: Decimal
    starts_on: date
    ends_on: date | None
    balance: Decimal
    moves_out: date | None
    status: str | None
    every: str
    first_due_on: date | None


class BadRow(Exception):
    """Its arguments are the problems, each as `column: cause`."""


class RowReader:
    def __init__(self, header: Header, cells: Cells, options: Options) -> None:
        self.header, self.cells, self.building = header, cells, options.building
        self.every, self._currency = options.every or period_in(header.heading("rent")), ""
        # To a bank any credit is a deposit. Beside the word rent, it is the tenant's deposit.
        self._names_rent = any(fits("rent.*", cell) for cell in set(cells.cells_in(["type"])))

    def read(self, number: int, row: dict[str, str]) -> Row:
        """Read a row's cells, given by column. Raises BadRow with every problem."""
        row.setdefault("tenant", f"{row.get('first name', '')} {row.get('last name', '')}".strip())
        row.setdefault("property", self.building)
        for column in MONEY_COLUMNS:
            if isinstance(row.get(column), Merged) and row[column]:
                raise BadRow(f"{column}: is merged with the row above; give each row its own")
        if self.header.kind == "payments":
            return self._payment(number, row)
        if _is_vacant(row):
            return Row(number, **_read_all(row, self._place(row)))
        return self._lease(number, row)

    def _payment(self, number: int, row: dict[str, str]) -> PaymentRow:
        readers: Readers = {"amount": self.cells.amount, "paid on": partial(self._date, "paid on")}
        if self._is_debit(row):  # it may name no tenant at all, as a bank's fee does
            debit = _read_all(row, readers | {"amount": lambda cell: abs(self._signed(cell))})
            return PaymentRow(number, "", "", row["tenant"], None, False, **debit, is_debit=True)
        readers |= {
            "refunded": _optional(self.cells.amount, Decimal(0)),
            "expires on": _optional(partial(self._date, "expires on")),
            "type": self._rent_received,
        }
        read, status = self._with_tenant(row, readers), str(row.get("status", ""))
        refunded, _ = read.pop("refunded"), read.pop("type")
        if refunded > read["amount"]:
            raise BadRow("refunded: is more than the amount")
        if refunded and refunded == read["amount"]:
            status = "refunded"
        elif refunded:  # only a part was, and the rest is paid
            read["amount"] -= refunded
            status = "" if "refund" in status.casefold() else status
        return PaymentRow(number, **read, status=status)

    def _is_debit(self, row: dict[str, str]) -> bool:
        """Read every debit or credit mark, and leave the bare figure as the row's amount."""
        marks = {meaning(DIRECTIONS, row.get("type", ""))}
        if marked := _MARKED_AMOUNT.fullmatch(row["amount"]):
            row["amount"] = marked[1]
            marks.add(meaning(DIRECTIONS, marked[2]))
        if "direction" in row:
            marks.update(_read_all(row, {"direction": partial(_one_of, DIRECTIONS)}).values())
        if re.search("[1-9]", row.get("debit", "")):
            marks |= {"debit", "credit" if re.search("[1-9]", row["amount"]) else None}
            row["amount"] = row["debit"]
        if marks >= {"debit", "credit"}:
            raise BadRow("amount: is marked both as a debit and as a credit")
        return "debit" in marks

    def _lease(self, number: int, row: dict[str, str]) -> LeaseRow:
        row["rent"], beside_rent = split_rent(row["rent"])
        readers: Readers = {
            "rent": self.cells.amount,
            "starts on": self.cells.date,
            "ends on": _optional(
                lambda c: None if fits(spellings.NO_END, c) else self.cells.date(c)
            ),
            "balance": _optional(self._signed, Decimal(0)),
            "moves out": _optional(self.cells.date),
            "status": _optional(partial(_one_of, OCCUPANCY)),
            "every": partial(_period, {self.every, beside_rent}),
        }
        read = self._with_tenant(row, readers)
        start, every = read["starts_on"], read["every"]
        for column, day in (("ends on", read["ends_on"]), ("moves out", read["moves_out"])):
            if day and day < start:
                raise BadRow(f"{column}: {day} is before the start, {start}")
        due_day = partial(first_due_on, start=start, every=every, read_date=self.cells.date)
        first = _read_all(row, {"due day": _optional(due_day)})["due_day"]
        return LeaseRow(number, **read, first_due_on=first)

    def _with_tenant(self, row: dict[str, str], more: Readers) -> dict[str, Any]:
        """Read the fields of a TenantRow, and the columns of `more`."""
        readers: Readers = {
            "tenant": read_label,
            "phone": self.cells.phone,
            "opt out": _optional(partial(_one_of, spellings.OPT_OUT)),
            "opt in": partial(_one_of, spellings.OPT_IN) if "opt in" in row else str,
            "currency": self._one_currency,
        }
        read = _read_all(row, self._place(row) | readers | more)
        opt_out, opt_in, _ = map(read.pop, ("opt_out", "opt_in", "currency"))
        return read | {"opted_out": opt_out == "yes" or opt_in == "no"}

    def _place(self, row: Mapping[str, str]) -> Readers:
        if self.header.kind == "payments" and not (row["property"] or row.get("unit")):
            return {"property": str, "unit": str}  # it is wherever the tenant rents
        if "property" in self.header.positions:
            return {"property": read_label, "unit": _optional(read_unit, "")}
        return {"property": str, "unit": read_unit if "unit" in row else str}

    def _signed(self, cell: str) -> Decimal:
        is_owed = (marked := _MARKED_AMOUNT.fullmatch(cell)) and marked[2].lower() == "dr"
        return self.cells.amount(marked[1] if marked and is_owed else cell, signed=not is_owed)

    def _date(self, column: str, cell: str) -> date:
        in_utc = "UTC" in self.header.heading(column) and re.search(r" \d\d:\d\d(:\d\d)?$", cell)
        return self.cells.date(cell + "Z" if in_utc else cell)

    def _one_currency(self, cell: str) -> None:
        self._currency = self._currency or cell.upper()
        if cell and cell.upper() != self._currency:
            raise ValueError(f"rows above are in {self._currency[:40]}, and nothing is converted")

    def _rent_received(self, cell: str) -> None:
        """Refuse what a ledger lists beside rent: bills, refunds and deposits, all as positive."""
        if fits(spellings.MAYBE_NO_RENT, cell) or (self._names_rent and fits("deposit", cell)):
            raise ValueError(
                f"{cell[:40]!r} may be no payment of rent. --leave-out such rows or, if every row "
                "is rent received, --ignore the column"
            )


def _read_all(row: Mapping[str, str], readers: Readers) -> dict[str, Any]:
    """Give each column's value, under the name of its field."""
    values, problems = {}, []
    for column, read in readers.items():
        try:
            field = "building" if column == "property" else column.replace(" ", "_")
            values[field] = read(row.get(column, ""))
        except ValueError as error:
            problems.append(f"{column}: {error}")
    if problems:
        raise BadRow(*problems)
    return values


def _optional(read: Callable[[str], Any], default: Any = None) -> Callable[[str], Any]:
    return lambda cell: default if is_blank(cell) else read(cell)


def _one_of(table: Mapping[str, str], cell: str) -> str:
    if found := meaning(table, cell):
        return found
    raise ValueError(f"{cell[:40]!r} is not one of {', '.join(table)}")


def _period(elsewhere: set[str | None], cell: str) -> str:
    """Give the period on which this cell, the rent's cell and the rent's heading agree."""
    if not (is_blank(cell) or period_of(cell)):
        raise ValueError(f"{cell[:40]!r} is no known period, such as week, 4 weeks or month")
    stated = sorted(filter(None, {*elsewhere, period_of(cell)}))
    if len(stated) > 1:
        raise ValueError(f"is the rent due every {stated[0]} or every {stated[1]}? It says both")
    return stated[0] if stated else "month"


def _is_vacant(row: Mapping[str, str]) -> bool:
    """A row that only lacks its tenant is a mistake, and one with only a place may be a title."""
    if not is_blank(row["tenant"]):
        return bool(_NOBODY.fullmatch(row["tenant"]))
    if row.get("status"):
        return fits(OCCUPANCY["vacant"], row["status"])
    has_debt = re.search("[1-9]", row.get("balance", ""))
    return bool(row["rent"]) and not (row["starts on"] or row.get("phone") or has_debt)
