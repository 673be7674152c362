"""Three years of a landlord's books agree, each day, with an independent model."""

import random
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from afterwrite.rentals import items
from tests.behaviour.landlord_model import Model, add_months
from tests.behaviour.writes import TENANTS
from tests.world.world import World

FIRST, LAST = date(2027, 1, 1), date(2029, 12, 31)
WORDING = {"ReceiptText": "{name} paid {amount} {date}", "ReminderText": "{name} owes {date}"}


@dataclass(frozen=True)
class Paid:
    tenant: str
    home: str
    amount: int
    paid_on: date
    until: date


class Landlord:
    """Writes each event to the table, and tells the model."""

    def __init__(self, world, zone, size):
        self.world, self.zone, self.size = world, zone, size
        self.random, self.model = random.Random(str(zone)), Model()
        self.homes = [f"p{number}" for number in range(size * 3 // 4)]
        self.known, self.happened, self.number = [], Counter(), 0

    def live(self, today):
        self.today, chance = today, self.random.random
        self._go_to(time(0, 5))
        if len(self.known) < self.size and chance() < self.size / 300:
            self._move_in()
        if chance() < 0.8:
            self._go_to(time(12))
            self.world.fire_schedule()
            self.world.settle()
            self.model.run_job(today)
        self._go_to(time(23, 50))
        for paid in list(self.model.payments.values()):
            if abs((paid.until - today).days) < 36 and chance() < 0.015:
                self._renew(paid)
        self._late_paperwork()
        if self.model.payments and chance() < max(0.1, self.size / 400):
            key = self.random.choice(list(self.model.payments)[-self.size :])
            self._mishap(key, self.model.payments[key])

    def _move_in(self):
        self.known.append(f"t{len(self.known)}")
        tenant, home = self.known[-1], self.random.choice(self.homes)
        if self.random.random() < 0.8:
            self._add_tenant(tenant)
        if home not in self.model.properties and self.random.random() < 0.8:
            self._add_property(home)
        early = tenant not in self.model.tenants or home not in self.model.properties
        self._pay("before its owner" if early else "move in", tenant, home, self._term(self.today))

    def _late_paperwork(self):
        for paid in list(self.model.payments.values())[-20:]:
            if paid.tenant not in self.model.tenants and self.random.random() < 0.3:
                self._add_tenant(paid.tenant)
            if paid.home not in self.model.properties and self.random.random() < 0.3:
                self._add_property(paid.home)

    def _renew(self, paid):
        lease = [
            p
            for p in self.model.payments.values()
            if (p.tenant, p.home) == (paid.tenant, paid.home)
        ]
        if paid.until == max(p.until for p in lease):
            self._pay("renewal", paid.tenant, paid.home, self._term(paid.until))

    def _mishap(self, key, paid):
        random, today = self.random, self.today
        other, elsewhere = random.choice(self.known), random.choice(self.homes)
        free = [home for home, status in self.model.properties.items() if status == "Available"]
        shifted = paid.until + timedelta(days=random.randint(-60, 60))
        events = {
            "instalment": lambda name: self._pay(name, paid.tenant, paid.home, paid.until),
            "back-dated": lambda name: self._pay(
                name, paid.tenant, paid.home, add_months(today, -2)
            ),
            "second home": lambda name: self._pay(name, paid.tenant, elsewhere, self._term(today)),
            "flatmate": lambda name: self._pay(name, other, paid.home, paid.until),
            "re-let": lambda name: self._pay(
                name, other, random.choice(free or [elsewhere]), self._term(today)
            ),
            "correction": lambda name: self._write(name, key, replace(paid, until=shifted)),
            "moved": lambda name: self._write(name, key, replace(paid, home=elsewhere)),
            "refund": lambda name: self._refund(name, key, paid),
            "typo": lambda name: self._typo(name, key, paid),
        }
        name = random.choice(list(events))
        events[name](name)

    def _term(self, start):
        end = add_months(start, self.random.choice([1, 1, 3, 6, 12]))
        month_end = add_months(end.replace(day=1), 1) - timedelta(days=1)
        return self.random.choice([end, end, month_end])

    def _add_tenant(self, tenant):
        TENANTS.put(items.new_tenant(tenant, tenant, "+1 202 555 0143"))
        self.model.add_tenant(tenant, self.today)
        self.world.settle()

    def _add_property(self, home):
        off_market = self.random.random() < 0.05
        TENANTS.put(items.new_property(home) | ({"status": "NotAvailable"} if off_market else {}))
        self.model.add_property(home, self.today, off_market=off_market)
        self.world.settle()

    def _pay(self, event, tenant, home, until):
        self.number += 1
        paid = Paid(tenant, home, self.number, self.today, until)
        self._write(event, f"payment#id={self.number}", paid, is_new=True)

    def _write(self, event, key, paid, *, is_new=False):
        TENANTS.put(self._item(key, paid))
        self._tell(event, key, paid, is_new=is_new)

    def _refund(self, event, key, paid):
        TENANTS.delete({"PK": f"tenant#id={paid.tenant}", "SK": key})
        self._tell(event, key, None)

    def _typo(self, event, key, paid):
        TENANTS.put(self._item(key, paid) | {"expiresOn": "03/04/2027"})
        self.world.settle()
        self._write(event, key, paid)

    def _tell(self, event, key, paid, *, is_new=False):
        self.happened[event] += 1
        self.model.write_payment(key, paid, self.today, is_new=is_new)
        self.world.settle()

    def _item(self, key, paid):
        keys = {"PK": f"tenant#id={paid.tenant}", "SK": key, "Type": "Payment"}
        dates = {"paidOn": self._spell(paid.paid_on), "expiresOn": self._spell(paid.until)}
        return keys | dates | {"propertyId": paid.home, "amount": paid.amount}

    def _spell(self, day):
        seconds = int(datetime.combine(day, time.min, UTC).timestamp())
        local = datetime.combine(day, self.random.choice([time(0, 1), time(23, 59)]), self.zone)
        spellings = [seconds, seconds * 1000, str(seconds), str(day), int(local.timestamp())]
        return self.random.choice([*spellings, local.isoformat()])

    def _go_to(self, local_time):
        self.world.move_to(datetime.combine(self.today, local_time, self.zone))


def in_the_table(world):
    tenants, properties = {}, {}
    for item in world.items(TENANTS.name):
        if item["Type"] == "Property":
            properties[item["id"]] = item["status"]
        elif item["Type"] == "Tenant":
            seconds = item.get("notifyOn")
            notify_on = seconds and date(1970, 1, 1) + timedelta(days=int(seconds) / 86400)
            tenants[item["id"]] = (item["status"], notify_on)
    return tenants, properties


@pytest.mark.parametrize(
    ("zone", "size"),
    [("Pacific/Auckland", 200), ("Pacific/Pago_Pago", 15), ("America/Santiago", 15)],
)
def test_three_years(zone, size):
    start = datetime.combine(FIRST, time.min, ZoneInfo(zone))
    with World(start=start, TimeZone=zone, **WORDING) as world:
        landlord = Landlord(world, start.tzinfo, size)
        model, lapses, ends = landlord.model, 0, set()
        for number in range((LAST - FIRST).days + 1):
            today, before = FIRST + timedelta(days=number), dict(model.properties)
            landlord.live(today)
            assert in_the_table(world) == (model.tenants, model.properties), today
            assert Counter(sms.text for sms in world.services.texts) == model.texts, today
            lapses += sum(model.properties[h] == "Available" != was for h, was in before.items())
            ends |= {paid.until for paid in model.payments.values()}
    assert len(model.tenants) == size
    assert len(landlord.happened) == 12 and lapses and model.reminded
    assert size < 200 or {date(2028, 2, 29), date(2028, 3, 31)} <= ends
