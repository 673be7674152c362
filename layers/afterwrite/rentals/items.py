"""The items of the Tenants table, as tenant-service lays them out."""

import re
from contextlib import suppress
from datetime import date, tzinfo
from decimal import Decimal
from typing import Annotated, Literal, Self, get_args

from dateutil.relativedelta import relativedelta
from pydantic import BeforeValidator, ValidationInfo, model_validator

from afterwrite.core.items import Item, Model
from afterwrite.core.moments import epoch_seconds, read_date
from afterwrite.rentals.amounts import read_amount
from afterwrite.rentals.payment_statuses import plain

Kind = Literal["Payment", "Lease", "Charge", "Tenant", "Property"]

TENANT = "tenant#id="
PROPERTY = "property#id="
ALL_TENANTS = "type#Tenant"
ALL_PROPERTIES = "type#Property"
KINDS: tuple[Kind, ...] = get_args(Kind)
SORT_KEYS: dict[Kind, str] = {
    "Payment": "payment#id=",
    "Lease": "lease#id=",
    "Charge": "charge#id=",
    "Tenant": "profile#id=",
    "Property": PROPERTY,
}
RECENT_DAYS = 31

_PERIODS = {
    "week": relativedelta(weeks=1),
    "fortnight": relativedelta(weeks=2),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
}
_LONGEST_PERIOD = {"week": 520, "month": 120}
_YES, _NO = ("true", "yes", "y", "1"), ("false", "no", "n", "0")
_LONGEST_ID_BYTES = 1000


def tenant_key(tenant_id: str) -> Item:
    return {"PK": TENANT + tenant_id, "SK": f"profile#id={tenant_id}"}


def property_key(property_id: str) -> Item:
    return {"PK": PROPERTY + property_id, "SK": PROPERTY + property_id}


def id_in(item: Item, prefix: str) -> str:
    """The key is the authority on an id: it is what every other item is found by."""
    if not str(item["PK"]).startswith(prefix) or item["PK"] == prefix:
        raise ValueError(f"PK must be {prefix}<id>")
    return read_id(item["PK"].removeprefix(prefix))


def read_id(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | Decimal) or not str(value).strip():
        raise ValueError("is empty or not text")
    if len(str(value).encode()) > _LONGEST_ID_BYTES:
        raise ValueError(f"is over {_LONGEST_ID_BYTES} bytes")
    return str(value)


def has_status(item: Item, status: str) -> bool:
    """`Not Available`, `inactive` and the like count. A missing status is the idle one."""
    stored = "".join(filter(str.isalpha, str(item.get("status") or ""))).lower()
    if not stored:
        return status in ("Available", "NotActive")
    return {"inactive": "notactive"}.get(stored, stored) == status.lower()


def is_set(item: Item, flag: str) -> bool:
    return str(item.get(flag)).strip().lower() in _YES


def is_indexed(item: Item) -> bool:
    """Whether the reminder job, which lists them by index, can find this tenant or property."""
    if str(item["PK"]).startswith(TENANT):
        return item.get("GSI2PK") == ALL_TENANTS
    return item.get("GSI1PK") == ALL_PROPERTIES


def notify_on_of(profile: Item, zone: tzinfo) -> date | None:
    """None if it is missing or unreadable."""
    with suppress(ValueError):
        return read_date(profile.get("notifyOn"), zone)
    return None


def kind_of(item: Item) -> Kind | None:
    """What an item is. Its key says, so a missing or miscased `Type` loses nothing."""
    typed, sort_key = plain(item.get("Type") or ""), str(item["SK"])
    if typed == "payment":
        return "Payment"  # under any key
    for kind in KINDS:
        if sort_key.startswith(SORT_KEYS[kind]) and typed in ("", kind.lower()):
            return kind
    return None


def _day(value: object, info: ValidationInfo) -> object:
    # With no zone it is our own copy, already a plain date.
    return read_date(value, info.context) if info.context else value


def _amount(value: object, info: ValidationInfo, signed: bool = False) -> object:
    # JSON is our own copy, in which 1.234 is no longer ambiguous.
    return value if info.mode == "json" else read_amount(value, signed=signed)


def read_period(value: object) -> str:
    """The one spelling of a period: a name such as `month`, or else `N weeks` or `N months`."""
    word = "".join(str(value).split()).casefold().removesuffix("ly")
    word = {"annual": "year"}.get(word, word)
    if word in _PERIODS:
        return word
    counted = re.fullmatch(r"([1-9]\d{0,2})-?(week|month)s?", word, re.ASCII)
    if not counted or int(counted[1]) > _LONGEST_PERIOD[counted[2]]:
        raise ValueError("must be week, fortnight, month, quarter, year, N weeks or N months")
    spelled = f"{counted[1]} {counted[2]}s"
    return next((name for name, its in _PERIODS.items() if its == period_length(spelled)), spelled)


