"""Texts go at most once, and each one that did not go is listed with its reason."""

import time
from collections import Counter
from datetime import UTC, date, datetime
from itertools import pairwise

import pytest

from afterwrite.core.runner import MOST_RECEIVES
from afterwrite.rentals import items
from afterwrite.sms.outbox import Outbox
from afterwrite.sms.pacing import paused_until
from tests.behaviour.writes import TENANTS, let, payment, texts
from tests.world import faults
from tests.world.ops import Operator
from tests.world.tasks import current_task
from tests.world.world import World


def refused(call, answer):
    return call.error(400, "InvalidParameter")


def throttled_by_another_name(call, answer):
    return call.error(400, "Throttling")


def on_publish(world, fault, times=1):
    left = [fault] * times
    world.intercept = lambda call, answer: (
        left.pop()(call, answer) if left and call.operation == "Publish" else answer(call)
    )


def pay(world, **tenant):
    let(**tenant)
    TENANTS.put(payment())
    world.settle()
    (text,) = texts()
    return text


@pytest.mark.parametrize(
    ("fault", "status", "published", "reason"),
    [
        (faults.throttled, "sent", 1, None),
        (throttled_by_another_name, "sent", 1, None),
        (faults.unreachable, "sent", 1, None),
        (refused, "failed", 0, "InvalidParameter"),
        (faults.timeout_after, "unknown", 1, "may have been sent"),
        (faults.timeout_before, "unknown", 0, "may have been sent"),
        (faults.server_error_after, "unknown", 1, "may have been sent"),
        (faults.death_after, "unknown", 1, "stopped after claiming"),
        (faults.death_before, "unknown", 0, "stopped after claiming"),
    ],
)
def test_each_way_in_which_a_publish_fails(world, fault, status, published, reason):
    on_publish(world, fault, times=3)
    text = pay(world)
    for mapping in world.streams.values():
        mapping.replay(mapping.history)
    world.services.queues["SmsQueue"].send(world.services.queues["SmsQueue"].sent[0].body)
    world.settle()
    assert (text.status, len(world.services.texts)) == (status, published)
    assert text.reason is None if reason is None else reason in text.reason
    assert list(Outbox.load().unsent()) == ([] if status == "sent" else [text])
    assert world.metric(f"{status.title()}Texts") == 1


def test_a_text_that_is_throttled_for_hours_says_so_and_then_goes(world):
    on_publish(world, faults.throttled, times=60)
    let()
    TENANTS.put(payment())
    world.run_for(4 * 3600)
    (text,) = Outbox.load().unsent()
    assert (text.status, "Throttled" in text.reason) == ("queued", True)
    world.settle()
    assert (len(world.services.texts), Operator(world).failures()) == (1, [])


@pytest.mark.parametrize("fault", [faults.death_before, faults.death_after, faults.timeout_after])
def test_a_text_goes_once_if_its_queuer_fails_between_record_and_job(world, fault):
    world.fail("SendMessageBatch", fault, times=1)
    assert (pay(world).status, len(world.services.texts)) == ("sent", 1)


@pytest.mark.parametrize("fault", [faults.timeout_after, faults.server_error_after])
def test_a_claim_whose_reply_is_lost_is_still_ours(world, fault):
    world.fail("BatchExecuteStatement", fault, times=1, function="SendSms")
    assert (pay(world).status, len(world.services.texts)) == ("sent", 1)


def test_a_sent_text_can_be_traced(world):
    world.fail("Publish", lambda call, answer: (answer(call)[0], {"MessageId": "from-sns"}))
    text = pay(world)
    (sms,) = world.services.texts
    assert text.message_id == "from-sns"
    assert text.queued_at <= int(sms.at * 1000) <= text.sent_at < text.queued_at + 5000


def queue_receipts(world, count):
    """They wait in the queue together, as a morning's reminders do."""
    world.intercept = lambda call, answer: (
        faults.denied(call, answer) if current_task().function == "SendSms" else answer(call)
    )
    for number in range(count):
        let(f"t{number}")
        TENANTS.put(payment(f"t{number}"))
    world.run_for(3)
    assert [text.status for text in texts()] == ["queued"] * count
    world.intercept = None
    world.wait(3600)


def publish_fails_for(world, seconds, fault=faults.server_error_before):
    ends = time.time() + seconds
    world.intercept = lambda call, answer: (
        fault(call, answer) if call.operation == "Publish" and time.time() < ends else answer(call)
    )


