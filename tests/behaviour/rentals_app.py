"""A landlord's app, which knows only what docs/rentals.md says: items go in, statuses come out."""

import json
from datetime import UTC, date, datetime, time, timedelta

from afterwrite_cli.parts.rentals.status import report
from tests.behaviour.landlord_items import (
    TABLE,
    home_item,
    home_key,
    key_of,
    tenant_item,
    tenant_key,
)
from tests.world.ops import Operator
from tests.world.tasks import current_task

LET, VACANT = ("Active", "NotAvailable"), ("NotActive", "Available")
OFF_THE_MARKET = ("NotActive", "NotAvailable")


class App:
    """Each write has its whole effect before the next, which comes a few seconds later.

    The tenant is ada and the property is oak, unless others are named.
    """

    def __init__(self, world):
        self.world = world

    def put(self, *items):
        for item in items:
            self.world.wait(2)
            self.world.put(TABLE, item)
            self.world.settle()

    def add(self, tenant="ada", home="oak", **details):
        self.put(tenant_item(tenant, **details), *([home_item(home)] if home else []))

    def pay(self, number, until, tenant="ada", home="oak", **details):
        self.put(payment(number, until, tenant, home, **details))

    def refund(self, number, tenant="ada"):
        self.world.wait(2)
        self.world.delete(TABLE, key_of(tenant, f"payment#id={number}"))
        self.world.settle()

    def set_tenant(self, status, tenant="ada"):
        self.put(self.world.get(TABLE, tenant_key(tenant)) | {"status": status})

    def set_home(self, status, home="oak"):
        self.put(self.world.get(TABLE, home_key(home)) | {"status": status})

    def statuses(self, tenant="ada", home="oak"):
        keys = tenant_key(tenant), home_key(home)
        return tuple(self.world.get(TABLE, key)["status"] for key in keys)

    def go_to(self, day):
        self.world.move_to(datetime.combine(date.fromisoformat(day), time(12), UTC))

    def run_job(self, *days):
        """Run the reminder job on each of these days, or now. Return the texts that go."""
        before = len(self.texts())
        for day in days or [None]:
            if day:
                self.go_to(day)
            self.world.fire_schedule()
            self.world.settle()
        return self.texts()[before:]

    def texts(self):
        return [sms.text for sms in self.world.services.texts]

    def status(self):
        """All that `afterwrite status --json` says of rentals, as one string."""
        return json.dumps(report(Operator(self.world)).fields, default=str)

    def dies_after_its_next_write(self, function):
        """The function dies once, just after it has changed an item of the app's."""
        world = self.world
        records = world.records[world.deployment.name(TABLE)]

        def intercept(call, answer):
            before, reply = len(records), answer(call)
            if current_task().function == function and len(records) > before:
                world.intercept = None
                current_task().die()
            return reply

        world.intercept = intercept


def payment(number, until, tenant="ada", home="oak", **details):
    """A payment of 1200, made today. With no `until` it has no expiresOn."""
    values = {"Type": "Payment", "propertyId": home, "amount": 1200, "paidOn": in_days(0)}
    ends = {"expiresOn": until} if until else {}
    return key_of(tenant, f"payment#id={number}") | values | ends | details


def lease(starts, tenant="ada", home="oak", **details):
    values = {"Type": "Lease", "propertyId": home, "rent": 1200, "startsOn": starts}
    return key_of(tenant, "lease#id=1") | values | details


def in_days(count):
    return str(datetime.now(UTC).date() + timedelta(days=count))
