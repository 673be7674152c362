"""Corrections, repairs and adopted tenants, at their most awkward."""

from datetime import date

import pytest

from afterwrite.core.items import key_in
from afterwrite.core.moments import epoch_seconds
from afterwrite.rentals import items
from tests.behaviour.landlord import (
    lease,
    move_out,
    notify_on,
    run_job,
    said,
    set_status,
    status_of,
    unseen,
    write,
)
from tests.behaviour.writes import TENANTS, let, payment, statuses, texts
from tests.world.ops import Operator
from tests.world.world import START, World

DUE = {"status": "Active", "notifyOn": epoch_seconds(START.date())}
DUE_END = date(2027, 2, 4)
OLD = {"paidOn": "2026-02-04"}


@pytest.fixture
def adopted():
    with World(AdoptedAt="2027-01-01T00:00") as world:
        yield world


def test_importing_an_old_payment_does_not_end_a_lease_known_only_by_notify_on(adopted):
    with unseen(adopted):
        let(**DUE)
    TENANTS.put(payment(until=date(2026, 6, 1), paidOn="2025-06-01", imported=True))
    adopted.settle()
    assert (statuses()[0], notify_on()) == ("Active", DUE["notifyOn"])


def test_such_a_lease_survives_a_refunded_payment_that_the_job_saw_first(adopted):
    with unseen(adopted):
        let(**DUE)
        TENANTS.put(payment())
        run_job(adopted)
    TENANTS.delete(key_in(payment()))
    adopted.settle()
    assert (statuses()[0], notify_on()) == ("Active", DUE["notifyOn"])


def test_an_old_tenants_payments_outrank_a_notify_on_that_disagrees(adopted):
    with unseen(adopted):
        let(**DUE)
        TENANTS.put(payment(until=date(2026, 6, 1), **OLD))
    run_job(adopted)
    assert (statuses()[0], texts()) == ("NotActive", [])


def test_an_old_record_does_not_undo_a_repair(world):
    let()
    with unseen(world):
        TENANTS.put(payment(until=date(2037, 1, 4)))
        typo = world.records[TENANTS.name][-1]
        TENANTS.put(payment(until=date(2028, 1, 4)))
    Operator(world).verify(repair=True)
    world.invoke("UpdateTenantStatus", {"Records": [typo]})
    assert notify_on() == epoch_seconds(date(2027, 12, 4))
    assert ["4 Jan 2028" in text.text for text in texts()] == [True]


def test_repair_finds_the_lost_refund_of_an_old_payment(adopted):
    with unseen(adopted):
        let()
        TENANTS.put(payment(**OLD))
        run_job(adopted)
        assert statuses() == ("Active", "NotAvailable")
        TENANTS.delete(key_in(payment()))
    Operator(adopted).verify(repair=True)
    assert (statuses(), notify_on()) == (("NotActive", "Available"), None)


def test_an_old_payment_that_is_still_unreadable_stays_listed(adopted):
    with unseen(adopted):
        let()
        TENANTS.put(payment(expiresOn="03/04/2027"))
    run_job(adopted)
    status = status_of(adopted)
    assert [each["cause"] for each in status.fields["deferredTexts"]] == ["unreadable"]
    assert ["rentals correct" in cure for cure in status.needs_attention] == [True]


@pytest.mark.parametrize("until", [date(2026, 11, 20), date(2027, 3, 4)])
def test_an_old_payment_that_is_corrected_days_later_is_as_if_it_had_been_right(adopted, until):
    right = payment(until=until, paidOn="2026-10-20")
    with unseen(adopted):
        let(status="Active")
        set_status(items.property_key("ada"), "NotAvailable")
        TENANTS.put(right | {"amount": "1.200"})
    Operator(adopted).verify(repair=True)
    run_job(adopted, "2027-01-07")
    write(adopted, right)
    assert (statuses(), texts("receipt")) == (("Active", "NotAvailable"), [])
    write(adopted, move_out(on="2027-01-07"))
    run_job(adopted, "2027-01-08")
    assert statuses() == ("NotActive", "Available")


def test_a_property_that_an_old_lease_holds_is_freed_at_its_end(adopted):
    with unseen(adopted):
        let(status="Active")
        set_status(items.property_key("ada"), "NotAvailable")
        TENANTS.put(lease(startsOn="2026-06-01", endsOn="2027-01-31"))
    run_job(adopted)
    assert statuses() == ("Active", "NotAvailable")
    run_job(adopted, "2027-02-01")
    assert statuses() == ("NotActive", "Available")


def test_correcting_the_property_repeats_no_reminder(world):
    let()
    reminders = []
    for paid in ({}, {"propertyId": "elsewhere"}):
        TENANTS.put(payment(until=DUE_END, **OLD, **paid))
        world.settle()
        run_job(world)
        reminders.append(len(texts("reminder")))
    assert reminders == [1, 1]


def test_a_property_that_is_made_again_as_unavailable_stays_off_the_market(world):
    let()
    TENANTS.put_many([payment(until=DUE_END), move_out(on=DUE_END)])
    world.settle()
    TENANTS.delete(items.property_key("ada"))
    world.wait(100 * 86400)
    TENANTS.put(items.new_property("ada") | {"status": "NotAvailable"})
    world.settle()
    run_job(world)
    assert statuses() == ("NotActive", "NotAvailable")


def test_a_name_that_sqs_would_refuse_is_still_texted(world):
    TENANTS.put(items.new_tenant("ada", "Ada\uffff", "+12025550143"))
    TENANTS.put(payment())
    world.settle()
    assert ["Ada\uffff" in sms.text for sms in world.services.texts] == [True]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (2, 0, 1)])
def test_a_notify_on_that_a_payment_once_explained_is_no_lease_in_any_order(world, order):
    let(**DUE)
    world.settle()
    with unseen(world):
        for day in (4, 2, 1):
            TENANTS.put(payment(until=DUE_END.replace(day=day)))
    records = world.records[TENANTS.name][-3:]
    for number in order:
        world.invoke("UpdateTenantStatus", {"Records": [records[number]]})
    assert notify_on() == epoch_seconds(date(2027, 1, 1))


def test_an_adopted_tenant_who_is_long_overdue_still_lives_there(adopted):
    with unseen(adopted):
        let(status="Active")
        set_status(items.property_key("ada"), "Not Available")
        TENANTS.put(payment(until=date(2026, 6, 1), **OLD))
    assert run_job(adopted) == []
    assert statuses() == ("Active", "Not Available")
    write(adopted, move_out(on=date(2027, 1, 1)))
    assert statuses() == ("NotActive", "Available")


def test_an_adopted_payment_earns_no_receipt_when_edited_but_a_corrected_new_one_does(adopted):
    with unseen(adopted):
        let()
        TENANTS.put(payment(paidOn="2026-12-30"))
    write(adopted, payment(paidOn="2026-12-30", amount=1300))
    assert said(adopted) == []
    write(adopted, payment(number=2, amount="?"), payment(number=2, amount=70))
    assert ["of 70." in words for words in said(adopted)] == [True]


@pytest.mark.parametrize("repair_first", [False, True])
def test_one_who_had_just_left_under_the_old_system_is_not_brought_back(adopted, repair_first):
    with unseen(adopted):
        let()
        TENANTS.put(payment(until=date(2026, 12, 31), **OLD))
    Operator(adopted).verify(repair=repair_first)
    assert (run_job(adopted), statuses()) == ([], ("NotActive", "Available"))
