"""What a landlord's app writes besides payments, and the days passing."""

import json
import time
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta

from afterwrite.rentals import items
from afterwrite_cli.parts.rentals.status import report
from tests.behaviour.writes import TENANTS
from tests.world.ops import Operator

day = date.fromisoformat


def today():
    return datetime.now(UTC).date()


def _item(kind, tenant, number, attributes):
    key = {"PK": f"tenant#id={tenant}", "SK": f"{kind.lower()}#id={number}"}
    plain = {name: str(v) if isinstance(v, date) else v for name, v in attributes.items()}
    return key | {"Type": kind, "propertyId": tenant} | plain


def lease(tenant="ada", number=1, **changes):
    return _item("Lease", tenant, number, {"rent": 1200, "startsOn": "2027-01-01"} | changes)


def move_out(tenant="ada", *, on, **changes):
    return _item("Lease", tenant, "out", {"endsOn": on} | changes)


def charge(amount, due_on, tenant="ada", number=1):
    return _item("Charge", tenant, number, {"amount": amount, "dueOn": due_on})


def paid(amount, tenant="ada", number=1, **changes):
    """A payment made today, with no expiresOn unless one is given."""
    return _item("Payment", tenant, number, {"amount": amount, "paidOn": today()} | changes)


def write(world, *new_items):
    for item in new_items:
        TENANTS.put(item)
        world.settle()


def set_status(key, status):
    time.sleep(1)  # within one second, an edit counts as coming before a payment
    TENANTS.update(key, {"status": status})


def notify_on(name="ada"):
    return TENANTS.get(items.tenant_key(name)).get("notifyOn")


def run_job(world, on=None):
    """The texts that go."""
    before = len(world.services.texts)
    if on:
        world.settle()
        world.move_to(datetime.fromisoformat(f"{on}T12:00Z"))
    world.fire_schedule()
    world.settle()
    return said(world)[before:]


def run_daily(world, through):
    """The days on which texts go, with their words."""
    days = [today() + timedelta(days=n) for n in range((day(through) - today()).days + 1)]
    return [(str(each), words) for each in days for words in run_job(world, str(each))]


def said(world):
    return [sms.text for sms in world.services.texts]


def published(world, kind):
    """Each event's detail, once for each id."""
    details = (json.loads(e["Detail"]) for e in world.services.events if e["DetailType"] == kind)
    return list({detail["id"]: detail for detail in details}.values())


@contextmanager
def unseen(world):
    """The stream's records are lost meanwhile."""
    streams, world.streams = world.streams, {}
    yield
    world.streams = streams
    world.wait(10)


def status_of(world):
    """What `afterwrite status` says of rentals."""
    return report(Operator(world))
