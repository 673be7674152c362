"""Work out what a sheet of payments adds and corrects. A row stands for one stored payment."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import chain, count

from afterwrite.core.items import Item, digest, place_of
from afterwrite.rentals import items
from afterwrite.rentals.amounts import show_amount
from afterwrite.rentals.items import Payment
from afterwrite.rentals.payment_statuses import counts
from afterwrite.rentals.settings import Policy
from afterwrite_cli.parts.rentals.amendments import Amendment, differences
from afterwrite_cli.parts.rentals.importing import doubts
from afterwrite_cli.parts.rentals.importing.changes import Changes
from afterwrite_cli.parts.rentals.importing.identities import Identities
from afterwrite_cli.parts.rentals.importing.known import Known, Stored, TenancyIds, property_id_for
from afterwrite_cli.parts.rentals.importing.rows import PaymentRow

_SLIP_DAYS = 6  # a payment that is a week apart may be the next week's

Key = Callable[[Payment, date], Hashable]  # from a payment, and the day to take it as paid on


def _exactly(paid: Payment, on: date) -> Hashable:
    return _tenancy(paid), paid.amount, on, paid.expires_on


def _near_keys(*, lists_old_payments: bool) -> list[Key]:
    """Give keys that stay the same when one slip in a payment is put right."""

    def in_any_order(day: date | None) -> Hashable:
        return day and (day.year, *sorted((day.month, day.day)))

    def other_day(paid: Payment, on: date) -> Hashable:
        # That is often just another instalment, unless only the year differs, or the sheet lists
        # the old payments again and leaves this one out.
        day = None if lists_old_payments else (on.month, on.day)
        return _tenancy(paid), paid.amount, day if paid.expires_on else on, paid.expires_on

    return [
        lambda paid, on: (paid.tenant_id, paid.amount, on, paid.expires_on),
        lambda paid, on: (_tenancy(paid), on, paid.expires_on),
        lambda paid, on: (_tenancy(paid), paid.amount, on),
        lambda paid, on: (_tenancy(paid), paid.amount, *map(in_any_order, (on, paid.expires_on))),
        other_day,
    ]


@dataclass(frozen=True, eq=False)
class _Listed:
    """A row, as the payment that it lists."""

    row: PaymentRow
    payment: Payment
    is_paid: bool
    repeat: int  # equal rows are equal instalments: 1, 2, 3...

    def item(self, repeat: int) -> Item:
        paid = self.payment
        facts = (f"{paid.amount.normalize():f}", paid.paid_on, paid.expires_on, repeat)
        payment_id = digest(paid.property_id, *map(str, facts))
        return items.new_payment(payment_id, paid) | {"imported": True}


class PaymentImport:
    def __init__(self, known: Known, changes: Changes, policy: Policy) -> None:
        self._known, self._changes = known, changes
        self._today, self._also_paid = policy.today(), policy.paid_statuses
        self._stored = list(chain(*known.payments.values()))
        self._unmatched = {place_of(stored.item): stored for stored in self._stored}

    def work_out(self, rows: Sequence[PaymentRow]) -> None:
        """Match the surest way first: all facts, then the id, then all facts but one."""
        everything = self._listed([row for row in rows if not row.is_debit])
        paid = [listed for listed in everything if listed.is_paid]
        unpaid = [listed for listed in everything if not listed.is_paid]
        left = self._match(paid, _exactly, lambda *_: True)
        left += self._match(unpaid, _exactly, lambda *_: True, stored_is_paid=False)
        for is_paid in (True, False):
            left = self._match(left, _exactly, self._other_status, stored_is_paid=is_paid)
        left = [listed for listed in left if not self._was_edited_since(listed)]
        for key in _near_keys(lists_old_payments=len(left) < len(everything)):
            left = self._match(left, key, self._correct)
        left = self._match(left, _exactly, self._correct, days=_SLIP_DAYS)
        new = {}
        for listed in sorted(left, key=lambda listed: listed.row.number):
            row = listed.row
            if listed.is_paid:
                new[row.number] = self._add(listed)
            else:
                what = f"left out, as the payment by {row.tenant} is {row.status.lower()}"
                self._changes.note(row.number, what)
        credits = [*new.values(), *(each.read for each in self._stored if self._is_paid(each))]
        self._leave_out_debits([row for row in rows if row.is_debit], credits)
        doubts.about_payments(new, credits, self._known, self._changes, self._today)
        self._name_history(list(new.values()))

    def _listed(self, rows: Sequence[PaymentRow]) -> list[_Listed]:
        known, identities = self._known, Identities(rows, self._known, self._changes)
        found, seen = [], Counter[tuple[Payment, bool]]()
        # Rows with a phone first, so that one without can be matched to them by name.
        for row in sorted(rows, key=lambda row: row.phone is None):
            try:
                if is_paid := counts(row.status, self._also_paid):
                    ids = identities.tenancy(row)
                else:  # a payment that did not arrive adds no tenant or property
                    tenant_id = _only(known.tenants_like(row))
                    homes = known.properties_like(row.address) if row.address else None
                    ids = tenant_id, _only(known.homes[tenant_id] if homes is None else homes)
            except ValueError as error:
                self._changes.problem(row.number, error)
                continue
            facts = {"amount": row.amount, "paid_on": row.paid_on, "expires_on": row.expires_on}
            payment = Payment.model_validate({"tenant_id": ids[0], "property_id": ids[1]} | facts)
            seen[payment, is_paid] += is_paid
            found.append(_Listed(row, payment, is_paid, seen[payment, is_paid]))
        return found

    def _match(
        self,
        rows: list[_Listed],
        key: Key,
        takes: Callable[[_Listed, Stored[Payment]], bool],
        *,
        stored_is_paid: bool = True,
        days: int = 0,
    ) -> list[_Listed]:
        """Offer each row a stored payment with its key, if paid up to `days` earlier or later.

        Gives the rows that took none.
        """
        candidates: dict[Hashable, list[Stored[Payment]]] = defaultdict(list)
        for stored in self._unmatched.values() if rows else ():
            if self._is_paid(stored) == stored_is_paid:
                candidates[key(stored.read, stored.read.paid_on)].append(stored)
        left, shifts = [], [timedelta(n) for n in sorted(range(-days, days + 1), key=abs)]
        for listed in rows:
            keys = (key(listed.payment, listed.payment.paid_on + shift) for shift in shifts)
            same = next(filter(None, map(candidates.get, keys)), None)
            if same and takes(listed, same[-1]):
                del self._unmatched[place_of(same.pop().item)]
            else:
                left.append(listed)
        return left

    def _is_paid(self, stored: Stored[Payment]) -> bool:
        try:
            return counts(stored.read.status, self._also_paid)
        except ValueError:
            return False

    def _other_status(self, listed: _Listed, stored: Stored[Payment]) -> bool:
        if listed.row.number in self._changes.declared_new:
            return False
        if listed.row.status:
            return self._correct(listed, stored)
        what = f"this payment is {stored.read.status} now, and stays so"
        self._changes.note(listed.row.number, what)
        return True

    def _was_edited_since(self, listed: _Listed) -> bool:
        """An old sheet must not undo a correction, or add the uncorrected payment again."""
        place = place_of(listed.item(listed.repeat))
        if stored := self._unmatched.pop(place, None):
            edits = Amendment(stored.item, differences(listed.payment, stored.read))
            what = f"this payment was corrected since ({edits}), and stays so"
            self._changes.note(listed.row.number, what)
        return stored is not None or place in self._known.unreadable

    def _correct(self, listed: _Listed, stored: Stored[Payment]) -> bool:
        row, old = listed.row, stored.read
        said = {"propertyId", "amount", "paidOn", *(["expiresOn"] if row.expires_on else [])}
        if not listed.is_paid and old.property_id == property_id_for(row.building):
            said.remove("propertyId")  # it was imported with no regard to units
        changed = {n: both for n, both in differences(old, listed.payment).items() if n in said}
        if listed.is_paid != self._is_paid(stored):
            if changed:
                return False  # a failed attempt, beside a payment that arrived
            changed["status"] = (old.status, row.status.lower())
        if changed and row.number in self._changes.declared_new:
            return False
        if changed:
            what = f"payment of {self._known.who_and_where(_tenancy(old))} on {old.paid_on}"
            what += f", now at {row.address}" if "propertyId" in changed else ""
            self._changes.correct(row.number, what, stored.item, changed)
        return True

    def _add(self, listed: _Listed) -> Payment:
        payment, number, known = listed.payment, listed.row.number, self._known
        leases, who = known.leases[_tenancy(payment)], known.who_and_where(_tenancy(payment))
        if payment.expires_on is None and not leases:
            cause = f"{who} has no lease that says what this pays for"
            if not known.homes[payment.tenant_id]:
                cause = f"no tenant {listed.row.tenant!r} has a lease or a payment"
            cure = "Check the names, import the leases first, or give the column 'expires on'"
            self._changes.problem(number, f"tenant: {cause}. {cure}")
        opened_on = max((each.read.opening_on or date.min for each in leases), default=date.min)
        if payment.paid_on <= opened_on:
            why = f"that of {listed.row.tenant} was given as of {opened_on}"
            self._changes.note(number, f"this payment changes no balance, because {why}")
        candidates = map(listed.item, count(listed.repeat))
        item = next(item for item in candidates if place_of(item) not in known.places)
        known.places.add(place_of(item))
        what = f"payment of {show_amount(payment.amount)} by {who} on {payment.paid_on}"
        until = f", until {payment.expires_on}" if payment.expires_on else ""
        self._changes.add(number, what + until, item)
        return payment

    def _leave_out_debits(self, debits: Sequence[PaymentRow], credits: Sequence[Payment]) -> None:
        """Name each debit. Stop at one that equals an earlier credit, unless another tenant's."""
        by_amount = defaultdict(list)
        for paid in credits if debits else ():
            by_amount[paid.amount].append(paid)
        for row in debits:
            tenants, what = self._known.tenants_like(row), f"a debit of {show_amount(row.amount)}"
            earlier = (paid for paid in by_amount[row.amount] if paid.paid_on <= row.paid_on)
            if same := next((p for p in earlier if not tenants or p.tenant_id in tenants), None):
                payer = self._known.name_of(same.tenant_id)
                self._changes.problem(
                    row.number,
                    f"amount: {what} may be the bounce of what {payer} paid on {same.paid_on}. "
                    f"Give --leave-out {row.number} and, if it bounced, then use rentals reverse",
                )
            self._changes.note(row.number, f"left out, as it is {what} ({row.tenant or 'no name'})")

    def _name_history(self, new: Sequence[Payment]) -> None:
        known = self._known
        recent = {_tenancy(paid) for paid in new if not items.is_stale(paid, self._today)}
        for tenancy in dict.fromkeys(map(_tenancy, new)):
            tenant, home = known.tenants[tenancy[0]], known.properties.get(tenancy[1], {})
            is_let = items.has_status(tenant, "Active") and items.has_status(home, "NotAvailable")
            if not (
                is_let or tenancy in recent or known.payments[tenancy] or known.leases[tenancy]
            ):
                self._changes.history.append(known.who_and_where(tenancy))


def _only(ids: set[str]) -> str:
    """Give the one id, or else an id that no stored payment has."""
    return min(ids) if len(ids) == 1 else "-"


def _tenancy(payment: Payment) -> TenancyIds:
    return payment.tenant_id, payment.property_id
