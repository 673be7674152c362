"""Reminders and overdue texts. Each id comes from the cause, so a repeat is the same text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from afterwrite.core.engine.run import Run
from afterwrite.core.items import Item, digest
from afterwrite.rentals.rules.schedule import Due, dues_of
from afterwrite.rentals.rules.tenant import Tenant, standings_of
from afterwrite.rentals.statuses.layout import property_group, tenant_group
from afterwrite.rentals.tables import Rentals
from afterwrite.rentals.texts.receipts import days_ahead
from afterwrite.rentals.texts.wording import Writer, wording_of
from afterwrite.sms.records import Text


class Reminder(NamedTuple):
    text: Text
    wording: str
    property_ids: list[str | None]


def reminders_due(rentals: Rentals, run: Run, tenant: Tenant, today: date) -> Iterator[Reminder]:
    """Yield the tenant's texts for today. Those that read alike go as one, with amounts added."""
    profile, policy = run.item(tenant_group(tenant.id)), rentals.policy
    if profile is None:
        return
    writer = Writer(rentals.wording, profile)

    def home(due: Due) -> Item | None:
        return run.item(property_group(due.property_id))

    alike: dict[tuple[str, str], list[Due]] = defaultdict(list)
    for due in dues_of(tenant, standings_of(tenant, today, policy), today, policy):
        without_amounts = due if due.amount is None else _with_amounts(due, [])
        alike[wording_of(due), writer.reminder(without_amounts, home(due))].append(due)

    numbers = Counter[tuple[str, ...]]()
    for (wording, _), group in alike.items():
        due = max(group, key=lambda due: due.text_on)
        due = due if due.amount is None else _with_amounts(due, group)
        # No property is in the id, so that correcting a payment's property repeats no text.
        days = (due.due_on, due.text_on) if due.kind == "reminder" else (due.text_on,)
        cause = (tenant.id, *map(str, days))
        numbers[cause] += 1
        text = Text(
            id=f"{due.kind}-{digest(*cause, str(numbers[cause]))}",
            kind=due.kind,
            tenant_id=tenant.id,
            text=writer.reminder(due, home(due)),
            can_wait=True,
            context=days_ahead(today, rentals),
        )
        yield Reminder(text, wording, [each.property_id for each in group])


def _with_amounts(due: Due, of: Sequence[Due]) -> Due:
    balances = {each.property_id: each.balance or Decimal(0) for each in of}
    return due._replace(
        amount=sum((each.amount for each in of if each.amount), Decimal(0)),
        balance=sum(balances.values(), Decimal(0)),
    )
