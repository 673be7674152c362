"""A text is true when it goes, and one that did not go is named."""

from decimal import Decimal

import pytest

from afterwrite.core.items import key_in
from afterwrite.rentals import payment_statuses
from afterwrite.rentals.attention import queue_missed_receipts
from afterwrite.rentals.items import tenant_key
from afterwrite.rentals.tables import Rentals
from tests.behaviour.landlord import lease, paid, published, run_job, said, status_of, unseen, write
from tests.behaviour.writes import TENANTS, let, statuses, texts
from tests.world.ops import Operator
from tests.world.world import World

YEAR = {"expiresOn": "2028-01-04"}


@pytest.fixture
def world():
    with World(EventBusName="default", PaidStatuses="Bezahlt, in the bank") as world:
        let()
        world.settle()
        yield world


def pay_while_sending_fails(world):
    world.throttle("dynamodb", seconds=300, function="SendSms")
    TENANTS.put(paid(1200, **YEAR))
    world.run_for(30)
    assert ([text.status for text in texts()], said(world)) == (["queued"], [])


def held_back(world, item):
    """The record of a write that the functions have not had."""
    with unseen(world):
        TENANTS.put(item)
    return {"Records": [world.records[TENANTS.name][-1]], "redrive": True}


@pytest.mark.parametrize("the_stream_has_it", [True, False])
def test_a_payment_that_is_refunded_before_its_receipt_goes_gets_none(world, the_stream_has_it):
    pay_while_sending_fails(world)
    if not the_stream_has_it:
        world.streams = {}
    TENANTS.delete(key_in(paid(1200)))
    world.settle()
    assert (said(world), ["refunded" in text.reason for text in texts()]) == ([], [True])


def test_a_payment_that_is_corrected_before_its_receipt_goes_gets_the_new_words(world):
    pay_while_sending_fails(world)
    write(world, paid(1250, expiresOn="2027-06-30"))
    words = "Hi Ada, we received your rent payment of 1,250. It covers you until 30 Jun 2027."
    assert said(world) == [text.text for text in texts()] == [f"{words} Thank you."]


def test_a_lease_that_the_stream_has_yet_to_bring_changes_a_receipt(world):
    pay_while_sending_fails(world)
    world.streams = {}
    write(world, lease(rent=1500))
    (words,) = said(world)
    assert words.endswith("of 1,200. You still owe 300. Thank you.")


@pytest.mark.parametrize("the_refund_was_heard", [True, False])
def test_an_insert_that_is_redriven_after_the_refund_sends_nothing(world, the_refund_was_heard):
    insert = held_back(world, paid(1200, **YEAR))
    if not the_refund_was_heard:
        world.streams = {}
    TENANTS.delete(key_in(paid(1200)))
    world.run_for(3 * 86400)
    world.invoke("UpdateTenantStatus", insert)
    world.settle()
    assert said(world) == []


@pytest.mark.parametrize(("days_later", "status"), [(2, "sent"), (40, "suppressed")])
def test_a_receipt_whose_record_comes_after_its_period_is_sent_or_listed(world, days_later, status):
    insert = held_back(world, paid(1200, expiresOn="2027-01-05"))
    world.wait(days_later * 86400)
    world.invoke("UpdateTenantStatus", insert)
    world.settle()
    (text,) = texts()
    assert (text.status, status == "sent" or "31 days" in text.reason) == (status, True)


def test_a_receipt_that_an_outage_lost_is_named_with_its_cure(world):
    held_back(world, paid(1200, **YEAR))
    world.wait(2 * 86400)
    Operator(world).verify(repair=True)
    assert (run_job(world), statuses()) == ([], ("Active", "NotAvailable"))
    assert ["reminders --receipts" in cure for cure in status_of(world).needs_attention] == [True]
    for _ in range(2):
        queue_missed_receipts(Rentals.load(), dry_run=False)
        world.settle()
    assert (len(said(world)), status_of(world).needs_attention) == (1, [])


def test_a_reminder_that_a_renewal_suppressed_goes_when_the_renewal_bounces(world):
    write(world, paid(1200, paidOn="2026-12-11", expiresOn="2027-01-11", imported=True))
    world.throttle("dynamodb", seconds=300, function="SendSms")
    world.fire_schedule()
    world.run_for(30)
    write(world, paid(1200, number=2, imported=True, **YEAR))
    assert [text.status for text in texts()] == ["suppressed"]
    write(world, paid(1200, number=2, imported=True, status="bounced", **YEAR))
    assert ["paid until 11 Jan 2027" in words for words in run_job(world, "2027-01-05")] == [True]


@pytest.mark.parametrize("status", ["failed", "PENDING", " Declined ", "charged-back"])
def test_a_payment_that_did_not_arrive_counts_only_once_it_does(world, status):
    write(world, paid(1200, status=status, **YEAR))
    assert (statuses(), texts()) == (("NotActive", "Available"), [])
    assert published(world, "PaymentReceived") == Operator(world).failures() == []
    write(world, paid(1200, status="Succeeded", **YEAR), paid(1200, status="settled", **YEAR))
    world.redeliver()
    world.settle()
    assert (statuses(), len(said(world))) == (("Active", "NotAvailable"), 1)
    (event,) = published(world, "PaymentReceived")
    assert (event["tenantId"], event["paymentId"], event["amount"]) == ("ada", "1", "1200")


def test_a_status_of_the_landlords_own_counts_and_any_other_is_set_aside_by_name(world):
    write(world, paid(1, status="IN THE BANK", **YEAR), paid(2, number=2, status="maybe", **YEAR))
    assert len(said(world)) == 1
    assert ["'maybe'" in each.reason for each in Operator(world).failures()] == [True, True]


def test_an_amount_with_three_decimals_is_not_taken_for_thousands(world):
    write(world, paid(Decimal("999.996"), **YEAR))
    assert ["of 999.996." in words for words in said(world)] == [True]


def test_an_old_copy_of_the_tenant_does_not_keep_back_a_post_dated_receipt(world):
    old_copy = TENANTS.get(tenant_key("ada"))
    write(world, paid(1200, paidOn="2027-01-10", expiresOn="2027-02-10"))
    world.wait(7 * 86400)
    late = held_back(world, old_copy)
    assert run_job(world) == []
    world.invoke("UpdateTenantStatus", late)
    world.settle()
    assert ["1,200" in words for words in said(world)] == [True]


def test_a_post_dated_payment_that_is_still_running_gets_its_receipt_from_a_late_run(world):
    write(world, paid(1200, paidOn="2027-01-20", **YEAR))
    assert (said(world), len(run_job(world, "2027-03-01"))) == ([], 1)


def test_a_payment_of_zero_earns_no_receipt(world):
    write(world, paid(0, **YEAR))
    assert texts() == []


def test_a_payment_is_redriven_once_its_status_is_known(world, monkeypatch):
    write(world, paid(1200, status="maybe", **YEAR))
    monkeypatch.setattr(payment_statuses, "_PAID", "maybe")
    assert Operator(world).redrive() == []
    world.settle()
    assert (statuses(), len(said(world))) == (("Active", "NotAvailable"), 1)


@pytest.mark.parametrize("status", ["bounced", "an unknown word"])
def test_a_payment_that_is_spoilt_while_its_balance_is_read_gets_no_receipt(world, status):
    def bounce_first(call, answer):
        world.put(TENANTS.name, paid(50, status=status))
        return answer(call)

    write(world, lease())
    bounce = world.fail("Query", bounce_first, function="SendSms")
    write(world, paid(50))
    assert (bounce.struck, said(world)) == (1, [])
