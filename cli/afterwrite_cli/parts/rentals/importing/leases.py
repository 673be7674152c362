"""Work out what a sheet of leases adds and corrects. A new one is paid up, but for its balance."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from afterwrite.core.items import Item, digest, place_of
from afterwrite.rentals import items
from afterwrite.rentals.amounts import show_amount
from afterwrite.rentals.items import Lease
from afterwrite.rentals.settings import Policy
from afterwrite_cli.parts.rentals.amendments import differences
from afterwrite_cli.parts.rentals.figures import has_billed, opened
from afterwrite_cli.parts.rentals.importing import doubts
from afterwrite_cli.parts.rentals.importing.changes import Changes
from afterwrite_cli.parts.rentals.importing.identities import Identities
from afterwrite_cli.parts.rentals.importing.known import Known, Stored, TenancyIds
from afterwrite_cli.parts.rentals.importing.rows import LeaseRow, Row
from afterwrite_cli.parts.rentals.office import terms_in_words


class LeaseImport:
    def __init__(
        self, known: Known, changes: Changes, policy: Policy, as_of: date | None = None
    ) -> None:
        """The balances are those at the end of `as_of`, or else those of this moment."""
        self._known, self._changes = known, changes
        self._policy, self._today, self._as_of = policy, policy.today(), as_of
        self._new: list[LeaseRow] = []
        self._sitting = {  # by property, a tenant whose lease there has not ended
            property_id: tenant_id
            for (tenant_id, property_id), leases in known.leases.items()
            if leases and not self._has_ended(leases[-1].read.ends_on)
        }

    def work_out(self, rows: Sequence[Row]) -> None:
        identities, changes = Identities(rows, self._known, self._changes), self._changes
        listed: dict[TenancyIds, list[LeaseRow]] = defaultdict(list)
        # Rows with a phone first, so that one without can be matched to them by name.
        for row in sorted(rows, key=lambda row: isinstance(row, LeaseRow) and row.phone is None):
            try:
                if isinstance(row, LeaseRow):
                    lease = self._with_its_real_end(row)
                    listed[identities.tenancy(row)].append(lease)
                elif tenant_id := self._sitting.get(home := identities.property(row)):
                    what = f"{row.address} is vacant, but {self._known.name_of(tenant_id)} has a "
                    what += f"lease there. End it: afterwrite rentals move-out {tenant_id} {home}"
                    changes.note(row.number, what)
            except ValueError as error:
                changes.problem(row.number, error)
        for tenancy, its in listed.items():
            if (
                len({row.starts_on for row in its}) < len(its)
                or sum(bool(r.balance) for r in its) > 1
            ):
                changes.problem(
                    its[1].number,
                    f"tenant: row {its[0].number} has the same tenant and property. Successive "
                    "leases need different starts, and only one may have a balance",
                )
            else:
                work_out = self._update if self._known.leases[tenancy] else self._open
                work_out(tenancy, sorted(its, key=lambda row: row.starts_on))
        leases = [row for its in listed.values() for row in its]
        doubts.about_leases(self._new, leases, changes, self._today)
        if len(self._new) < len(leases):
            changes.notes.append(
                "A balance is read only with a tenant's first lease at a property. "
                "To adjust one, use: afterwrite rentals add-charge"
            )

    def _with_its_real_end(self, row: LeaseRow) -> LeaseRow:
        end = row.moves_out or row.ends_on
        if row.status == "vacant" and row.starts_on <= self._today and not self._has_ended(end):
            raise ValueError("status: is vacant, but the row has a tenant whose lease is running")
        if row.status == "past" and (end is None or end > self._today):
            raise ValueError("status: says that they have left; give their last day as the end")
        if row.status == "current" and not row.moves_out and self._has_ended(end):
            why = f"the term ended on {end} and {row.tenant} is still there"
            self._changes.note(row.number, f"{why}, so the lease runs on with no end")
            end = None
        return replace(row, ends_on=end)

    def _open(self, tenancy: TenancyIds, rows: list[LeaseRow]) -> None:
        leases, known = [_lease(row, tenancy) for row in rows], self._known
        owed = next((row.balance for row in rows if row.balance), rows[0].balance)
        if owed or rows[0].starts_on <= (self._as_of or self._today):
            leases[0] = opened(leases, owed, self._as_of, known.items[tenancy[0]], self._policy)
        for row, lease in zip(rows, leases, strict=True):
            self._add(row, lease)
        tenant_id, property_id = tenancy
        if self._has_ended(rows[-1].ends_on):
            self._changes.history.append(known.who_and_where(tenancy))
        elif rows[0].starts_on <= self._today:
            other = self._sitting.setdefault(property_id, tenant_id)
            if other != tenant_id and not items.is_set(known.properties[property_id], "shared"):
                what = f"{known.name_of(other)} has a lease at {rows[0].address} too"
                self._changes.doubt(rows[0].number, f"{what}, and each will owe their own rent")

    def _update(self, tenancy: TenancyIds, rows: list[LeaseRow]) -> None:
        stored = self._known.leases[tenancy]
        by_start, last = {each.read.starts_on: each for each in stored}, stored[-1]
        last_is_listed = any(row.starts_on == last.read.starts_on for row in rows)
        for row in rows:
            is_new = row.number in self._changes.declared_new
            if same := by_start.get(row.starts_on):
                # The office may have raised the rent since, under the start that the sheet keeps.
                raised = row is rows[-1] and not last_is_listed
                if not (raised and row.rent in (same.read.rent, last.read.rent)):
                    self._correct(row, same)
            elif place_of(_item(_lease(row, tenancy))) in self._known.places:
                self._changes.note(row.number, "this lease was corrected since, and stays so")
            elif is_new or last_is_listed or row is not rows[0] or _renews(row, last.read):
                self._add(row, _lease(row, tenancy))
            else:
                self._correct(row, last)

    def _add(self, row: LeaseRow, lease: Lease) -> None:
        what = f"lease of {self._known.who_and_where((lease.tenant_id, lease.property_id))}: "
        what += terms_in_words(lease)
        what += f", balance {show_amount(row.balance)}" if lease.opening_on else ""
        self._changes.add(row.number, what, _item(lease))
        self._new.append(row)

    def _correct(self, row: LeaseRow, stored: Stored[Lease]) -> None:
        old, ids = stored.read, (stored.read.tenant_id, stored.read.property_id)
        said = {"rent", "startsOn", "every"}
        if row.ends_on or (row.status == "current" and self._has_ended(old.ends_on)):
            said |= {"endsOn", "movedOut"} if row.ends_on != old.ends_on else set()
        changed = {n: both for n, both in differences(old, _lease(row, ids)).items() if n in said}
        if not changed:
            return
        if row.number in self._changes.declared_new:
            self._changes.problem(row.number, "starts on: a new lease needs a start of its own")
        if "rent" in changed and has_billed(old, self._policy):
            self._changes.doubt(
                row.number,
                "correcting the rent also changes what has already fallen due. For a rise, leave "
                f"it and use: afterwrite rentals add-lease {ids[0]} {ids[1]} {row.rent}",
            )
        what = f"lease of {self._known.who_and_where(ids)}"
        self._changes.correct(row.number, what, stored.item, changed)

    def _has_ended(self, ends_on: date | None) -> bool:
        return ends_on is not None and ends_on < (self._as_of or self._today)


def _renews(row: LeaseRow, last: Lease) -> bool:
    """Say whether it starts too late to be that lease with its start put right."""
    if last.ends_on and row.starts_on >= last.ends_on:
        return True
    return bool(
        last.starts_on and last.opening_on and last.starts_on <= last.opening_on < row.starts_on
    )


def _lease(row: LeaseRow, tenancy: TenancyIds) -> Lease:
    terms = {name: getattr(row, name) for name in ("rent", "every", "starts_on", "ends_on")}
    terms["first_due_on"] = None if row.first_due_on == row.starts_on else row.first_due_on
    terms["moved_out"] = bool(row.moves_out or row.status == "past")
    return Lease.model_validate({"tenant_id": tenancy[0], "property_id": tenancy[1]} | terms)


def _item(lease: Lease) -> Item:
    lease_id = digest(lease.property_id, str(lease.starts_on))
    return items.new_lease(lease_id, lease) | {"imported": True}
