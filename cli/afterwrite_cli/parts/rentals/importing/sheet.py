"""Check a whole file. Each row is read, passed over as a title or total, or named as a problem."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal

from afterwrite_cli.output import Refusal
from afterwrite_cli.parts.rentals.importing import spellings
from afterwrite_cli.parts.rentals.importing.cells import DATE_COLUMNS, Cells, Conventions, tidy
from afterwrite_cli.parts.rentals.importing.changes import SCREENFUL, Changes
from afterwrite_cli.parts.rentals.importing.files import Line
from afterwrite_cli.parts.rentals.importing.headings import Header
from afterwrite_cli.parts.rentals.importing.periods import period_in, period_of
from afterwrite_cli.parts.rentals.importing.rows import BadRow, Row, RowReader
from afterwrite_cli.parts.rentals.importing.spellings import DIRECTIONS, plain

_NAMING_COLUMNS = ("tenant", "first name", "last name", "phone", "property", "unit")
_TOTAL = re.compile(r"(?i)\b(sub-?|grand ?)?totals?\b|^sum\b")


@dataclass
class Sheet:
    """The table under a header, with what the user's options say about it."""

    header: Header
    building: str = ""
    every: str | None = None
    hidden: str | None = None  # skip or include
    left_out: Container[int] = ()
    _sums: list[Decimal] = field(default_factory=lambda: [Decimal(0)] * 2)  # all; since a total

    def read(self, conventions: Conventions, changes: Changes) -> list[Row]:
        """Give the rows, and put notes and problems in `changes`. Stops after a screenful."""
        header, rows = self.header, list[Row]()
        self._refuse_guesses()
        changes.notes += self._notes()
        cells = Cells(conventions, self._cells_in)
        reader = RowReader(header, cells, self.building, self._period())
        for number, line in self._lines():
            if len(changes.problems) > SCREENFUL:
                break
            whole = line + [""] * (len(header.cells) - len(line))
            row = {name: tidy(whole[at]) for name, at in header.positions.items()}
            if self._holds_no_data(row, is_first=not rows) or self._is_total(row, line, cells):
                continue
            if header.grid.sheet is None and any(map(str.strip, line[len(header.cells) :])):
                changes.problem(number, "more cells than headings; is a separator unquoted?")
                continue
            try:
                rows.append(reader.read(number, row))
            except BadRow as bad:
                for problem in bad.args:
                    changes.problem(number, problem)
        changes.notes += sorted(cells.notes)
        if header.grid.sheet and (example := cells.half_converted_date()):
            changes.doubts.append(
                f"the dates: some are text, such as {example}, so the spreadsheet may have swapped "
                "day and month in the others"
            )
        return rows

    def _lines(self) -> Iterator[Line]:
        skipped = self.header.grid.hidden_rows if self.hidden == "skip" else ()
        for number, line in self.header.grid.lines():
            if number > self.header.number and not (number in skipped or number in self.left_out):
                yield number, line

    def _cells_in(self, columns: Iterable[str]) -> Iterator[str]:
        positions = [at for name, at in self.header.positions.items() if name in columns]
        return (tidy(line[at]) for _, line in self._lines() for at in positions if at < len(line))

    def _period(self) -> str | None:
        try:
            return self.every or period_in(self.header.heading("rent"))
        except ValueError as error:
            raise Refusal(f"{error}. Say how often it is due, as in --every '4 months'.") from None

    def _refuse_guesses(self) -> None:
        """Stop at hidden rows, and at an ignored column that may change money or texts."""
        header, hidden = self.header, []
        unread = {at: list[str]() for at in header.ignored.keys() - header.waived}
        for number, line in self._lines():
            hidden += [number] if number in header.grid.hidden_rows else []
            for at, cell in enumerate(line):
                if at in unread and cell.strip() and cell.strip() != header.ignored[at]:
                    unread[at].append(cell)
        if hidden and not self.hidden:
            raise Refusal(
                f"The sheet has hidden rows: {', '.join(map(str, hidden[:SCREENFUL]))}. "
                "Give --hidden skip or --hidden include."
            )
        doubts = [
            f"The column {heading or at + 1!r} would be ignored, but it speaks of {topic}. Read it "
            f"with --map 'COLUMN={heading}', or leave it out with --ignore '{heading}'."
            for at, heading in header.ignored.items()
            if unread.get(at) and (topic := self._topic(heading, unread[at]))
        ]
        if doubts:
            columns = ", ".join(spellings.COLUMNS[header.kind])
            raise Refusal("\n".join([*doubts, f"COLUMN is one of: {columns}."]))

    def _topic(self, heading: str, cells: list[str]) -> str | None:
        """Give what a column is about, if that could change money or texts."""
        if plain(heading) == "balance" and {"direction", "debit"} & self.header.positions.keys():
            return None  # it is the bank account's
        for topic, pattern in spellings.WARNING_WORDS.items():
            if re.search(rf"\b({pattern})\b", " ".join(spellings.words(heading))):
                return topic
        is_payments, words = self.header.kind == "payments", set(cells)
        if is_payments and any(spellings.fits(spellings.RETURNED, word) for word in words):
            return "a returned payment"
        # Beside a lease, C or D is likelier a block or an energy rating.
        directions = {
            w for w in words if (is_payments or w[1:]) and spellings.meaning(DIRECTIONS, w)
        }
        for topic, its in (
            ("a period", set(filter(period_of, words))),
            ("a direction", directions),
        ):
            if sum(cell in its for cell in cells) * 2 >= len(cells):
                return topic
        return None

    def _holds_no_data(self, row: Mapping[str, str], *, is_first: bool) -> bool:
        """Spot a rule of dashes, a remark in an ignored column, the header again, or its units."""
        text, heading = "".join(row.values()), self.header.heading
        if not re.search(r"[^\W_]", text) or all(
            plain(c) == plain(heading(n)) for n, c in row.items()
        ):
            return True
        return is_first and not any(map(row.get, _NAMING_COLUMNS)) and not re.search(r"\d", text)

    def _is_total(self, row: Mapping[str, str], line: list[str], cells: Cells) -> bool:
        """Tell a row of totals from one that lacks its names and dates, and keep the sums."""
        amount = None
        with suppress(ValueError):
            amount = cells.amount(row.get("amount") or row.get("rent", ""))
        names = [row.get(column, "") for column in _NAMING_COLUMNS]
        is_dated = any(re.search(r"\d", row.get(column, "")) for column in (*DATE_COLUMNS, "phone"))
        is_total = not is_dated and (
            any(map(_TOTAL.search, [next(filter(str.strip, line)), *names]))
            or (amount in self._sums and not any(names))
        )
        self._sums = (
            [self._sums[0], Decimal(0)] if is_total else [s + (amount or 0) for s in self._sums]
        )
        return is_total

    def _notes(self) -> Iterator[str]:
        header = self.header
        if header.grid.encoding == "cp1252":
            yield "Read as Windows-1252. If names look wrong, give --encoding."
        if ignored := ", ".join(filter(None, header.ignored.values())):
            yield f"Ignored columns: {ignored}."
        if "phone" not in header.positions:
            yield "There is no phone column, so new tenants cannot be texted."
        if "unit" in header.positions and not ("property" in header.positions or self.building):
            yield "There is no property column. To name these units' building, give --property."
