"""Every word that the import knows, and what it means.

Each spelling is a regular expression for a whole heading or cell, once `plain` has dropped its
letter case, spaces and punctuation. Commas part the spellings, and the best comes first.
"""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache, lru_cache

PERIODS = {
    "week": "(pp)?pc?w, weekly, (per|every|each|a)?(week|wk)",
    "fortnight": "pf, fortnightly, (per|every|each|a)?fortnight, (every|per)?(2|two)week(s|ly)",
    "4 weeks": "(every|per)?fourweek(s|ly)",
    "month": "(pp)?pc?m, monthly, (per|every|each|a)?(calendar)?(month|mo|mth)",
    "quarter": "pq, quarterly, (per|every|each|a)?(quarter|qtr)",
    "6 months": "halfyearly, semiannual(ly)?, sixmonth(s|ly)",
    "year": "pa, yearly, annual(ly)?, (per|every|each|a)?(year|yr|annum)",
}
COUNTED_PERIOD = r"(?:every|per)?([1-9]\d?)(week|month)(?:s|ly)?"
# A word that shows that a heading names a period, known or not.
ABOUT_TIME = (
    r"per|every|each|bi|semi|half|twice|p+c?[a-z]?|[dwqy]|\w+(?<!on)(?<!ju)ly|annu\w*"
    r"|\w*(day|night|week|wk|month|term|semester|season|quarter|year|yr)s?"
)
_PERIOD = "({})".format("|".join([*PERIODS.values(), COUNTED_PERIOD]).replace(", ", "|"))

_SHARED_COLUMNS = {
    "tenant": "tenant, tenant name, name, tenants, resident, resident name, residents, full name, "
    "renter, lessee, occupant, customer name, customer, payer, payer name, tenant id",
    "first name": "(tenant)? first name, given name, forename",
    "last name": "(tenant)? last name, surname, family name",
    "phone": "phone, phone number, telephone, mobile, mobile (number|phone), cell, cell phone, "
    "(tenant|customer) phone, phone numbers, phone no, tel, contact number",
    "property": "property, address, property address, property id, property name, building, "
    "street address, premises",
    "unit": "unit, unit (number|no|name|id), apt, apartment, flat, suite, room",
    "currency": "currency",
    "opt out": "(sms|texts?)? opt(ed)? out (of)? (sms|texts)?, (no|do not) (sms|texts?|contact)",
    "opt in": "(sms|texts?)? opt(ed)? in, (sms|texts?) consent",
}
COLUMNS = {
    "payments": _SHARED_COLUMNS
    | {
        "amount": "amount paid, amount received, amount, payment amount, rent paid, payment, "
        "gross, credit (amount)?, (paid|money) in",
        "paid on": "paid on, date paid, payment date, paid date, date received, received on, "
        "received date, transaction date, created date, created, date",
        "expires on": "expires on, expires, expiry date, paid (until|through|thru|to date), "
        "(covers|valid) until, expiry, expiration date, period end, paid up to",
        "status": "payment status, status, transaction status",
        "type": "type, transaction type, entry type",
        "direction": "direction, (debit (or)? credit|credit (or)? debit|dr cr|cr dr|d c|c d) "
        "(indicator|mark)?",
        "debit": "debit (amount)?, (paid|money) out, withdrawals?",
        "refunded": "amount refunded, refunded amount, refunded",
    },
    "leases": _SHARED_COLUMNS
    | {
        "rent": "rent, rent amount, (lease|current|actual) rent, monthly rent, rent pcm, "
        f"rent per month, {_PERIOD} rent (amount)?, rent (amount)? {_PERIOD}, .+ly rent, "
        "rent (per|every) (?!iod).+",
        "starts on": "starts on, lease start (date)?, lease from, tenancy start (date)?, "
        "start date, start, move in (date)?",
        "ends on": "ends on, lease end (date)?, lease to, lease (expiration|expiry) (date)?, "
        "tenancy end (date)?, end date, end, (expiry|expiration) (date)?, expires (on)?",
        "moves out": "moves out, move out (date)?",
        "every": "every, (rent|payment|billing)? (frequency|cycle), (rent|payment)? period",
        "due day": "(rent|payment)? due day, (rent|payment) day, first (rent)? due (on|date)?, "
        "(next)? (rent)? due (on|date)",
        "balance": "balance, balance due, (current|opening|outstanding) balance, outstanding, "
        "amount (owed|owing|outstanding), owed, owing, (rent)? arrears, past due",
        "status": "lease status, unit lease status, unit status, status, occupancy",
    },
}

