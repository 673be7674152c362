"""Say which tenant and property a row means: a known one, a known one respelled, or a new one."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from difflib import SequenceMatcher

import regex

from afterwrite.core.items import Item
from afterwrite.rentals import items
from afterwrite_cli.parts.rentals.importing.changes import Changes
from afterwrite_cli.parts.rentals.importing.known import (
    Known,
    TenancyIds,
    property_id_for,
    tenant_id_for,
)
from afterwrite_cli.parts.rentals.importing.rows import LeaseRow, PaymentRow, Row, TenantRow
from afterwrite_cli.parts.rentals.names import name_key

_ALIKE = 0.8  # the share of letters that two spellings of one name have in common
_MOST_NAMES_COMPARED = 20
_SURNAME_FIRST = regex.compile(r"([\p{L}'’-]+), (\p{L}[\p{L}'’-]*(?: \p{L}[\p{L}'’-]*\.?)?)")
_NO_GIVEN_NAME = regex.compile(
    r"(?i)\b(inc|ll[cp]|lp|ltd|limited|plc|co|corp|gmbh|[js]r|i+|esq|md|phd)\b"
)


class Identities:
    """Only a tenant or property that no row names can be what a row respells."""

    def __init__(self, rows: Sequence[Row], known: Known, changes: Changes) -> None:
        self._known, self._changes = known, changes
        self._named = {
            each for row in rows if isinstance(row, TenantRow) for each in known.tenants_like(row)
        }
        self._by_phone = {phone: i for i, phone in known.phones.items() if i not in self._named}
        self._old_addresses = self._respelled_addresses(rows)
        self._found: dict[str, str] = {}  # by the id that a row's name and phone would give
        self._with_phone: set[str] = set()  # tenants whose phone an earlier row gave

    def property(self, row: Row) -> str:
        """Give the property's id. Raises ValueError if several fit."""
        own_id, matches = property_id_for(row.address), self._known.properties_like(row.address)
        if len(matches) > 1:
            raise ValueError("property: several properties have this address; give the id")
        if matches:
            return min(matches)
        if old_id := self._old_addresses.pop(own_id, None):
            self._correct(row, "property", self._known.properties[old_id], {"address": row.address})
            return old_id
        self._add(row, f"property {row.address}", items.new_property(own_id, address=row.address))
        return own_id

    def tenancy(self, row: TenantRow) -> TenancyIds:
        """Give the tenant's id and the property's. Raises ValueError with the cause."""
        if len(matches := self._known.tenants_like(row)) > 1:
            raise ValueError("tenant: several tenants have this name; give the phone, or the id")
        found = min(matches, default=None)
        property_id = self.property(row) if row.address else self._only_home(row, found)
        if (own_id := tenant_id_for(row)) not in self._found:
            self._found[own_id] = self._tenant(row, found, property_id)
        tenant_id = self._found[own_id]
        self._known.renters[property_id].add(tenant_id)
        if row.opted_out and not items.is_set(
            tenant := self._known.tenants[tenant_id], "smsOptOut"
        ):
            if any(addition.item is tenant for addition in reversed(self._changes.additions)):
                tenant["smsOptOut"] = True
                self._changes.note(row.number, f"{row.tenant} has opted out of texts")
            else:
                self._correct(row, f"tenant {row.tenant}", tenant, {"smsOptOut": True})
        return tenant_id, property_id

    def _only_home(self, row: TenantRow, tenant_id: str | None) -> str:
        """Give the one property that a payment can be for, leaving out leases long ended."""
        if tenant_id is None:
            raise ValueError(f"tenant: there is no tenant {row.tenant!r}")
        homes, day = self._known.homes[tenant_id], _day_of(row)
        ended = {
            home
            for home in homes
            for last in self._known.leases[tenant_id, home][-1:]
            if (day - (last.read.ends_on or date.max)).days > items.RECENT_DAYS
        }
        if len(likely := homes - ended or homes) != 1:
            raise ValueError(f"property: is missing, and {row.tenant} has {len(likely) or 'none'}")
        return min(likely)

    def _tenant(self, row: TenantRow, tenant_id: str | None, property_id: str) -> str:
        known, may_correct = self._known, row.number not in self._changes.declared_new
        if tenant_id is None and may_correct:
            # At one property, a new number is likelier than a namesake.
            namesakes = known.by_name[name_key(row.tenant)] & known.renters[property_id]
            tenant_id = min(namesakes, default=None) or self._respelled(row, property_id)
        if tenant_id is None:
            tenant_id, name = tenant_id_for(row), _as_spoken(row.tenant)
            what = f"tenant {name}, {row.phone or 'with no phone'}"
            self._add(row, what, items.new_tenant(tenant_id, name, row.phone))
        elif tenant_id != tenant_id_for(row):  # or else the table was edited since, and it wins
            old, values = known.tenants[tenant_id], Item()
            if row.phone not in (None, known.phones[tenant_id]):
                if tenant_id in self._with_phone:
                    raise ValueError(
                        "phone: a tenant of this name and property has another number; "
                        "use that one, or tell the names apart"
                    )
                values["phone"] = row.phone
            if name_key(row.tenant) != name_key(old.get("name")) and row.tenant != tenant_id:
                values["name"] = _as_spoken(row.tenant)
            if values and may_correct:
                self._correct(row, f"tenant {known.name_of(tenant_id)}", old, values)
        self._named.add(tenant_id)
        self._with_phone |= {tenant_id} if row.phone else set()
        return tenant_id

    def _respelled(self, row: TenantRow, property_id: str) -> str | None:
        """Find a tenant who shares two of: the phone, the property and most of the name."""
        renters, phones = self._known.renters[property_id], self._known.phones

        def is_alike(tenant_id: str) -> bool:
            names = (name_key(row.tenant), name_key(self._known.name_of(tenant_id)))
            return SequenceMatcher(None, *names).ratio() >= _ALIKE

        found = row.phone and self._by_phone.get(row.phone)
        candidates = [found] if found and (found in renters or is_alike(found)) else []
        if len(renters) <= _MOST_NAMES_COMPARED:
            no_other_phone = (i for i in renters if i in phones and not (row.phone and phones[i]))
            candidates += filter(is_alike, sorted(no_other_phone))
        return next((i for i in candidates if i not in self._named), None)

    def _respelled_addresses(self, rows: Sequence[Row]) -> dict[str, str]:
        """Give the imported property that each new address replaces, by the new address's id.

        It does so when each payment and lease of the old one is now listed there, and only there.
        """
        known, replaced = self._known, {}
        named = {each for row in rows for each in known.properties_like(row.address)}
        unnamed = {i for i in known.properties if i == property_id_for(known.address_of(i))} - named
        listed_at: dict[tuple[str, date | None], set[str]] = defaultdict(set)
        for row in rows:
            if known.properties_like(row.address) or row.number in self._changes.declared_new:
                continue
            if isinstance(row, TenantRow):
                for tenant_id in known.tenants_like(row):
                    listed_at[tenant_id, _day_of(row)].add(property_id_for(row.address))
            elif (old_id := property_id_for(row.unit)) in unnamed and not known.renters[old_id]:
                replaced[property_id_for(row.address)] = old_id  # it came in with no building
        for old_id in sorted(unnamed):
            tenancies = [(tenant_id, old_id) for tenant_id in known.renters[old_id]]
            now = [listed_at[t[0], s.read.paid_on] for t in tenancies for s in known.payments[t]]
            now += [listed_at[t[0], s.read.starts_on] for t in tenancies for s in known.leases[t]]
            if all(now) and len(new_ids := set[str]().union(*now)) == 1:
                replaced[new_ids.pop()] = old_id
        return replaced

    def _add(self, row: Row, what: str, item: Item) -> None:
        self._changes.add(row.number, what, item)
        self._known.learn(item)

    def _correct(self, row: Row, what: str, old: Item, values: Item) -> None:
        self._changes.correct(row.number, what, old, {n: (old.get(n), values[n]) for n in values})
        self._known.learn(old | values)


def _day_of(row: TenantRow) -> date:
    assert isinstance(row, PaymentRow | LeaseRow)
    return row.paid_on if isinstance(row, PaymentRow) else row.starts_on


def _as_spoken(name: str) -> str:
    """Turn `Obi, Ada` into Ada Obi, because texts greet a tenant by name. Other shapes stay."""
    found = _SURNAME_FIRST.fullmatch(name)
    return f"{found[2]} {found[1]}" if found and not _NO_GIVEN_NAME.search(found[2]) else name
