"""Look up the Tenants table by what a spreadsheet would say."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from afterwrite.core.items import Item, digest, place_of
from afterwrite.rentals import items
from afterwrite.rentals.items import PROPERTY, TENANT, Lease, Payment
from afterwrite.sms.phones import to_e164
from afterwrite_cli.parts.rentals.importing.cells import Options
from afterwrite_cli.parts.rentals.importing.rows import TenantRow
from afterwrite_cli.parts.rentals.names import address_key, folded, name_key

M = TypeVar("M", Payment, Lease)
TenancyIds = tuple[str, str]  # a tenant's id and a property's


@dataclass(frozen=True, eq=False)
class Stored(Generic[M]):
    item: Item
    read: M


# An imported item's id comes from its content, so that a second run finds it again, even after it
# was edited. These must never change.
def tenant_id_for(row: TenantRow) -> str:
    return digest(folded(row.tenant), row.phone or "")[:12]


def property_id_for(address: str) -> str:
    return digest(folded(address))[:12]


class Known:
    def __init__(self, existing: Iterable[Item], options: Options) -> None:
        self._options = options
        self.places: set[tuple[str, str]] = set()
        self.unreadable: set[tuple[str, str]] = set()
        self.tenants: dict[str, Item] = {}
        self.properties: dict[str, Item] = {}
        self.phones: dict[str, str | None] = {}  # by tenant, in E.164
        self.renters: dict[str, set[str]] = defaultdict(set)  # by property
        self.homes: dict[str, set[str]] = defaultdict(set)  # by tenant
        self.payments: dict[TenancyIds, list[Stored[Payment]]] = defaultdict(list)
        self.leases: dict[TenancyIds, list[Stored[Lease]]] = defaultdict(list)  # those with rent
        self.items: dict[str, list[Item]] = defaultdict(list)  # by tenant
        self.by_name: dict[str, set[str]] = defaultdict(set)
        self._by_address: dict[str, set[str]] = defaultdict(set)
        for item in existing:
            try:
                self.learn(item)
            except ValueError:
                self.unreadable.add(place_of(item))
        for leases in self.leases.values():
            leases.sort(key=lambda stored: str(stored.read.starts_on))

    def learn(self, item: Item) -> None:
        self.places.add(place_of(item))
        self.items[item["PK"].removeprefix(TENANT)].append(item)
        match items.kind_of(item):
            case "Tenant":
                tenant_id, phone = items.id_in(item, TENANT), None
                with suppress(ValueError):
                    phone = to_e164(item.get("phone"), self._options.phone_region)
                self.tenants[tenant_id], self.phones[tenant_id] = item, phone
                self.by_name[name_key(item.get("name"))].add(tenant_id)
            case "Property":
                self.properties[items.id_in(item, PROPERTY)] = item
                self._by_address[address_key(item.get("address"))].add(items.id_in(item, PROPERTY))
            case "Payment":
                self._file(self.payments, Payment, item)
            case "Lease":
                self._file(self.leases, Lease, item)

    def properties_like(self, address: str) -> set[str]:
        """Give the properties with this id or address. An exact spelling beats a loose one."""
        ids = {property_id_for(address), address} & self.properties.keys()
        loose = self._by_address[address_key(address)] if address else set()
        return ids or {i for i in loose if folded(self.address_of(i)) == folded(address)} or loose

    def tenants_like(self, row: TenantRow) -> set[str]:
        """Match by id, or by name and phone. The name is enough if either side has no phone."""
        ids = {tenant_id_for(row), row.tenant} & self.tenants.keys()
        named = self.by_name[name_key(row.tenant)]
        if ids or row.phone is None:
            return ids or named
        same = {i for i in named if self.phones[i] == row.phone}
        return same or {i for i in named if not self.phones[i]}

    def who_and_where(self, tenancy: TenancyIds) -> str:
        return f"{self.name_of(tenancy[0])} at {self.address_of(tenancy[1])}"

    def name_of(self, tenant_id: str) -> str:
        return str(self.tenants.get(tenant_id, {}).get("name") or tenant_id)

    def address_of(self, property_id: str) -> str:
        return str(self.properties.get(property_id, {}).get("address") or property_id)

    def _file(self, into: dict[TenancyIds, list[Stored[M]]], model: type[M], item: Item) -> None:
        read = model.read(item, self._options.zone)
        if not (isinstance(read, Lease) and read.rent is None):
            into[read.tenant_id, read.property_id].append(Stored(item, read))
        self.renters[read.property_id].add(read.tenant_id)
        self.homes[read.tenant_id].add(read.property_id)
