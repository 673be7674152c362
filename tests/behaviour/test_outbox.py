"""The life of a text's record, with a last check of the test's own."""

import json
import re
import time
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterwrite.core.errors import BadRecord, TryAgain
from afterwrite.sms import forgetting
from afterwrite.sms.last_check import NoLongerDue, Ready, TenantGone, Withheld
from afterwrite.sms.outbox import Outbox
from afterwrite.sms.records import Text
from afterwrite.sms.sender import send_texts
from tests.world.world import World

DAY = 86400
PHONE = "+12025550143"
CONTEXT = SimpleNamespace(
    function_name="SendSms", aws_request_id="request", get_remaining_time_in_millis=lambda: 120_000
)


def text(text_id="one", tenant="ada", words="Ada owes 1200"):
    return Text(id=text_id, kind="reminder", tenant_id=tenant, text=words, context={"on": "monday"})


def send(world, answer=Ready(PHONE)):  # noqa: B008 (it is immutable)
    """Hand every job to a sender whose last check gives, or raises, `answer`."""

    def last_check(checked):
        if isinstance(answer, Exception):
            raise answer
        return answer(checked) if callable(answer) else answer

    queue = world.services.queues["SmsQueue"]
    records = [{"messageId": job.id, "body": job.body} for job in queue.messages]
    queue.messages.clear()
    assert send_texts({"Records": records}, CONTEXT, last_check) == {"batchItemFailures": []}
    return [sms.text for sms in world.services.texts]


def stored(text_id="one"):
    return Outbox.load().known([text_id])[text_id]


def everything_stored(world):
    jobs = [job.body for job in world.services.queues["SmsQueue"].messages]
    stored = json.dumps([world.items("SmsTable"), jobs], default=str)
    return re.sub("[0-9a-f-]{32,}", "", stored)  # a random id can spell "ada"


@pytest.fixture
def outbox(world):
    return Outbox.load()


def test_a_text_goes_with_the_words_of_its_last_check(world, outbox):
    outbox.queue([text()])
    assert send(world, Ready(PHONE, "Ada owes 900")) == [stored().text] == ["Ada owes 900"]


def test_a_job_holds_no_words(world, outbox):
    outbox.queue([text()])
    assert "1200" not in world.services.queues["SmsQueue"].messages[0].body
    assert send(world) == ["Ada owes 1200"]


def test_a_text_that_was_no_longer_due_goes_when_it_is_due_again(world, outbox):
    outbox.queue([text()])
    assert send(world, NoLongerDue("it was paid")) == []
    assert stored().reason == "no longer due: it was paid"
    again = text(words="Ada owes 1300")
    assert (outbox.wanted(["one"]), outbox.would_queue([again])) == ({"one"}, [again])
    assert [new.id for new in outbox.queue([again])] == ["one"]
    assert send(world) == ["Ada owes 1300"]
    assert (outbox.wanted(["one"]), outbox.queue([again])) == (set(), [])


def test_a_text_that_falls_due_again_during_its_last_check_still_goes(world, outbox):
    outbox.queue([text()])
    checks = []

    def overtaken(_):
        checks.append(1)
        if len(checks) > 1:
            return Ready(PHONE)
        outbox.queue([text()])
        raise NoLongerDue("it is pending")

    assert send(world, overtaken) == ["Ada owes 1200"]
    assert len(send(world)) == 1


def test_a_sent_text_that_is_resent_in_vain_never_goes_by_itself(world, outbox):
    outbox.queue([text()])
    send(world)
    outbox.resend(stored())
    send(world, NoLongerDue("it was paid"))
    assert (outbox.queue([text()]), len(send(world))) == ([], 1)


def test_a_decision_about_a_text_that_has_changed_since_is_refused(world, outbox):
    outbox.queue([text()])
    seen = stored()
    send(world)
    for decide in (outbox.resend, outbox.dismiss):
        with pytest.raises(TryAgain, match="just changed"):
            decide(seen)
    assert (stored().status, len(send(world))) == ("sent", 1)


def test_a_text_can_be_recorded_as_suppressed_but_a_record_is_never_replaced(world, outbox):
    outbox.queue([text("sent")])
    send(world)
    outbox.suppress([text("late"), text("sent")], "it is too late")
    assert (stored("late").status, stored("late").reason) == ("suppressed", "it is too late")
    assert (stored("sent").status, outbox.queue([text("late")])) == ("sent", [])
    assert list(outbox.unsent()) == []


def test_a_tenants_texts_come_oldest_first(world, outbox):
    for text_id, tenant in (("b", "ada"), ("c", "bo"), ("a", "ada")):
        outbox.queue([text(text_id, tenant)])
    assert [found.id for found in outbox.of_tenant("ada")] == ["b", "a"]


