"""Fill in the landlord's wordings."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from pydantic.alias_generators import to_snake

from afterwrite.core.items import Item
from afterwrite.rentals.amounts import show_amount
from afterwrite.rentals.items import Payment
from afterwrite.rentals.rules.balance import balance_of, paid_through, unpaid
from afterwrite.rentals.rules.schedule import Due
from afterwrite.rentals.rules.tenancy import Tenancy
from afterwrite.rentals.settings import Wording
from afterwrite.sms.wording import fill, fold

_LONGEST_LABEL = 1000  # already too long to send; this only keeps the record small
_UNKNOWN_AMOUNT = "the full amount"


@dataclass(frozen=True)
class Writer:
    """Words for one tenant. `home` is always the property's item, if there is one."""

    wording: Wording
    profile: Item

    def receipt(self, wording: str, payment: Payment, day: date, home: Item | None) -> str:
        """A receipt that states no balance: `receipt`, `plainReceipt` or `deposit`."""
        values = self._values(payment.property_id, home, day, payment.amount)
        return fill(self._template(wording), values)

    def lease_receipt(
        self, payment: Payment, tenancy: Tenancy, home: Item | None, today: date
    ) -> str:
        """A receipt that says how the tenancy stands."""
        balance, through = balance_of(tenancy, today), paid_through(tenancy, today)
        first = next(unpaid(tenancy, today), None)
        if balance > 0:
            standing = f"You still owe {self._amount(balance)}."
        elif through is None:
            standing = "You owe nothing."
        elif first and through < tenancy.terms[0].starts_on:
            standing = f"{self._amount(first.amount)} is still to pay by {self._date(first.on)}."
        else:
            standing = f"You are paid until {self._date(through)}."
        values = self._values(payment.property_id, home, through or today, payment.amount)
        values |= {"balance": self._amount(balance), "standing": standing}
        return fill(self.wording.lease_receipt_text, values)

    def reminder(self, due: Due, home: Item | None) -> str:
        """A reminder or an overdue text."""
        values = self._values(due.property_id, home, due.due_on, due.amount)
        return fill(
            self._template(wording_of(due)), values | {"balance": self._amount(due.balance)}
        )

    def _template(self, wording: str) -> str:
        return str(getattr(self.wording, f"{to_snake(wording)}_text"))

    def _values(
        self, property_id: str | None, home: Item | None, day: date, amount: Decimal | None
    ) -> dict[str, str]:
        return {
            "name": _label(self.profile.get("name")) or "there",
            "property": _label((home or {}).get("address")) or _label(property_id) or "your home",
            "date": self._date(day),
            "amount": self._amount(amount),
        }

    def _amount(self, amount: Decimal | None) -> str:
        if amount is None:
            return _UNKNOWN_AMOUNT
        return show_amount(amount, self.wording.currency, thousands=",")

    def _date(self, day: date) -> str:
        return day.strftime(self.wording.date_format or f"{day.day} %b %Y")


def wording_of(due: Due) -> str:
    return "leaseReminder" if due.kind == "reminder" and due.amount is not None else due.kind


def _label(value: object) -> str:
    """Empty for what is not text or a number, such as a map."""
    return fold(str(value)[:_LONGEST_LABEL]) if isinstance(value, str | Decimal) else ""
