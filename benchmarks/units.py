"""Requests and capacity units for each effect, worked out by DynamoDB's billing rules.

The emulator's own figures leave out indexes and item sizes, so each call is priced here, on the
model of Lambda that the tests use. Every effect is a batch of one, which is the dearest case.
"""

from collections import Counter
from datetime import date
from math import ceil

from afterwrite.core.items import from_wire, size_of
from afterwrite.rentals import items
from tests.behaviour import writes
from tests.world.tasks import current_task
from tests.world.world import World

_IDLE_TENANTS = 1000


class Meter:
    """A world's `intercept`."""

    def __init__(self, world):
        self.world, self.used, self.tasks = world, Counter(), set()

    def __call__(self, call, answer):
        changes = self.world.services.tables.changes
        before = {table: len(its) for table, its in changes.items()}
        status, reply = answer(call)
        if (task := current_task()) not in self.tasks:
            self.tasks.add(task)
            self.used["invocations"] += 1
        self.used["requests"] += 1
        if call.service == "sqs":
            self.used["queue requests"] += 1 + 2 * len(call.request["Entries"])  # receive, delete
        elif call.operation in ("GetItem", "BatchGetItem", "Query", "Scan"):
            self.used["read units"] += _read_units(call, reply)
        elif call.service == "dynamodb":
            made = [(t, c) for t, its in changes.items() for c in its[before.get(t, 0) :]]
            self.used["write units"] += self._write_units(call, made)
        return status, reply

    def _write_units(self, call, made):
        actions = call.request.get("Statements") or call.request.get("TransactItems") or [call]
        in_table = len(actions) - len(made)  # a refused write costs a unit too
        in_indexes = 0
        for table, (_, old, new) in made:
            in_table += ceil(max(_size(old), _size(new)) / 1024)
            for index in self.world.deployment.tables[table].get("GlobalSecondaryIndexes", []):
                in_indexes += _index_units(index, old or {}, new or {})
        return in_table * (2 if "TransactItems" in call.request else 1) + in_indexes


def _size(image):
    return size_of(from_wire(image)) if image else 0


def _index_units(index, old, new):
    keys = [[image.get(key["AttributeName"]) for key in index["KeySchema"]] for image in (old, new)]
    whole = index["Projection"]["ProjectionType"] == "ALL"
    costs = [
        ceil(_size(image) / 1024) if whole else 1
        for image, key in zip((old, new), keys, strict=True)
        if all(key)
    ]
    return sum(costs) if keys[0] != keys[1] else max(costs, default=0) * whole


def _read_units(call, reply):
    if "Items" in reply:
        units = max(1, ceil(sum(map(_size, reply["Items"])) / 4096))
        return units / 2 if "IndexName" in call.request else units
    # Our items are under 4 KB here, and a key that is not there costs a unit too.
    return sum(len(t["Keys"]) for t in call.request.get("RequestItems", {}).values()) or 1


def _used(prepare, act, per=1):
    with World() as world:
        prepare(world)
        world.settle()
        world.intercept = meter = Meter(world)
        act(world)
        world.settle()
    return Counter({name: amount / per for name, amount in meter.used.items()})


def _message_to(members):
    def prepare(world):
        writes.group("g", writes.people(members))
        writes.CHATS.put(writes.message("g", 0))

    return _used(prepare, lambda world: writes.CHATS.put(writes.message("g", 1, text="x" * 100)))


def _paid(names, until):
    def prepare(world):
        for name in names:
            writes.TENANTS.put(items.new_tenant(name, "Ada Obi", "+12025550143"))
            writes.TENANTS.put(items.new_property(name, address="12 Elm Street"))
            writes.TENANTS.put(writes.payment(name, until, paidOn="2026-01-01", imported=True))

    return prepare


def measure():
    idle = _paid(writes.people(_IDLE_TENANTS), date(2028, 1, 4))
    reminder = _used(_paid(["ada"], date(2027, 2, 4)), World.fire_schedule)
    reminder.subtract(_used(_paid(["ada"], date(2028, 1, 4)), World.fire_schedule))
    return {
        "payment with its receipt": _used(
            lambda _: writes.let(), lambda _: writes.TENANTS.put(writes.payment())
        ),
        "reminder": reminder,
        "tenant and property in the daily job": _used(idle, World.fire_schedule, _IDLE_TENANTS),
    } | {f"message to {size:,}": _message_to(size) for size in (2, 10, 100, 1000)}
