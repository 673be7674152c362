"""Nothing of an erased tenant stays, or comes back."""

from contextlib import suppress

import pytest

from afterwrite.rentals import items
from afterwrite.rentals.erasure import StreamIsBehind, erase
from afterwrite.rentals.tables import Rentals
from tests.behaviour.landlord import charge, lease, paid, published, run_job, said, write
from tests.behaviour.writes import TENANTS, let, statuses, texts
from tests.guards.overlap import held
from tests.world.ops import Operator
from tests.world.tasks import Task
from tests.world.world import World

WHO = "zelda-quist"
TRACES = ("zelda", "quist", "555 0177", "5550177", "77701", "77702", "77703", "77704", "77705")
AT_ELM = {"tenant": WHO, "propertyId": "elm"}


@pytest.fixture
def world():
    with World(EventBusName="default") as world:
        let("bo")
        write(
            world,
            items.new_tenant(WHO, "Zelda Quist", "+1 202 555 0177"),
            items.new_property("elm"),
            lease(rent="77701.5", **AT_ELM),
            charge("77702.5", "2027-01-01", WHO) | {"propertyId": "elm"},
            paid("77703.5", WHO, propertyId="bo", expiresOn="2028-01-01"),
            paid("77703.5", **AT_ELM),  # moved, which leaves a tombstone
            paid(5, "bo", expiresOn="2028-01-01"),
        )
        run_job(world)
        write(world, paid("77704.5", number=2, paidOn="03/04/2027", **AT_ELM))
        yield world


def erasing(world):
    return erase(Rentals.load(), WHO, world.environment["FAILURE_BUCKET"])


def traces(world):
    stored = [world.items(table) for table in world.deployment.tables]
    everything = f"{stored} {world.objects('FailureBucket')}".lower()
    return [trace for trace in TRACES if (f"{trace}.5" if trace[0] == "7" else trace) in everything]


def test_nothing_is_left_after_a_replay_of_every_record_and_job(world):
    assert len(traces(world)) >= 6
    spoken, ended = said(world), published(world, "LeaseEnded")
    assert erasing(world) == {"items": 5, "texts": 2, "failures": 2}
    world.settle()
    world.redeliver()
    for job in world.sent("SmsQueue"):
        world.services.queues["SmsQueue"].send(job)
    run_job(world)
    assert Operator(world).verify(repair=True) == []
    assert (traces(world), said(world), published(world, "LeaseEnded")) == ([], spoken, ended)
    assert TENANTS.get(items.property_key("elm"))["status"] == "Available"
    assert statuses("bo") == ("Active", "NotAvailable")


@pytest.mark.parametrize("head_start", [0, 2, 5, 9, 14])
def test_nor_if_the_functions_are_at_work_on_that_tenant_meanwhile(world, head_start):
    world.slow(0.5)
    TENANTS.put(paid("77705.5", number=3, **AT_ELM))
    for _ in range(head_start):
        world.step()

    def as_soon_as_it_may():
        while True:
            with suppress(StreamIsBehind):
                return erasing(world)

    outcomes = []
    world.tasks.append(Task(as_soon_as_it_may, lambda _, error: outcomes.append(error)))
    world.settle()
    assert (outcomes, traces(world)) == ([None], [])


def test_it_erases_nothing_until_a_late_record_has_come_or_can_come_no_more(world):
    world.streams = {}
    TENANTS.put(paid("77705.5", number=3, **AT_ELM))
    stored = world.items("TenantsTable")
    for hours in (24, 12):
        with pytest.raises(StreamIsBehind, match=f"can go ahead in {hours} h"):
            erasing(world)
        assert len(world.items("TenantsTable")) == len(stored)
        world.wait(12 * 3600 + 5)
    erasing(world)
    assert traces(world) == []


def test_nor_if_a_slow_function_first_meets_the_tenant_across_the_erasure():
    with World() as world:
        world.streams = {}
        TENANTS.put(items.new_tenant(WHO, "Zelda Quist", "+1 202 555 0177"))
        event = {"Records": world.records[TENANTS.name][-1:]}
        # It has found no marker, and is about to read the clock.
        with held(world, lambda: world.invoke("UpdatePropertyStatus", event), "GetItem"):
            erasing(world)
            world.wait(3)
        world.invoke("UpdateTenantStatus", {"Records": world.records[TENANTS.name][-1:]})
        assert (traces(world), Operator(world).verify()) == ([], [])


def test_the_same_id_can_be_used_again(world):
    erasing(world)
    let(WHO)
    write(world, paid(9, WHO, number=9, expiresOn="2028-01-01"))
    world.redeliver()
    world.settle()
    assert (statuses(WHO), "of 9." in said(world)[-1]) == (("Active", "NotAvailable"), True)


def test_a_deleted_tenants_texts_lose_their_words_with_no_command(world):
    TENANTS.delete(items.tenant_key(WHO))
    world.settle()
    assert sorted(text.text[:6] for text in texts()) == ["", "", "Hi Bo,"]