# What an ignored column's heading must not speak of. These match whole words anywhere in it.
WARNING_WORDS = {
    "an end": r"end(s|ed|ing)?|expir\w+|until|till|thru|through|terminat\w+|vacat\w+|leav(e|es|ing)"
    r"|mov\w+ ?out|check ?out|last day|^(date )?to( date)?$|paid to",
    "a debt": r"arrears?|ow(e|es|ed|ing)|debts?|outstanding|overdue|unpaid|bal(ance)?|delinquen\w+"
    r"|(past|amount|total|rent) due|^due$",
    "an opt-out": r"opt\w* ?(out|in)|unsubscribed?|consent|do not|don t|dnc|dnd|stop"
    r"|(no|send|allow) (sms|texts?|reminders)|^(sms|texts?|reminders)( ok)?$",
}

OCCUPANCY = {
    "current": "occupied.*, current, active, let, leased, rented, .*notice.*, ntv.*, "
    "evict(ing|ion)?, holdover, month to month, mtm, periodic, renewed",
    "future": "future, upcoming, signed, preleased",
    "past": "past, former, ended, expired, terminated, moved out, vacated, evicted, inactive",
    "vacant": "vacant.*, empty, available, unoccupied, unlet, void",
}
DIRECTIONS = {
    "credit": "credit, cr, c, crdt, (paid|money)? in, incoming",
    "debit": "debit, dr, d, db, dbt, dbit, (paid|money)? out, outgoing, withdrawal",
}
_YES, _NO, _OUT, _IN = "yes, y, true, 1", "no, n, false, 0", "opt(ed)? out, stop", "opt(ed)? in"
OPT_OUT = {"yes": f"{_YES}, x, {_OUT}", "no": f"{_NO}, {_IN}"}
OPT_IN = {"yes": f"{_YES}, {_IN}", "no": f"{_NO}, {_OUT}"}
NO_END = "mtm, m2m, month to month, periodic, rolling, ongoing, at will, open"
RETURNED = (
    "(payment)? (returned|bounced?|reversed|reversal|refund(ed)?|failed|declined|unpaid|nsf) "
    "(payment|item|check|cheque|dd)?, chargeback, dishonou?red"
)
# Elsewhere these types can mean money received: a card processor calls a payment a charge.
MAYBE_NO_RENT = (
    ".*(charge|invoice|bill(?!pay)|fee|(security|tenancy|damage|holding) deposit|refund|revers"
    "|return|bounce|payout|expense|write off).*, nsf.*"
)


@lru_cache
def plain(text: str) -> str:
    """Drop letter case, spaces and punctuation."""
    return "".join(words(text))


def words(text: str) -> list[str]:
    """Split into words and numbers in lower case: `leaseEnd_2` has three."""
    text = unicodedata.normalize("NFKC", text[:100])
    return re.findall(r"\d+|[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", text).casefold())


@lru_cache
def rank(spellings: str, text: str) -> int | None:
    """Give the place of the first spelling that fits `text`, or None."""
    key = plain(text)
    return next((at for at, each in enumerate(_compiled(spellings)) if each.fullmatch(key)), None)


def fits(spellings: str, text: str) -> bool:
    return rank(spellings, text) is not None


def meaning(table: Mapping[str, str], text: str) -> str | None:
    """Give the entry of `table` that has `text` among its spellings, or None."""
    return next((name for name, spellings in table.items() if fits(spellings, text)), None)


@cache
def _compiled(spellings: str) -> list[re.Pattern[str]]:
    return [re.compile(each) for each in spellings.replace(" ", "").split(",")]
