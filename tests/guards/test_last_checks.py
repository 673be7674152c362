"""A reminder that waits out quiet hours is checked against writes that no function has seen."""

import pytest

from tests.behaviour.landlord_items import TABLE, tenant_item, tenant_key
from tests.behaviour.rentals_app import App, payment
from tests.world.world import World

WRITES = {
    "nothing": lambda world: None,
    "a renewal": lambda world: world.put(TABLE, payment(2, "2027-03-04")),
    "a pause": lambda world: world.put(
        TABLE, world.get(TABLE, tenant_key("ada")) | {"pausedUntil": "2027-02-01"}
    ),
    "an opt-out": lambda world: world.put(
        TABLE, tenant_item("ada", status="Active", smsOptOut=True)
    ),
    "a deletion": lambda world: world.delete(TABLE, tenant_key("ada")),
}


@pytest.mark.parametrize("write", WRITES)
def test_a_waiting_reminder_is_dropped_after(write):
    with World(QuietHours="11-13") as world:
        app = App(world)
        app.add()
        app.pay(1, "2027-02-04", imported=True)
        app.go_to("2027-01-28")
        world.fire_schedule()
        world.run_for(600)
        world.streams = {}
        WRITES[write](world)
        world.settle()
        assert len(app.texts()) == (write == "nothing")
