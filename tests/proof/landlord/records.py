"""The app's writes, and what each payment, Lease and Charge in them says."""

import calendar
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

FOREVER = date.max
CENT = Decimal("0.01")
_PERIODS = {"week": "1 weeks", "fortnight": "2 weeks", "month": "1 months"}
_PERIODS |= {"quarter": "3 months", "year": "12 months"}


@dataclass(frozen=True, eq=False)
class Write:
    """One write of the app's. `old` and `new` are the item before and after, or None."""

    at: float
    owner: str  # the tenant's or property's id
    key: str  # "tenant", "property", or the sort key of a payment, Lease or Charge
    old: dict | None
    new: dict | None
    erases: bool = False  # the tenant and all their items

    @property
    def second(self):
        return int(self.at)

    @property
    def edit(self):
        """The status that it sets, if it changes one and is no old copy put back."""
        if not (self.old and self.new) or self.old.get("status") == self.new.get("status"):
            return None
        is_stale = self.new.get("afterwriteStatus") not in (None, self.old.get("afterwriteStatus"))
        return None if is_stale or self.key not in ("tenant", "property") else self.new["status"]


@dataclass(frozen=True)
class Payment:
    home: str
    amount: Decimal
    paid_on: date
    until: date | None
    counts: bool
    deposit: bool
    imported: bool
    # These come from the writes that led to this version.
    new_at: int = 0
    new_on: date = date.min
    is_history: bool = False
    is_adopted: bool = False
    is_post_dated: bool = False

    def has_come(self, today):
        return not self.is_post_dated or self.paid_on <= today

    @property
    def renews(self):
        """Whether it reaches past the day on which it was made."""
        return bool(self.until) and self.until > max(self.paid_on, self.new_on)


@dataclass(frozen=True)
class Lease:
    home: str
    rent: Decimal
    starts: date
    ends: date
    first_due: date
    weeks: int  # the period is in weeks or in months, and the other is 0
    months: int
    moved_out: bool
    opening: tuple[date, Decimal] | None
    new_at: int = 0


@dataclass(frozen=True)
class MoveOut:
    home: str
    last_day: date
    new_at: int = 0


@dataclass(frozen=True)
class Charge:
    home: str
    amount: Decimal
    due: date


def read(key, item):
    """Return what an item says, or None if it cannot be read."""
    try:
        return _READERS[key.partition("#")[0]](item, item["propertyId"])
    except (KeyError, ValueError):
        return None


def _payment(item, home):
    counts = {"paid": True, "bounced": False}[item.get("status", "paid")]
    flags = item.get("deposit", False), item.get("imported", False)
    dates = day_in(item["paidOn"]), day_in(item.get("expiresOn"))
    return Payment(home, Decimal(item["amount"]), *dates, counts, *flags)


def _lease(item, home):
    ends = day_in(item.get("endsOn")) or FOREVER
    if "rent" not in item:
        return MoveOut(home, ends)
    every, starts = item.get("every", "month"), day_in(item["startsOn"])
    count, unit = _PERIODS.get(every, every).split()
    period = (int(count), 0) if unit == "weeks" else (0, int(count))
    opened = day_in(item.get("openingOn"))
    opening = opened and (opened, Decimal(item["openingBalance"]))
    dates = starts, ends, day_in(item.get("firstDueOn")) or starts
    return Lease(home, Decimal(item["rent"]), *dates, *period, item.get("movedOut", False), opening)


def _charge(item, home):
    return Charge(home, Decimal(item["amount"]), day_in(item["dueOn"]))


_READERS = {"payment": _payment, "lease": _lease, "charge": _charge}


def day_in(value):
    """Read a date that is in ISO 8601 or in epoch seconds."""
    if value is None or isinstance(value, str):
        return value and date.fromisoformat(value)
    return date(1970, 1, 1) + days(int(value) // 86400)


def days(count):
    return timedelta(days=count)


def add_months(day, months, day_of_month=None):
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    last = calendar.monthrange(year, month + 1)[1]
    return date(year, month + 1, min(day_of_month or day.day, last))
