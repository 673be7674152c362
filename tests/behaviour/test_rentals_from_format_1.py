"""A ledger as the first release left it, in which a lease lapsed 31 days after its end."""

from datetime import timedelta

import pytest

from afterwrite.core.changes import version_at
from afterwrite.core.items import compose_key, digest
from afterwrite.core.moments import epoch_seconds
from afterwrite.rentals import items
from afterwrite.rentals.overview import overview_of
from afterwrite.rentals.rules import month_before
from afterwrite.rentals.tables import Rentals
from tests.behaviour.landlord import (
    day,
    lease,
    paid,
    run_job,
    said,
    set_status,
    status_of,
    today,
    unseen,
    write,
)
from tests.behaviour.writes import TENANTS, statuses
from tests.world.ops import Operator

LET, VACANT = ("Active", "NotAvailable"), ("NotActive", "Available")


def stored(world, *leases):
    """Each lease is (tenant, home, until). The last for a tenant or a home decides its status."""
    with unseen(world):
        for tenant, home, until in leases:
            _store(world, tenant, home, day(until))


def _store(world, tenant, home, until):
    holds = until + timedelta(days=31) >= day("2027-01-04")
    dates = {"paidOn": str(until - timedelta(days=25)), "expiresOn": str(until)}
    source = paid(1200, tenant, number=home, propertyId=home, **dates)
    status = {"status": "Active" if holds else "NotActive"}
    profile = items.new_tenant(tenant, tenant, "+12025550143")
    TENANTS.put(profile | status | {"notifyOn": epoch_seconds(month_before(until))})
    TENANTS.put(items.new_property(home) | {"status": "NotAvailable" if holds else "Available"})
    TENANTS.put(source)
    row = {
        "SK": compose_key("payment", tenant, source["SK"]),
        "tenantId": tenant,
        "paymentKey": source["SK"],
        "version": version_at(epoch_seconds(until) - 25 * 86400, "1"),
        "payment": {"tenantId": tenant, "propertyId": home, "amount": 1200} | dates,
        "formerEnds": [],
    }
    ends = {"propertyId": home, "end": str(until), "notifyOn": str(month_before(until))}
    facts = {"tenant": {"leases": [ends]}, "property": {"end": str(until), "taken": holds}}
    for side, owner_id in (("tenant", tenant), ("property", home)):
        owner = {"PK": f"{side}#{owner_id}", "side": side, "ownerId": owner_id}
        summary = {"SK": "!summary", "revision": 3, "entriesWhenSeen": 1} | facts[side]
        world.put("LedgerTable", owner | row)
        world.put("LedgerTable", owner | summary)


def states(tenant):
    views = overview_of(Rentals.load(), tenant, today()).tenancies
    return {view.property_id: view.state for view in views}


@pytest.mark.parametrize("first", ["job", "repair", "arrears"])
def test_a_lease_that_had_ended_stays_ended_and_one_in_its_grace_goes_on(world, first):
    stored(world, ("ada", "ada", "2026-11-30"), ("bo", "bo", "2026-12-20"))
    assert Operator(world).verify(repair=first == "repair") == []
    if first == "arrears":
        write(world, paid(1200, number=2, expiresOn="2026-12-31", imported=True))
    assert run_job(world) + run_job(world, "2027-06-01") == []
    assert (statuses(), statuses("bo")) == (VACANT, LET)
    write(world, paid(1200, number=3, expiresOn="2027-07-01"))
    assert statuses() == LET


def test_so_does_one_whose_tenant_and_home_are_both_taken_by_other_leases(world):
    stored(world, ("ada", "x", "2026-03-01"), ("bo", "x", "2027-01-20"), ("ada", "y", "2027-01-20"))
    run_job(world)
    assert (states("ada"), states("bo")) == ({"x": "lapsed", "y": "holds"}, {"x": "holds"})


def test_nobody_is_reminded_again(world):
    stored(world, ("ada", "x", "2027-01-10"), ("ada", "y", "2027-01-10"))
    for number in "12":
        text_id = "reminder-" + digest("ada", "2027-01-10", "2027-01-03", number)
        sent = {"kind": "reminder", "tenantId": "ada", "text": "Renew", "status": "sent"}
        world.put("SmsTable", {"id": text_id} | sent)
    assert run_job(world) == []
    assert len(run_job(world, "2027-01-10")) == 1


def test_a_dry_run_shows_the_first_overdue_texts_and_writes_nothing(world):
    stored(world, ("ada", "ada", "2026-11-30"), ("bo", "bo", "2027-01-01"))
    before = world.items("LedgerTable")
    reply, _ = world.invoke("SendPaymentReminder", {"dryRun": True, "manual": True})
    assert [(text["tenantId"], text["kind"]) for text in reply["texts"]] == [("bo", "overdue")]
    assert (reply["statusChanges"], world.items("LedgerTable")) == (0, before)


def test_repair_stops_counting_a_failed_payment_that_was_filed_as_paid(world):
    stored(world, ("ada", "ada", "2027-01-20"))
    with unseen(world):
        set_status({"PK": "tenant#id=ada", "SK": "payment#id=ada"}, "failed")
    Operator(world).verify(repair=True)
    assert statuses() == VACANT


def test_its_flags_are_still_shown(world):
    stored(world, ("ada", "ada", "2027-02-01"), ("bo", "ada", "2027-02-01"))
    flags = {"flagged": "doubleLet", "flaggedUntil": "2027-02-01", "revision": 1, "taken": True}
    owner = {"PK": "property#ada", "SK": "!summary", "side": "property", "ownerId": "ada"}
    world.put("LedgerTable", owner | flags)
    assert [each["until"] for each in status_of(world).fields["doubleLets"]] == ["2027-02-01"]


def test_a_new_lease_brings_no_receipt_for_a_payment_that_was_owed_none(world):
    stored(world, ("ada", "ada", "2027-01-20"))
    write(world, lease(startsOn="2027-01-21"))
    assert (statuses(), said(world)) == (LET, [])
