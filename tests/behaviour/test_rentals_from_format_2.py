"""A Ledger as release 0.2.0 left it. The world begins on 4 January 2027."""

from itertools import permutations

import pytest

from afterwrite.core.changes import version_at
from afterwrite.core.items import compose_key
from afterwrite.core.moments import epoch_seconds
from afterwrite.rentals import items
from afterwrite.rentals.erasure import erase
from afterwrite.rentals.tables import Rentals
from tests.behaviour.landlord import day, paid, published, run_job, said, status_of, unseen, write
from tests.behaviour.writes import TENANTS, statuses
from tests.world.ops import Operator
from tests.world.world import World

LET, VACANT = ("Active", "NotAvailable"), ("NotActive", "Available")
PAID_AT = epoch_seconds(day("2026-12-01"))
HOLDS = {"states": {"ada": "holds"}, "taken": True}


def released(renewed_at=PAID_AT):
    ending = {"reason": "released", "renewedAt": renewed_at, "paidUntil": "2027-01-01"}
    return {"states": {"ada": "released"}, "marks": {"ada": {"ending": ending}}}


def stored(world, listed, summary, until="2027-01-01", **row):
    """Ada has one payment. `listed` is what the table says, and `summary` is the property's."""
    dates = {"paidOn": "2026-12-01", "expiresOn": until}
    source = paid(1200, **dates)
    with unseen(world):
        TENANTS.put(items.new_tenant("ada", "Ada", "+12025550143") | {"status": listed[0]})
        TENANTS.put(items.new_property("ada") | {"status": listed[1]})
        TENANTS.put(source)
    row = {
        "SK": compose_key("payment", "ada", source["SK"]),
        "tenantId": "ada",
        "paymentKey": source["SK"],
        "version": version_at(PAID_AT, "1"),
        "payment": {"tenantId": "ada", "propertyId": "ada", "amount": 1200} | dates,
        "since": PAID_AT,
        "inherited": False,
    } | row
    for side, its in (("tenant", {"hasPaid": True}), ("property", summary)):
        common = {"side": side, "ownerId": "ada", "revision": 4, "rows": 1, "entriesWhenSeen": 1}
        world.put("LedgerTable", {"PK": f"{side}#ada"} | row)
        world.put("LedgerTable", {"PK": f"{side}#ada", "SK": "!summary"} | common | its)


@pytest.mark.parametrize("first", ["job", "repair", "record"])
@pytest.mark.parametrize(
    ("listed", "summary", "row", "after"),
    [
        (LET, HOLDS, {}, LET),
        (VACANT, released(), {}, VACANT),
        (VACANT, released(0), {"since": epoch_seconds(day("2027-01-02"))}, VACANT),
        (("NotActive", "NotAvailable"), released(), {}, ("NotActive", "NotAvailable")),
        (VACANT, {"states": {"ada": "history"}}, {"stale": True}, VACANT),
        (LET, HOLDS | {"marks": {"ada": {"sitting": True}}}, {"stale": True}, LET),
        (("Active", "Available"), HOLDS, {}, VACANT),  # a release that 0.2.0 had yet to notice
    ],
)
def test_each_conclusion_is_kept(world, first, listed, summary, row, after):
    stored(world, listed, summary, **row)
    if first == "repair":
        Operator(world).verify(repair=True)
    if first == "record":
        write(world, paid(1, number=2, paidOn="2026-01-01", expiresOn="2026-02-01"))
    assert len(run_job(world)) == (after == LET)  # the overdue text of 4 January
    assert (statuses(), Operator(world).verify()) == (after, [])


@pytest.mark.parametrize(
    "order", list(permutations(["UpdatePropertyStatus", "UpdateTenantStatus"]))
)
def test_a_refund_frees_both_whichever_function_opens_their_groups(world, order):
    stored(world, LET, HOLDS, until="2027-06-01")
    with unseen(world):
        TENANTS.delete({"PK": "tenant#id=ada", "SK": "payment#id=1"})
    refund = world.records[TENANTS.name][-1]
    for function in order:
        world.invoke(function, {"Records": [refund]})
    assert statuses() == VACANT


@pytest.mark.parametrize(
    ("listed", "after"), [(VACANT, VACANT), (("NotActive", "NotAvailable"), LET)]
)
def test_edits_of_a_paid_up_tenant_that_were_not_yet_noticed_are_filed(world, listed, after):
    stored(world, listed, HOLDS, until="2027-06-01")
    run_job(world)
    assert (statuses(), len(status_of(world).fields["deferredTexts"])) == (after, after == LET)


def test_a_replay_of_its_own_writes_is_no_edit_of_the_apps(world):
    stored(world, VACANT, HOLDS, until="2027-06-01", ours=False)
    with unseen(world):  # as 0.2.0 wrote them, with no stamp
        for status in ("NotAvailable", "Available", "NotAvailable"):
            TENANTS.update(items.property_key("ada"), {"status": status})
        TENANTS.update(items.tenant_key("ada"), {"status": "Active"})
    for function in ("UpdatePropertyStatus", "UpdateTenantStatus"):
        world.invoke(function, {"Records": world.records[TENANTS.name][3:7]})
    world.settle()
    assert (statuses(), status_of(world).fields["deferredTexts"], said(world)) == (LET, [], [])


def test_an_event_that_was_still_to_be_published_goes():
    detail = {"tenantId": "ada", "propertyId": "ada", "reason": "released", "on": "2027-01-03"}
    event = {"type": "LeaseEnded", "id": "abc", "detail": detail}
    with World(EventBusName="default") as world:
        stored(world, VACANT, released() | {"toAnnounce": [event]})
        run_job(world)
        assert published(world, "LeaseEnded") == [{"id": "abc"} | detail]


def test_an_erasure_takes_the_old_rows_too_and_frees_the_property(world):
    stored(world, LET, HOLDS, until="2027-06-01")
    erase(Rentals.load(), "ada", world.environment["FAILURE_BUCKET"])
    world.settle()
    left = world.items("LedgerTable")
    assert [row for row in left if "tenant" in str(row).lower() or "1200" in str(row)] == []
    assert TENANTS.get(items.property_key("ada"))["status"] == "Available"
