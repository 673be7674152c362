"""What has waited, or is on its way, is checked against writes that came meanwhile."""

from functools import partial

import pytest

from tests.behaviour.landlord_items import TABLE, tenant_item, tenant_key
from tests.behaviour.rentals_app import App, payment
from tests.guards.overlap import held
from tests.world import faults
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


def test_a_story_that_is_deleted_on_its_way_reaches_no_feed(world, api):
    ada, bo = api.users("ada bo")
    ada.befriend(bo)
    story, world.streams = ada.post("/story", {"text": "a story"})["id"], {}
    event = {"Records": world.records["AccountsTable"][-1:]}
    with held(world, lambda: world.invoke("FanOutStory", event), "BatchWriteItem"):
        ada.delete(f"/story/{story}")
        world.invoke("FanOutStory", {"Records": world.records["AccountsTable"][-1:]})
    assert bo.get("/story")["items"] == []


def test_so_it_does_if_a_slow_attempt_copies_it_afterwards_and_dies(world, api):
    ada, bo = api.users("ada bo")
    ada.befriend(bo)
    story, world.streams = ada.post("/story", {"text": "a story"})["id"], {}
    event = {"Records": world.records["AccountsTable"][-1:]}
    slow = partial(world.invoke, "FanOutStory", event)
    with held(world, slow, "BatchWriteItem", then=faults.death_after):
        ada.delete(f"/story/{story}")
        world.invoke("FanOutStory", event)
    assert len(bo.get("/story")["items"]) == 1
    world.invoke("FanOutStory", event)  # the retry
    assert bo.get("/story")["items"] == []