def test_a_forgotten_tenant_leaves_only_markers_that_still_stop_a_second_send(world, outbox):
    for text_id, phone in (("sent", PHONE), ("failed", "555")):
        outbox.queue([text(text_id)])
        send(world, Ready(phone))
    outbox.queue([text("waiting"), text("other", "bo", "Bo owes 5")])
    assert (outbox.forget("ada"), outbox.forget("ada")) == (3, 0)
    assert outbox.queue([text("sent"), text("failed")]) == []
    assert send(world) == ["Ada owes 1200", "Bo owes 5"]
    for private in ("ada", "owes 1200", "Ada"):
        assert private not in everything_stored(world)
    assert (outbox.of_tenant("ada"), list(outbox.unsent())) == ([], [])
    with pytest.raises(BadRecord, match="lost its words"):
        outbox.resend(stored("failed"))


def test_a_text_for_a_tenant_who_is_gone_loses_its_words_at_the_last_check(world, outbox):
    outbox.queue([text()])
    assert send(world, TenantGone()) == []
    assert "ada" not in everything_stored(world).lower()


def test_words_are_kept_for_90_days_after_a_text_is_finished(world, outbox):
    outbox.queue([text()])
    world.wait(2 * DAY)
    send(world)
    world.wait(89 * DAY)
    outbox.tidy()
    assert stored().text == "Ada owes 1200"
    world.wait(2 * DAY)
    outbox.tidy()
    assert "ada" not in everything_stored(world).lower()
    assert (stored().status, outbox.queue([text()])) == ("sent", [])


def test_a_text_that_was_left_without_a_job_gets_one(world, outbox):
    outbox.queue([text()])
    world.services.queues["SmsQueue"].messages.clear()
    outbox.tidy()
    assert send(world) == []
    world.wait(DAY)
    outbox.tidy()
    assert send(world) == ["Ada owes 1200"]


def test_forgetting_waits_for_an_index_that_is_still_being_built(world, outbox, monkeypatch):
    outbox.queue([text()])
    monkeypatch.setattr(forgetting, "TENANT_INDEX", "NotThereYet")
    outbox.tidy()
    with pytest.raises(TryAgain, match="cannot be read yet"):
        outbox.forget("ada")


def earlier_record(text_id, status, **attributes):
    """As the first release stored it."""
    return {
        "id": text_id,
        "kind": "reminder",
        "tenantId": "ada",
        "text": "Ada owes 1200",
        "canWait": False,
        "context": {"daysAhead": 0},
        "status": status,
        "queuedAt": int(time.time() * 1000),
    } | attributes


def test_records_and_jobs_of_the_first_release_are_understood(world, outbox):
    waiting = earlier_record("waiting", "queued", unsent="queued")
    not_due = "no longer due: the tenant has paid, or its day has passed"
    outbox.records.put_many(
        [
            waiting,
            earlier_record("sent", "sent", claim="c", claimedAt=int(time.time())),
            earlier_record("lapsed", "suppressed", reason=not_due),
            earlier_record("failed", "failed", unsent="failed", reason=f"{PHONE} is not valid"),
            {"id": "pace", "nextTurn": 1},
        ]
    )
    job = {"id": "waiting", "text": waiting | {"queuedAt": 0}}
    world.services.queues["SmsQueue"].send(json.dumps(job))
    assert [new.id for new in outbox.queue([text("sent"), text("lapsed")])] == ["lapsed"]
    assert len(send(world)) == 2
    world.wait(91 * DAY)
    outbox.tidy()
    assert "ada" not in everything_stored(world).lower()
    assert PHONE not in everything_stored(world)
    assert [each.id for each in outbox.unsent()] == ["failed"]


STEPS = ("queue", "queue", "go", "not due", "withhold", "gone", "forget", "dismiss", "age", "echo")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(STEPS), min_size=3, max_size=10))
def test_in_any_history_a_text_goes_once_at_most_and_only_if_nothing_ended_it(steps):
    answers = {"go": Ready(PHONE), "not due": NoLongerDue("paid"), "gone": TenantGone()}
    with World() as world:
        outbox, queue, state = Outbox.load(), world.services.queues["SmsQueue"], None
        for step in steps:
            if step == "queue":
                assert len(outbox.queue([text()])) == (state in (None, "lapsed"))
                state = "queued" if state in (None, "lapsed") else state
            elif step == "forget":
                outbox.forget("ada")
                state = "lapsed" if state == "queued" else state
            elif step == "dismiss" and state in ("queued", "lapsed"):
                outbox.dismiss(stored())
                state = "ended"
            elif step == "age":
                world.wait(100 * DAY)
                outbox.tidy()
            elif step == "echo":
                for job in list(queue.sent):
                    queue.send(job.body)
            elif step != "dismiss":
                send(world, answers.get(step, Withheld("opted out")))
                if state == "queued":
                    state = {"go": "sent", "withhold": "ended"}.get(step, "lapsed")
            assert len(world.services.texts) == (state == "sent")