@pytest.mark.parametrize(
    ("minutes", "fault", "most"),
    [
        (10, faults.server_error_before, 7),
        (10, faults.timeout_before, 7),
        (240, faults.server_error_before, 15),
    ],
)
def test_while_publish_keeps_failing_only_a_few_texts_become_unknown(world, minutes, fault, most):
    queue_receipts(world, 40)
    publish_fails_for(world, minutes * 60, fault)
    world.settle()
    counted = Counter(text.status for text in texts())
    assert 1 <= counted["unknown"] <= most
    assert counted["sent"] == len(world.services.texts) == 40 - counted["unknown"]
    assert (paused_until(Outbox.load().records), Operator(world).failures()) == (None, [])


def test_texts_that_trickle_in_during_a_pause_wait_too(world):
    publish_fails_for(world, 600)
    for number in range(20):
        let(f"t{number}")
        TENANTS.put(payment(f"t{number}"))
        world.run_for(29)
    counted = Counter(text.status for text in texts())
    assert counted == {"unknown": 5, "queued": 15}
    assert all("paused" in text.reason for text in texts() if text.status == "queued")
    world.settle()
    assert len(world.services.texts) == 15


@pytest.mark.parametrize("service", ["dynamodb", "sqs", "sns"])
def test_a_four_hour_outage_needs_no_command(world, service):
    queue_receipts(world, 3)
    for stream in world.streams.values():
        stream.longest_pause = 300  # AWS gives no figure, and each retry costs CPU
    world.outage(service, hours=4)
    let()
    TENANTS.put(payment())
    world.settle()
    assert [text.status for text in texts()] == ["sent"] * 4
    assert (len(world.services.texts), Operator(world).failures()) == (4, [])


def test_a_full_batch_finishes_in_one_invocation_when_every_call_takes_a_second(world):
    queue_receipts(world, 10)
    world.slow(1.0)
    used = world.meter("SendSms")
    world.settle()
    assert (len(world.services.texts), used["invocations"]) == (10, 1)


def test_the_default_rate_is_reached_when_every_call_takes_five_milliseconds(world):
    queue_receipts(world, 40)
    used = world.meter("SendSms")
    world.settle()
    assert used["requests"] <= 40 * 6.35
    moments = [sms.at for sms in world.services.texts]
    assert 39 / (moments[-1] - moments[0]) == pytest.approx(20, rel=0.02)


def test_a_lone_text_costs_its_sender_seven_requests(world):
    pay(world)
    calls = []

    def noting(call, answer):
        if current_task().function == "SendSms":
            calls.append(call.operation)
        return answer(call)

    world.intercept = noting
    TENANTS.put(payment(number=2, until=date(2029, 1, 4)))
    world.wait(1)
    world.settle()
    checks = ["BatchGetItem", "BatchGetItem", "Query", "CheckIfPhoneNumberIsOptedOut"]
    assert calls == [*checks, "BatchExecuteStatement", "Publish", "UpdateItem"]


def test_hold_works_every_text_out_and_only_resend_sends_one():
    with World(SmsMode="hold") as world:
        let("bo", phone="555")
        TENANTS.put(payment("bo"))
        let()
        TENANTS.put(payment())
        world.settle()
        ada, bo = sorted(texts(), key=lambda text: text.tenant_id)
        assert (ada.status, ada.held, "1,200" in ada.text) == ("suppressed", True, True)
        assert (bo.held, "would have failed" in bo.reason) == (True, True)
        for mapping in world.streams.values():
            mapping.replay(mapping.history)
        world.settle()
        assert world.services.texts == []
        Outbox.load().resend(ada)
        world.settle()
        assert [sms.text for sms in world.services.texts] == [ada.text]


def test_a_probe_texts_nobody(world):
    let("afterwrite-probe-1")
    TENANTS.put(payment("afterwrite-probe-1"))
    world.settle()
    assert [(text.status, "probe" in text.reason) for text in texts()] == [("suppressed", True)]
    assert world.services.texts == []


def test_an_empty_sender_id_is_left_out():
    with World(SenderId="") as world:
        pay(world)
    assert world.services.texts[0].attributes == {"AWS.SNS.SMS.SMSType": "Transactional"}


def test_resend_goes_to_the_corrected_number(world):
    text = pay(world, phone="555")
    assert (text.status, "impossible" in text.reason) == ("failed", True)
    TENANTS.update(items.tenant_key("ada"), {"phone": "1 (202) 555-0150"})
    Outbox.load().resend(text)
    world.settle()
    assert [sms.phone for sms in world.services.texts] == ["+12025550150"]


