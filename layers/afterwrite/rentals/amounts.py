"""Amounts of money as people type them."""

import re
from decimal import Decimal

_LARGEST = Decimal(10) ** 15
_MOST_PLACES = 3  # no currency has more; any beyond are a float's noise
# A month shows that a spreadsheet made a date of the amount. A multiplier must not be dropped.
_NO_CURRENCY = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mil|mio|mln|lac|tsd)"
_CURRENCY = (
    rf"(?:[A-Za-z]{{0,3}}[$€£¥₦₹₩₱₵₺₪₫₴₽฿]|(?!{_NO_CURRENCY})[A-Za-z]{{3}}"
    r"|[RN]|(?:kr|Rs|Fr)\.?|RM|Rp|Ft|Kč|zł|FCFA)?"
)
_TYPED = re.compile(rf"{_CURRENCY} ?(\d[\d.,'’ ]*?)(?:[.,/]-)? ?{_CURRENCY}")
_EXPONENT = re.compile(r"\d([.,]\d+)?[eE]\+?\d\d?")


def read_amount(value: object, decimal_mark: str | None = None) -> Decimal:
    if isinstance(value, bool) or not isinstance(value, str | int | Decimal):
        raise ValueError("is empty" if value is None else "is not a number")
    amount = (
        _typed(" ".join(value.split()), decimal_mark) if isinstance(value, str) else Decimal(value)
    )
    if amount < 0:
        raise ValueError("is negative; to refund a payment, delete or correct it")
    if amount >= _LARGEST:
        raise ValueError("is too large to be rent")
    return amount


def show_amount(amount: Decimal, currency: str = "") -> str:
    amount = round(amount, _MOST_PLACES)
    places = max(2, -int(amount.normalize().as_tuple().exponent))
    number = f"{amount:.0f}" if amount == amount.to_integral_value() else f"{amount:.{places}f}"
    return f"{currency} {number}" if currency[-1:].isalpha() else currency + number


def _typed(text: str, decimal_mark: str | None) -> Decimal:
    if not text:
        raise ValueError("is empty")
    if re.fullmatch(r"\D{0,4}[-−]\D{0,4}\d.*|\(.*\d.*\)|.*\d-", text[:40]):
        return Decimal(-1)
    if _EXPONENT.fullmatch(text):
        return Decimal(f"{Decimal(text.replace(',', '.')):f}")
    found = _TYPED.fullmatch(text) if len(text) <= 40 else None
    marks = decimal_mark or ".,"
    readings = {mark: _with_mark(found[1], mark) for mark in marks} if found else {}
    amounts = [amount for amount in readings.values() if amount is not None]
    if not amounts:
        raise ValueError(f"{text[:40]!r} is not an amount")
    # 1,200 is twelve hundred wherever rent is paid. 1.200 may be that, or 1.2 to three places.
    if found and len(set(amounts)) > 1 and "." in found[1]:
        raise ValueError(f"{text!r} is ambiguous; write it with no thousands separator")
    return amounts[0]


def _with_mark(digits: str, mark: str) -> Decimal | None:
    whole, _, fraction = digits.partition(mark)
    grouped = re.fullmatch(r"\d+|[1-9]\d{0,2}(\D)(\d{2,3}\1)*\d{3}", whole)
    if not grouped or not re.fullmatch(r"\d*", fraction):
        return None
    return Decimal(re.sub(r"\D", "", whole) + "." + fraction)
