import json

import pytest

from afterwrite_cli import project
from tests.template.resources import (
    FUNCTIONS,
    RESOURCES,
    TEMPLATE,
    events,
    named_in,
    of_type,
    the_one_in,
)

ALARMS = of_type("AWS::CloudWatch::Alarm")


def watched(metric):
    """The resources that some alarm watches by this metric."""
    queries = [query for alarm in ALARMS.values() for query in alarm.get("Metrics", [])]
    metrics = [query["MetricStat"]["Metric"] for query in queries if "MetricStat" in query]
    return named_in(
        [its for its in [*metrics, *ALARMS.values()] if its.get("MetricName") == metric]
    )


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function_logs_to_its_own_group_with_retention(function):
    group = RESOURCES[the_one_in(FUNCTIONS[function]["LoggingConfig"])]
    assert group["Properties"]["LogGroupName"] == {
        "Fn::Sub": "/aws/lambda/${AWS::StackName}-" + function
    }
    assert group["Properties"]["RetentionInDays"]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function_has_a_sample_event(function):
    assert json.loads((project.ROOT / f"events/{function}.json").read_bytes())


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function_can_be_pointed_at_the_local_stack(function):
    """`sam local invoke` passes only the variables that the template declares."""
    shared = TEMPLATE["Globals"]["Function"]["Environment"]["Variables"]
    variables = shared | FUNCTIONS[function]["Environment"]["Variables"]
    assert variables["AWS_ENDPOINT_URL"] == {"Ref": "EndpointUrl"}


def test_every_functions_errors_raise_an_alarm():
    assert watched("Errors") == set(FUNCTIONS)


def test_every_stream_has_alarms_on_its_lag_and_its_failure_destination():
    readers = {function for function, _ in events("DynamoDB")}
    assert watched("IteratorAge") == readers
    assert watched("DestinationDeliveryFailures") >= readers


def test_every_queue_that_nothing_reads_has_an_alarm_on_its_depth():
    unread = set(of_type("AWS::SQS::Queue")) - named_in([m["Queue"] for _, m in events("SQS")])
    assert unread
    assert watched("ApproximateNumberOfMessagesVisible") >= unread


@pytest.mark.parametrize("alarm", ALARMS)
def test_an_alarm_goes_to_the_topic_with_a_description(alarm):
    assert the_one_in(ALARMS[alarm]["AlarmActions"]) == "AlarmTopic"
    assert ALARMS[alarm]["AlarmDescription"]


def test_a_batch_that_lambda_gives_up_on_raises_an_alarm():
    watching = [
        query["MetricStat"]["Metric"]["Dimensions"][0]["Value"]["Ref"]
        for alarm in ALARMS.values()
        for query in alarm.get("Metrics", [])
        if "OnFailureDestinationDeliveredEventCount" in json.dumps(query)
    ]
    for function, mapping in events("DynamoDB"):
        assert mapping["MetricsConfig"] == {"Metrics": ["EventCount"]}
        assert f"{function}Stream" in watching


@pytest.mark.parametrize(
    ("page", "names"), [("operations.md", ALARMS), ("deploying.md", TEMPLATE["Parameters"])]
)
def test_the_manual_covers_every_alarm_and_parameter(page, names):
    text = (project.ROOT / "docs" / page).read_text(encoding="utf-8")
    assert [name for name in names if f"`{name}`" not in text] == []
