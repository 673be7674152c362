"""The items of the Tenants table, as tenant-service lays them out."""

from datetime import date, tzinfo
from decimal import Decimal

from pydantic import ValidationInfo, field_validator

from afterwrite.core.items import Item, Model
from afterwrite.core.moments import epoch_seconds, read_date
from afterwrite.rentals.amounts import read_amount

TENANT = "tenant#id="
PROPERTY = "property#id="
ALL_TENANTS = "type#Tenant"
ALL_PROPERTIES = "type#Property"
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
    return str(item.get(flag)).strip().lower() in ("true", "yes", "y", "1")


class Payment(Model):
    tenant_id: str
    property_id: str
    amount: Decimal
    paid_on: date
    expires_on: date

    @classmethod
    def read(cls, item: Item, zone: tzinfo) -> "Payment":
        """From the owner's item. Raises ValueError with every cause."""
        tenant_id = id_in(item, TENANT)
        if str(item.get("tenantId") or tenant_id) != tenant_id:
            raise ValueError("tenantId is not the tenant in PK")
        return cls.model_validate(item | {"tenantId": tenant_id}, context=zone)

    @field_validator("property_id", mode="before")
    @classmethod
    def _id(cls, value: object) -> str:
        return read_id(value)

    @field_validator("amount", mode="before")
    @classmethod
    def _amount(cls, value: object) -> Decimal:
        return read_amount(value)

    @field_validator("paid_on", "expires_on", mode="before")
    @classmethod
    def _date(cls, value: object, info: ValidationInfo) -> object:
        # With no zone it is our own copy, already a plain date.
        return read_date(value, info.context) if info.context else value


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
    return payment.model_dump(by_alias=True) | {
        "PK": TENANT + payment.tenant_id,
        "SK": f"payment#id={payment_id}",
        "GSI1PK": TENANT + payment.tenant_id,
        "Type": "Payment",
        "paidOn": epoch_seconds(payment.paid_on),
        "expiresOn": epoch_seconds(payment.expires_on),
    }
