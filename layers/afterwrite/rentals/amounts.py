"""Amounts of money as people type them."""

import re
from decimal import Decimal

_LARGEST = Decimal(10) ** 15
_MOST_PLACES = 3  # no currency has more; any beyond are a float's noise
# ISO 4217, and some local short forms. Any other three letters may be a month, a multiplier or a
# bookkeeper's mark such as DBT, and dropping them would change the amount.
_CODES = """
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN
    BZD CAD CDF CHF CLP CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS
    GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW
    KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN
    NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK
    SGD SHP SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU
    UZS VES VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG ZWL
    CFA DHS DKR FRW GHC KSH LEI NIS NKR NTD RMB SFR SHS SKR TSH USH YEN
"""
_CURRENCY = (
    r"([A-Za-z]{0,3}[$€£¥₦₹₩₱₵₺₪₫₴₽฿]|[A-Za-z]{3}|[RN]|(?:kr|Rs|Fr)\.?|RM|Rp|Ft|Kč|zł|FCFA)?"
)
_TYPED = re.compile(rf"{_CURRENCY} ?(\d[\d.,'’ ]*?)(?:[.,/]-)? ?{_CURRENCY}")
_EXPONENT = re.compile(r"\d([.,]\d+)?[eE]\+?\d\d?")
# -40, $-40, (40), $(40), 40- and 40 CR. The dash of 40.- or 40/- stands for no cents.
_NEGATIVE = re.compile(
    r"(\D{0,4})[-−–](\D{0,4}\d.*)|(\D{0,4})\((.*\d.*)\)|(.*\d)[-−]|(.*\d) ?(?i:cr)\.?"
)
_LONGEST = 40


class AmbiguousAmount(ValueError):
    """It could be read if the decimal mark were known."""


def read_amount(value: object, decimal_mark: str | None = None, *, signed: bool = False) -> Decimal:
    """Only a `signed` amount, such as a balance or a charge, may be below zero."""
    if isinstance(value, bool) or not isinstance(value, str | int | Decimal):
        raise ValueError("is empty" if value is None else "is not a number")
    if isinstance(value, str):
        amount = _with_sign(" ".join(value.split()), decimal_mark)
    else:
        amount = Decimal(value)
    if amount < 0 and not signed:
        raise ValueError("is negative; to refund a payment, reverse or correct it")
    if amount.copy_abs() >= _LARGEST:
        raise ValueError("is too large to be rent")
    return amount


def show_amount(amount: Decimal, currency: str = "", *, thousands: str = "") -> str:
    """As a text or a report shows it: with cents only if it has any. `thousands` may be `,`."""
    amount = round(amount, _MOST_PLACES)
    sign, amount = "-" * (amount < 0), abs(amount)
    places = max(2, -int(amount.normalize().as_tuple().exponent))
    number = f"{amount:{thousands}.{0 if amount == amount.to_integral_value() else places}f}"
    return sign + (f"{currency} {number}" if currency[-1:].isalpha() else currency + number)


def _with_sign(text: str, decimal_mark: str | None) -> Decimal:
    if not text:
        raise ValueError("is empty")
    amount = None
    if len(text) <= _LONGEST:
        negative = _NEGATIVE.fullmatch(text)
        unsigned = "".join(negative.groups("")).strip() if negative else text
        amount = _typed(unsigned, decimal_mark)
        if negative and amount:
            amount = amount.copy_negate()
    if amount is None:
        raise ValueError(f"{text[:_LONGEST]!r} is not an amount")
    return amount


def _typed(text: str, decimal_mark: str | None) -> Decimal | None:
    if _EXPONENT.fullmatch(text):
        return Decimal(f"{Decimal(text.replace(',', '.')):f}")
    found = _TYPED.fullmatch(text)
    if not found:
        return None
    before, digits, after = found.groups("")
    if any(
        re.fullmatch("[A-Z]{3}", c) and c not in _CODES for c in (before.upper(), after.upper())
    ):
        return None
    readings = (_with_mark(digits, mark) for mark in decimal_mark or ".,")
    amounts = [amount for amount in readings if amount is not None]
    # 1,200 is twelve hundred wherever rent is paid. 1.200 may be that, or 1.2 to three places.
    if len(set(amounts)) > 1 and "." in digits:
        raise AmbiguousAmount(f"{text!r} is ambiguous; write it with no thousands separator")
    return amounts[0] if amounts else None


def _with_mark(digits: str, mark: str) -> Decimal | None:
    whole, _, fraction = digits.partition(mark)
    grouped = re.fullmatch(r"\d+|[1-9]\d{0,2}(\D)(\d{2,3}\1)*\d{3}", whole)
    if not grouped or not re.fullmatch(r"\d*", fraction):
        return None
    return Decimal(re.sub(r"\D", "", whole) + "." + fraction)
