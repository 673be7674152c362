"""Each alarm rings when its trouble happens, and none rings on a healthy stack."""

import json
import math
import time
from contextlib import contextmanager
from datetime import timedelta

import pytest

from afterwrite.core import telemetry
from afterwrite_cli import project
from afterwrite_prove import faults
from tests.behaviour.cloudwatch import CloudWatch
from tests.behaviour.writes import CHATS, TENANTS, group, let, message, payment, people
from tests.template.resources import FUNCTIONS, TEMPLATE, events, of_type, the_one_in
from tests.world.world import START, World

STREAM_READERS = [function for function, _ in events("DynamoDB")]
QUEUES = {the_one_in(mapping["Queue"]): function for function, mapping in events("SQS")}
DEAD_LETTERS = sorted(set(of_type("AWS::SQS::Queue")) - set(QUEUES))
OF_THE_API = {"Api", "AuthorizeSocket", "TrackSocket", "FanOutStory", "PushMessage", "PushTrip"}

TROUBLES = []


@contextmanager
def watched(monkeypatch, **parameters):
    with World(EnableApi="true", **parameters) as world:
        # Powertools read this variable when the tests imported the layer, before it was set.
        service = world.environment["POWERTOOLS_SERVICE_NAME"]
        monkeypatch.setattr(telemetry._metrics.provider, "service", service)
        yield CloudWatch(world)


@pytest.fixture
def watch(monkeypatch):
    with watched(monkeypatch) as watch:
        yield watch


def rings(alarm, cases=(None,)):
    """Register a trouble. `alarm` is a name, or gives one for each of `cases`."""

    def register(cause):
        for case in cases:
            name = alarm(case) if callable(alarm) else alarm
            arguments = () if case is None else (case,)
            label = "-".join([cause.__name__, *arguments])
            TROUBLES.append(pytest.param(name, cause, arguments, id=label))

    return register


def for_its_group(alarm):
    return lambda function: ("Api" if function in OF_THE_API else "") + alarm


def sample(function):
    return json.loads((project.ROOT / f"events/{function}.json").read_bytes())


def pay(name="ada", **tenant):
    let(name, **tenant)
    TENANTS.put(payment(name))


def crash(event, finished):
    finished(None, RuntimeError())


def offer_a_fresh_record(watch, function):
    record = sample(function)["Records"][0]
    record["dynamodb"]["ApproximateCreationDateTime"] = int(time.time())
    watch.world.streams[function].shards[0].unread.append(record)