def test_both_kinds_of_opt_out_suppress(world):
    world.services.opted_out.add("+12025550150")
    for name, tenant in {"ours": {"smsOptOut": True}, "sns": {"phone": "+12025550150"}}.items():
        let(name, **tenant)
        TENANTS.put(payment(name))
    world.settle()
    assert [(text.status, "opt" in text.reason) for text in texts()] == [("suppressed", True)] * 2
    assert world.services.texts == []


def test_the_stack_sets_wording_and_sender_and_a_name_stays_text():
    chosen = {"Currency": "USD", "ReceiptText": "{name} paid {amount}", "SenderId": "Elm"}
    with World(OriginationNumber="+12025550100", **chosen) as world:
        TENANTS.put(items.new_tenant("ada", "{amount}", "+12025550143"))
        TENANTS.put(payment())
        world.settle()
    (sms,) = world.services.texts
    assert sms.text == "{amount} paid USD 1,200"
    assert sms.attributes == {
        "AWS.SNS.SMS.SenderID": "Elm",
        "AWS.SNS.SMS.SMSType": "Transactional",
        "AWS.MM.SMS.OriginationNumber": "+12025550100",
    }


def test_the_rate_limit_holds_across_concurrent_senders():
    with World(SmsPerSecond="4") as world:
        for number in range(60):
            let(f"t{number}")
            TENANTS.put(payment(f"t{number}"))
        world.settle()
    moments = [sms.at for sms in world.services.texts]
    assert len(moments) == 60
    # A turn can be taken a few calls late, so neighbours may bunch while the rate holds.
    assert min(later - earlier for earlier, later in zip(moments, moments[4:], strict=False)) > 0.8
    assert sum(later - earlier for earlier, later in pairwise(moments)) > 59 / 4 - 0.2


@pytest.fixture
def at_night():
    """A reminder is queued at 22:00 in New York, the night the clocks go forward."""
    with World(QuietHours="21-08", TimeZone="America/New_York") as world:
        let()
        TENANTS.put(payment(until=date(2027, 4, 13)))
        world.settle()
        world.move_to(datetime(2027, 3, 14, 3, tzinfo=UTC))
        world.fire_schedule()
        world.settle(patience=3600)
        (reminder,) = texts("reminder")
        assert (reminder.status, "quiet hours" in reminder.reason) == ("queued", True)
        yield world


def test_a_reminder_waits_if_slow_calls_could_carry_it_into_quiet_hours():
    with World(QuietHours="21-08") as world:
        let()
        TENANTS.put(payment(until=date(2027, 4, 13)))
        world.settle()
        sender = world.queue_mappings["SendSms"]
        sender.paused_until = datetime(2027, 3, 13, 20, 59, 50, tzinfo=UTC).timestamp()
        world.move_to(datetime(2027, 3, 13, 20, 50, tzinfo=UTC))
        world.fire_schedule()
        world.run_for(60)
        world.slow(5)
        world.settle()
        sent = datetime.fromtimestamp(world.services.texts[-1].at, UTC)
        assert f"{sent:%F %H}" == "2027-03-14 08"


def test_a_reminder_waits_out_quiet_hours(at_night):
    at_night.settle()
    sent = datetime.fromtimestamp(at_night.services.texts[-1].at, UTC)
    assert f"{sent:%F %H:%M}" == "2027-03-14 12:00"


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_reminder_that_is_redriven_in_quiet_hours_goes_when_they_end(at_night, is_stored):
    (job,) = at_night.services.queues["SmsQueue"].messages
    job.visible_at, job.receives = time.time(), MOST_RECEIVES - 1 if is_stored else 1000
    at_night.settle(patience=60)
    operator = Operator(at_night)
    assert len(operator.failures()) == 1
    assert operator.redrive() == operator.failures() == []
    at_night.settle()
    sent = [f"{datetime.fromtimestamp(text.at, UTC):%F %H:%M}" for text in at_night.services.texts]
    assert sent[1:] == ["2027-03-14 12:00"]


def test_a_receipt_does_not_wait_and_its_payment_drops_the_waiting_reminder(at_night):
    TENANTS.put(payment(number=2))
    at_night.settle(patience=60)
    assert len(at_night.services.texts) == 2
    at_night.settle()
    assert [text.status for text in texts("reminder")] == ["suppressed"]
    assert len(at_night.services.texts) == 2
