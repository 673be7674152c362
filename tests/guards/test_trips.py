"""A repair of a trip's copies gives way to whatever changes the trip meanwhile."""

import pytest

from afterwrite.core.table import Table
from afterwrite.trips.copies import out_of_step
from afterwrite.trips.items import config_key, copy_key
from tests.guards.overlap import held


@pytest.fixture
def shared(world, api):
    """Return ada, bo, and the id of a trip that she shares with him."""
    ada, bo = api.users("ada bo")
    trip = ada.post("/trip", {"name": "right"})["id"]
    ada.put(f"/trip/{trip}/collaborator/bo")
    world.run_for(5)
    return ada, bo, trip


def repairing(world, trip):
    return held(world, lambda: out_of_step(Table("TripsTable"), trip, mend=True))


def test_a_repair_gives_no_copy_to_one_who_is_removed_meanwhile(world, shared):
    ada, bo, trip = shared
    world.delete("TripsTable", copy_key(bo.sub, trip))
    with repairing(world, trip):
        ada.delete(f"/trip/{trip}/collaborator/bo")
        world.settle()
    assert bo.every("/trip", "id") == []


def test_a_repair_does_not_open_a_copy_to_an_old_record(world, shared):
    _, bo, trip = shared
    world.update("TripsTable", copy_key(bo.sub, trip), {"name": "damaged"})
    with repairing(world, trip):
        for name in ("brief", "right"):
            world.update("TripsTable", config_key(trip), {"name": name})
        world.settle()
    stream = world.streams["PropagateTrip"]
    stream.replay(stream.history[:-1])
    world.settle()
    assert bo.get(f"/trip/{trip}")["name"] == "right"