@rings(for_its_group("FunctionErrorsAlarm"), sorted(set(FUNCTIONS) - {"WatchMappings"}))
def a_function_crashes_after_most_of_its_time(watch, function):
    began = time.time()
    watch.run(minutes=FUNCTIONS[function]["Timeout"] // 60)
    watch.report(function, {}, began, None, RuntimeError())
    watch.run(minutes=1)


@rings("BugsAlarm")
def a_record_meets_a_bug(watch):
    watch.world.fail("BatchExecuteStatement", lambda call, answer: (200, {}), times=math.inf)
    pay()
    watch.run(minutes=1)


@rings("SetAsideAlarm")
def a_record_is_bad(watch):
    TENANTS.put(payment(amount="?"))
    watch.run(minutes=1)


@rings("RetryingAlarm")
def a_table_is_throttled(watch):
    watch.world.throttle("LedgerTable", seconds=600)
    pay()
    watch.run(minutes=6)


@rings("StreamLagAlarm", STREAM_READERS)
def a_stream_falls_behind(watch, function):
    keep_failing(watch, function)
    watch.run(minutes=9)


def keep_failing(watch, function):
    mapping = watch.world.streams[function]
    invoke = mapping.invoke
    mapping.invoke = lambda event, finished: invoke(event, lambda *_: crash(event, finished))
    offer_a_fresh_record(watch, function)


@rings("AbandonedBatchAlarm")
def lambda_gives_up(watch):
    watch.world.streams["PropagateTrip"].settings["MaximumRetryAttempts"] = 1
    keep_failing(watch, "PropagateTrip")
    watch.run(minutes=6)


@rings("FailureDeliveryAlarm", STREAM_READERS)
def lambda_gives_up_with_nowhere_to_store(watch, function):
    watch.bucket_is_gone = True
    watch.world.streams[function].settings["MaximumRetryAttempts"] = 1
    keep_failing(watch, function)
    watch.run(minutes=1)


@rings("WatchFailingAlarm")
def the_failure_bucket_is_deleted(watch):
    watch.bucket_is_gone = True
    watch.run(minutes=20, every=300)


@rings("WatchFailingAlarm")
def the_watch_is_never_started(watch):
    watch.timer_is_on = False
    watch.run(minutes=20, every=300)


@rings("StoppedMappingAlarm", [*STREAM_READERS, *QUEUES.values()])
def a_mapping_is_disabled(watch, function):
    (watch.world.streams | watch.world.queue_mappings)[function].enabled = False
    watch.run(minutes=15, every=300)


@rings("StoppedMappingAlarm")
def a_mapping_is_deleted(watch):
    watch.mappings.popitem()
    watch.run(minutes=15, every=300)


@rings("StoppedMappingAlarm")
def a_mapping_may_not_read_its_stream(watch):
    watch.last_result = "PROBLEM: The provided execution role does not have permissions"
    watch.run(minutes=15, every=300)


@rings("StoppedMappingAlarm")
def a_table_is_given_a_new_stream(watch):
    watch.ended_streams.add(watch.world.streams["FanOutMessage"].settings["EventSourceArn"])
    watch.run(minutes=15, every=300)


@rings(lambda queue: "SmsBacklogAlarm" if queue == "SmsQueue" else "JobBacklogAlarm", QUEUES)
def a_job_grows_old(watch, queue):
    watch.world.queue_mappings[QUEUES[queue]].enabled = False
    watch.world.services.queues[queue].send("{}")
    watch.run(hours=25 if queue == "SmsQueue" else 2, every=3600)


@rings("DeadLettersAlarm", DEAD_LETTERS)
def a_job_is_a_dead_letter(watch, queue):
    watch.world.services.queues[queue].send("{}")
    watch.run(minutes=1)


@rings("DeadLettersAlarm")
def a_dead_letter_is_listed_three_times_and_left(watch):
    queue = watch.world.services.queues["SmsDeadLetters"]
    queue.send("{}")
    queue.messages[0].receives = 3
    watch.run(minutes=1)
    for day in (1, 2):
        watch.world.move_to(START + timedelta(days=day, minutes=-15))
        watch.run(minutes=20)
    assert watch.rung["DeadLettersAlarm"] == 3


@rings("LateJobsAlarm")
def a_job_is_hidden_again_and_again(watch):
    watch.world.throttle("AccountsTable", seconds=2 * 3600)
    watch.world.services.queues["EraseQueue"].send(sample("EraseAccount")["Records"][0]["body"])
    watch.run(minutes=75, every=300)
    assert "JobBacklogAlarm" not in watch.rung  # SQS's own metric has lost sight of it


@rings("UnknownTextsAlarm")
def a_publish_times_out(watch):
    watch.world.fail("Publish", faults.timeout_after)
    pay()
    watch.run(minutes=1)


@rings("FailedTextsAlarm")
def a_number_is_impossible(watch):
    pay(phone="555")
    watch.run(minutes=1)


@rings("SendingPausedAlarm")
def publish_keeps_failing(watch):
    watch.world.fail("Publish", faults.server_error_before, times=math.inf)
    for number in range(20):
        pay(f"t{number}")
    watch.run(minutes=5)


@rings("SmsSpendAlarm")
def the_month_nears_a_new_accounts_limit(watch):
    for number in range(81):
        pay(f"t{number}")
    watch.run(minutes=2)
    assert "UndeliveredTextsAlarm" not in watch.rung


@rings("UndeliveredTextsAlarm")
def a_text_is_past_the_spend_limit(watch):
    watch.spend_limit = 0
    pay()
    watch.run(minutes=1)


@rings("MissedReminderRunAlarm")
def the_schedule_stops(watch):
    watch.world.fire_schedule()
    watch.run(hours=25, every=3600)
    assert "MissedReminderRunAlarm" not in watch.rung
    watch.run(hours=2, every=3600)


@rings("ApiServerErrorsAlarm")
def the_api_cannot_reach_its_tables(watch):
    watch.world.outage("dynamodb", hours=1)
    for _ in range(3):
        watch.world.start_function("Api", sample("Api"), lambda *_: None)
        watch.run(minutes=1)


@rings("FailedPushesAlarm")
def the_gateway_refuses_pushes(watch):
    watch.world.outage("apigatewaymanagementapi", hours=1)
    connect = sample("TrackSocket")
    connect["requestContext"]["authorizer"]["username"] = "u1"
    watch.world.invoke("TrackSocket", connect)
    group("g", people(2))
    for number in range(3):
        CHATS.put(message("g", number))
        watch.run(minutes=1)


@pytest.mark.parametrize(("alarm", "cause", "arguments"), TROUBLES)
def test_it_rings(watch, alarm, cause, arguments):
    cause(watch, *arguments)
    assert alarm in watch.rung


def test_every_alarm_has_a_trouble_and_tells_the_topic_what_to_do():
    alarms = of_type("AWS::CloudWatch::Alarm")
    assert {trouble.values[0] for trouble in TROUBLES} == set(alarms)
    for alarm in alarms.values():
        assert the_one_in(alarm["AlarmActions"]) == "AlarmTopic"
        assert alarm["AlarmDescription"]
        assert str(alarm).count("MetricStat") <= 10  # CloudWatch's limit


def test_none_rings_on_a_healthy_stack(watch):
    pay()
    group("g", people(400))
    CHATS.put(message("g", 1))
    watch.world.fire_schedule()
    watch.run(minutes=30)
    assert watch.world.services.texts
    assert not watch.rung


def test_a_mapping_that_a_deploy_pauses_rings_nothing(watch):
    watch.world.streams["FanOutMessage"].enabled = False
    watch.run(minutes=2)
    watch.world.streams["FanOutMessage"].enabled = True
    watch.run(minutes=15)
    assert not watch.rung


def test_a_backlog_at_the_default_rate_of_texts_goes_out_and_rings_nothing(monkeypatch):
    rate = str(TEMPLATE["Parameters"]["SmsPerSecond"]["Default"])
    with watched(monkeypatch, SmsPerSecond=rate) as watch:
        for number in range(25):
            pay(f"t{number}")
        watch.run(minutes=2)
        times = [text.at for text in watch.world.services.texts]
        assert len(times) == 25 and max(times) - min(times) >= 23 and not watch.rung
