"""What is measured: what an app writes, and what its users must then see, whichever side ran.

A `stack` is the model or the emulator. Both have put, items, texts, settle and fire_schedule.
"""

import time
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from dateutil.relativedelta import relativedelta

from afterwrite.core.moments import epoch_seconds
from afterwrite.rentals import items

CHATS, INBOX, TENANTS = "ChatsTable", "InboxTable", "TenantsTable"
PHONE = "+12025550143"


class NotDone(Exception):
    """A side left out some of the work, so its figures would mean nothing."""


def expect(what, found, due):
    if found != due:
        raise NotDone(f"{what}: {found} where {due} were due")


@dataclass(frozen=True)
class Messages:
    """`count` messages, written together, to each of `chats` that already have a history."""

    members: int
    count: int = 1
    chats: int = 1
    history: int = 1
    blockers: int = 0  # of the members, how many block the sender

    def prepare(self, stack):
        for chat in range(self.chats):
            for key in ["config", *(f"member_{_user(chat, n)}" for n in range(self.members))]:
                stack.put(CHATS, {"PartitionKey": f"chat-{chat}", "SortKey": key})
            for number in range(1, self.blockers + 1):
                block = {"PartitionKey": _user(chat, number), "SortKey": f"block_{_user(chat, 0)}"}
                stack.put("UsersTable", block)
        stack.settle()
        self._say(stack, range(self.history))

    def act(self, stack):
        self._say(stack, range(self.history, self.history + self.count))

    def check(self, stack):
        self._check_inboxes(stack, self.history + self.count)

    def _say(self, stack, numbers):
        for number in numbers:
            for chat in range(self.chats):
                key = f"message_{int(time.time() * 1000)}m{number:05}"
                message = {"sender": _user(chat, 0), "text": _words(number)}
                stack.put(CHATS, {"PartitionKey": f"chat-{chat}", "SortKey": key} | message)

    def _check_inboxes(self, stack, messages):
        inbox, readers = stack.items(INBOX), self.chats * (self.members - self.blockers)
        words = set(map(_words, range(messages)))
        copies = [item for item in inbox if "text" in item]
        expect("copies", len(copies), readers * messages)
        expect("distinct copies", len({(c["PK"], c["text"]) for c in copies}), len(copies))
        expect("other words", {copy["text"] for copy in copies} - words, set())
        newest = _words(messages - 1)[:30]
        threads = sum(item.get("snippet", "").startswith(newest) for item in inbox)
        expect("threads that show the newest message", threads, readers)


@dataclass(frozen=True)
class Deletes(Messages):
    """The newest `count` messages are deleted one at a time, so each thread falls back."""

    def prepare(self, stack):
        super().prepare(stack)
        super().act(stack)

    def act(self, stack):
        keys = sorted(item["SortKey"] for item in stack.items(CHATS) if "text" in item)
        for key in reversed(keys[self.history :]):
            stack.delete(CHATS, {"PartitionKey": "chat-0", "SortKey": key})
            stack.settle()

    def check(self, stack):
        self._check_inboxes(stack, self.history)


@dataclass(frozen=True)
class Payments:
    """Each of `tenants` pays, after `earlier` payments. A first payment changes both statuses."""

    tenants: int = 1
    earlier: int = 0
    lease: bool = False  # only our receipt then says what is owed

    def prepare(self, stack):
        for name in _let(stack, self.tenants):
            if self.lease:
                start = _today() - relativedelta(months=self.earlier)
                lease = items.Lease(tenant_id=name, property_id=name, rent=1200, starts_on=start)
                stack.put(TENANTS, items.new_lease("1", lease))
            for months in range(self.earlier, 0, -1):
                paid_on = _today() - relativedelta(months=months)
                end = paid_on + relativedelta(months=1)
                stack.put(TENANTS, _payment(name, paid_on, end) | {"imported": True})

    def act(self, stack):
        for name in _tenants(self.tenants):
            stack.put(TENANTS, _payment(name, _today(), _today() + relativedelta(months=1)))

    def check(self, stack):
        statuses = [item.get("status") for item in stack.items(TENANTS)]
        expect("active tenants", statuses.count("Active"), self.tenants)
        expect("taken properties", statuses.count("NotAvailable"), self.tenants)
        expect("receipts", sum("we received" in text for text in stack.texts()), self.tenants)


@dataclass(frozen=True)
class OldPayments:
    """One property's history is imported: `tenants` in turn, each with `each` monthly payments."""

    tenants: int = 1
    each: int = 1

    def prepare(self, stack):
        _let(stack, self.tenants)

    def act(self, stack):
        payers = [name for name in _tenants(self.tenants) for _ in range(self.each)]
        for months_ago, name in reversed(list(enumerate(payers))):
            paid_on = _today() - relativedelta(months=months_ago)
            paid = _payment(name, paid_on, paid_on + relativedelta(months=1))
            stack.put(TENANTS, paid | {"propertyId": "tenant-0", "imported": True})

    def check(self, stack):
        statuses = [item.get("status") for item in stack.items(TENANTS)]
        expect("active tenants", statuses.count("Active"), 1)
        expect("taken properties", statuses.count("NotAvailable"), 1)


@dataclass(frozen=True)
class DailyJob:
    """One run of the reminder job. Of `tenants`, `due` are to be reminded today."""

    tenants: int = 1
    due: int = 0

    def prepare(self, stack):
        for number, name in enumerate(_let(stack, self.tenants)):
            end = _reminded_today() if number < self.due else _today() + timedelta(200)
            stack.put(TENANTS, _payment(name, end - timedelta(365), end) | {"imported": True})

    def act(self, stack):
        stack.fire_schedule()

    def check(self, stack):
        expect("reminders", ["a reminder" in text for text in stack.texts()], [True] * self.due)


def _user(chat, number):
    return f"user-{chat}-{number}"


def _words(number):
    return f"Message {number:05}, of about the length that people usually type."


def _tenants(count):
    return [f"tenant-{number}" for number in range(count)]


def _let(stack, count):
    """On a stack that has sent texts before: its very first takes two more requests."""
    stack.put("SmsTable", {"id": "pace", "freeAt": 0})
    for name in _tenants(count):
        stack.put(TENANTS, items.new_tenant(name, "Ada Obi", PHONE))
        stack.put(TENANTS, items.new_property(name, address="12 Elm Street"))
    stack.settle()
    return _tenants(count)


def _payment(name, paid_on, expires_on):
    dates = {"paid_on": paid_on, "expires_on": expires_on}
    payment = items.Payment(tenant_id=name, property_id=name, amount=1200, **dates)
    return items.new_payment(str(epoch_seconds(paid_on)), payment)


def _today() -> date:
    return datetime.now(UTC).date()


def _reminded_today():
    """The end of a lease. Every day is a week before one; not every day is a month before one."""
    return _today() + timedelta(7)
