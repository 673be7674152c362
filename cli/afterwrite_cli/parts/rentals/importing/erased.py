"""Keep an old sheet from bringing back a tenant who was erased.

An erasure leaves opaque markers: one for the tenant's id, and one for each alias. An alias is a
digest of the name together with something else that a row may say of them.
"""

from collections.abc import Iterable, Sequence

from afterwrite.core.items import digest
from afterwrite.rentals.erasure import erased_among
from afterwrite.rentals.tables import Rentals
from afterwrite_cli.parts.rentals.importing.changes import Changes
from afterwrite_cli.parts.rentals.importing.known import Known, tenant_id_for
from afterwrite_cli.parts.rentals.importing.rows import Row, TenantRow
from afterwrite_cli.parts.rentals.names import address_key, name_key

_ANY_PHONE, _NO_PHONE = "any phone", "no phone"


def aliases_of(name: object, phone: str | None, addresses: Iterable[object]) -> list[str]:
    """Give the aliases to mark when this tenant is erased."""
    details = [phone or _NO_PHONE, _ANY_PHONE, *map(address_key, addresses)]
    return [digest(name_key(name), detail) for detail in details]


def without_erased(
    rows: Sequence[Row], rentals: Rentals, known: Known, changes: Changes
) -> list[Row]:
    """Name and drop the rows that fit an erased tenant, and no tenant who is there now."""
    strangers = {
        row: [tenant_id_for(row), row.tenant, *(digest(name_key(row.tenant), it) for it in details)]
        for row in rows
        if isinstance(row, TenantRow) and row.number not in changes.declared_new
        if not known.tenants_like(row)
        for details in [(row.phone or _ANY_PHONE, _NO_PHONE, address_key(row.address))]
    }
    marked = erased_among(rentals, {alias for its in strangers.values() for alias in its})
    # An earlier release marked only the id, which a row gives if it spells the name the same way.
    named = {(name_key(row.tenant), row.phone) for row, its in strangers.items() if marked & {*its}}
    named |= {(name, None) for name, _ in named}
    erased = {row.number for row in strangers if (name_key(row.tenant), row.phone) in named}
    for number in sorted(erased):
        changes.note(
            number, "left out, as this tenant was erased. To add them again, give --as-new"
        )
    return [row for row in rows if row.number not in erased]