def period_length(every: str) -> relativedelta:
    """The length of a period that `read_period` gave."""
    if every in _PERIODS:
        return _PERIODS[every]
    number, unit = every.split()
    return _PERIODS[unit.removesuffix("s")] * int(number)


def _flag(value: object) -> bool | None:
    word = str(value).strip().lower()
    if word not in (*_YES, *_NO, "none"):
        raise ValueError("must be true or false")
    return word in _YES or None  # so that an item gets no attribute for a flag that is off


Day = Annotated[date, BeforeValidator(_day)]
Flag = Annotated[bool | None, BeforeValidator(_flag)]
Amount = Annotated[Decimal, BeforeValidator(_amount)]
SignedAmount = Annotated[Decimal, BeforeValidator(lambda value, info: _amount(value, info, True))]


class _OfATenancy(Model):
    tenant_id: str
    property_id: Annotated[str, BeforeValidator(read_id)]

    @classmethod
    def read(cls, item: Item, zone: tzinfo) -> Self:
        """Read an item of the app's. Raises ValueError with every cause."""
        tenant_id = id_in(item, TENANT)
        if str(item.get("tenantId") or tenant_id) != tenant_id:
            raise ValueError("tenantId is not the tenant in PK")
        left_out = {
            field.alias
            for field in cls.model_fields.values()
            if not field.is_required() and _is_blank(item.get(field.alias or ""))
        }
        given = {name: value for name, value in item.items() if name not in left_out}
        return cls.model_validate(given | {"tenantId": tenant_id}, context=zone)


class Payment(_OfATenancy):
    amount: Amount
    paid_on: Day
    expires_on: Day | None = None  # needed only where there is no Lease
    status: Annotated[str, BeforeValidator(str)] | None = None
    reversed_on: Day | None = None
    deposit: Flag = None


class Lease(_OfATenancy):
    """What rent is due, and when. With no `rent` it only marks a move-out."""

    rent: Amount | None = None
    starts_on: Day | None = None
    every: Annotated[str, BeforeValidator(read_period)] = "month"
    first_due_on: Day | None = None
    ends_on: Day | None = None  # its last day
    moved_out: Flag = None  # so that no later payment rolls it on
    opening_on: Day | None = None
    opening_balance: SignedAmount | None = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if self.rent is None and self.ends_on is None:
            raise ValueError("rent is missing; only a Lease that marks a move-out has none")
        if self.rent is not None and self.starts_on is None:
            raise ValueError("startsOn is missing")
        if self.first_due_on and self.starts_on and self.first_due_on < self.starts_on:
            raise ValueError("firstDueOn is before startsOn")
        if self.opening_balance and self.opening_on is None:
            raise ValueError("openingOn is missing; it is the day of the openingBalance")
        return self


class Charge(_OfATenancy):
    """A fee or a bill. A negative amount is a credit."""

    amount: SignedAmount
    due_on: Day
    note: Annotated[str, BeforeValidator(str)] | None = None


def is_stale(payment: Payment, seen_on: date) -> bool:
    """Whether its dates were long past on that day, which can make it history."""
    reaches = payment.paid_on if payment.deposit else payment.expires_on
    return reaches is not None and (seen_on - max(payment.paid_on, reaches)).days > RECENT_DAYS


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def new_tenant(tenant_id: str, name: str, phone: str | None) -> Item:
    indexed = {"GSI1PK": TENANT + tenant_id, "GSI2PK": ALL_TENANTS}
    details = {"id": tenant_id, "name": name, "status": "NotActive"}
    return (
        tenant_key(tenant_id)
        | indexed
        | {"Type": "Tenant"}
        | details
        | ({"phone": phone} if phone else {})
    )


def new_property(property_id: str, **details: object) -> Item:
    fixed = {"GSI1PK": ALL_PROPERTIES, "Type": "Property", "id": property_id, "status": "Available"}
    given = {name: value for name, value in details.items() if value is not None}
    return property_key(property_id) | fixed | given


def new_payment(payment_id: str, payment: Payment) -> Item:
    return _new("Payment", payment_id, payment) | {"GSI1PK": TENANT + payment.tenant_id}


def new_lease(lease_id: str, lease: Lease) -> Item:
    item = _new("Lease", lease_id, lease)
    if lease.rent is None:
        del item["every"]
    return item


def new_charge(charge_id: str, charge: Charge) -> Item:
    return _new("Charge", charge_id, charge)


def _new(kind: Kind, item_id: str, source: _OfATenancy) -> Item:
    values = {
        name: epoch_seconds(value) if isinstance(value, date) else value
        for name, value in source.to_item().items()
    }
    return values | {"PK": TENANT + source.tenant_id, "SK": SORT_KEYS[kind] + item_id, "Type": kind}
