"""Check that the functions will be invoked, and that someone will hear if they are not."""

from collections.abc import Iterator
from functools import partial

from afterwrite.core import aws
from afterwrite_cli.doctor.deployment import Deployment
from afterwrite_cli.doctor.findings import Check, Verdict, fine, listed, unknown, wrong

# Jobs can keep their places for minutes. A stream's batch is brief, and one that is throttled only
# waits its turn, so the streams can share a few.
_SHARED_BY_STREAMS = 3


def checks(deployment: Deployment) -> Iterator[Check]:
    """Give the checks of concurrency, alarm subscribers, the event bus and each mapping."""
    yield Check("lambda concurrency", partial(_concurrency, deployment), needs_aws=True)
    yield Check("alarm subscribers", partial(_subscribers, deployment), needs_aws=True)
    if deployment.has("WriteEvents"):
        yield Check("event bus", partial(_event_bus, deployment.parameters["EventBusName"]))
    for trigger in deployment.triggers:
        if name := deployment.deployed.get(trigger.function):
            yield Check(f"{trigger.function} mapping", partial(_mapping, name))


def _concurrency(deployment: Deployment) -> Verdict:
    limits = aws.client("lambda").get_account_settings()["AccountLimit"]
    free = limits["UnreservedConcurrentExecutions"]
    queues = sum(trigger.concurrency for trigger in deployment.triggers if not trigger.table)
    streams = sum(trigger.concurrency for trigger in deployment.triggers if trigger.table)
    needed = deployment.has("Api") + queues + min(streams, _SHARED_BY_STREAMS)
    state = (
        f"Lambda lets {free} invocations run at once, for all of the account's functions, and this "
        f"stack needs {needed}"
    )
    if free < needed:
        return wrong(
            f"{state}, so under load it is throttled and falls behind",
            'Ask for more "Concurrent executions" in Service Quotas',
        )
    return fine(f"{state}.")


def _subscribers(deployment: Deployment) -> Verdict:
    topic = deployment.deployed.get("AlarmTopic")
    found = (
        listed("sns", "list_subscriptions_by_topic", "Subscriptions", TopicArn=topic)
        if topic
        else []
    )
    # One that is pending, or was cancelled, has a word in place of its ARN.
    if confirmed := [each for each in found if each["SubscriptionArn"].startswith("arn:")]:
        return fine(f"The alarms' topic has confirmed subscribers: {len(confirmed)}.")
    if not deployment.parameters["AlarmEmail"]:
        return wrong("Nobody receives alarms", "Deploy with AlarmEmail, or subscribe to AlarmTopic")
    if not topic:
        return unknown("After the deploy, confirm the mail that SNS sends to AlarmEmail.")
    return wrong(
        "Nobody receives alarms, as no subscription is confirmed",
        "Follow the link that SNS mailed to AlarmEmail, or request it again in the SNS console",
    )


def _event_bus(name: str) -> Verdict:
    events = aws.client("events")
    try:
        events.describe_event_bus(Name=name)
    except events.exceptions.ResourceNotFoundException:
        return wrong(
            f"There is no bus {name}, so events are lost", "Create it, or correct EventBusName"
        )
    return fine(f"Events go to the bus {name}.")


def _mapping(function: str) -> Verdict:
    mappings = listed(
        "lambda", "list_event_source_mappings", "EventSourceMappings", FunctionName=function
    )
    then_repair = "then run: afterwrite verify --repair"
    if not mappings:
        return wrong(
            "Its mapping has been deleted, so nothing invokes it",
            f"Create it again as the template has it, {then_repair}",
        )
    mapping = next((each for each in mappings if each["State"] == "Enabled"), mappings[0])
    if mapping["State"] in ("Creating", "Enabling", "Updating"):
        return unknown(f"Its mapping is {mapping['State']}. Look again in a minute.")
    if mapping["State"] != "Enabled":
        return wrong(
            f"Its mapping is {mapping['State']}, so nothing invokes it",
            f"Run: aws lambda update-event-source-mapping --enabled --uuid {mapping['UUID']}; "
            f"if it was off for a day, {then_repair}",
        )
    if (result := mapping.get("LastProcessingResult", "")).startswith("PROBLEM"):
        return wrong(f"Lambda reports {result}", "Find the cause with: afterwrite logs")
    return fine("Its mapping is enabled.")
