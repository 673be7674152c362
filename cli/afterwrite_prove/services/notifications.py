"""SNS and EventBridge: what was published, and its delivery to the template's own subscribers."""

import json
import re
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from afterwrite_prove.calls import Call, Reply
from afterwrite_prove.deployment.deployment import Deployment
from afterwrite_prove.errors import NotModelled
from afterwrite_prove.names import ACCOUNT, REGION, Json, arn, last_name
from afterwrite_prove.services.queues import Deduplicator
from afterwrite_prove.triggers.filters import compile_pattern

SNS_OPERATIONS = {"Publish", "PublishBatch", "CheckIfPhoneNumberIsOptedOut"}
EVENT_OPERATIONS = {"PutEvents"}

Deliver = Callable[[str, Json | str, int], None]  # to a function's or queue's ARN, with the hops


class Sms(NamedTuple):
    phone: str
    text: str
    at: float
    attributes: dict[str, str]


class Topics:
    def __init__(self, deployment: Deployment, deliver: Deliver) -> None:
        self.texts: list[Sms] = []
        self.opted_out: set[str] = set()
        self.published: defaultdict[str, list[Json]] = defaultdict(list)  # by the topic's name
        self._deliver, self._count = deliver, 0
        self._subscriptions = list(deployment.subscriptions.values())
        self._deduplicators = defaultdict[str, Deduplicator](lambda: Deduplicator({}))
        for logical_id, topic in deployment.topics.items():
            name = deployment.name(logical_id)
            self._deduplicators[name] = Deduplicator(topic)
            own = {"TopicArn": arn("sns", name)}
            self._subscriptions += [each | own for each in topic.get("Subscription", [])]

    def answer(self, call: Call, hops: int) -> Reply:
        request = call.request
        if call.operation == "CheckIfPhoneNumberIsOptedOut":
            return 200, {"isOptedOut": request["phoneNumber"] in self.opted_out}
        if "PhoneNumber" in request:
            sms = Sms(request["PhoneNumber"], request["Message"], time.time(), _attributes(request))
            self.texts.append(sms)
            return 200, {"MessageId": self._new_id()}
        topic = request.get("TopicArn") or request["TargetArn"]
        if call.operation == "Publish":
            return 200, {"MessageId": self.publish(topic, request, hops)}
        entries = request["PublishBatchRequestEntries"]
        if not 1 <= len(entries) <= 10:
            return call.error(400, "TooManyEntriesInBatchRequest", "A batch has 1 to 10 entries.")
        done = [{"Id": e["Id"], "MessageId": self.publish(topic, e, hops)} for e in entries]
        return 200, {"Successful": done, "Failed": []}

    def publish(self, topic: str, entry: Json, hops: int = 0) -> str:
        name, message_id = last_name(topic), self._new_id()
        if self._deduplicators[name].is_repeat(entry, entry["Message"]):
            return message_id
        fields = {field: entry[field] for field in ("Subject", "Message") if field in entry}
        self.published[name].append(fields | {"MessageAttributes": _attributes(entry)})
        notification = fields | {
            "Type": "Notification",
            "MessageId": message_id,
            "TopicArn": topic,
            "Timestamp": _now(),
            "MessageAttributes": {
                name: {"Type": value["DataType"], "Value": value.get("StringValue")}
                for name, value in entry.get("MessageAttributes", {}).items()
            },
        }
        for each in self._subscriptions:
            if each["TopicArn"] == topic and _wants(each, entry):
                self._deliver(each["Endpoint"], _as_delivered(each, notification), hops)
        return message_id

    def _new_id(self) -> str:
        self._count += 1
        return _id(f"message {self._count}")


class Buses:
    def __init__(self, deployment: Deployment, deliver: Deliver) -> None:
        self.events: list[Json] = []  # the entries, as they were put
        self._deliver = deliver
        rules = deployment.rules.values()
        self._rules = [r for r in rules if "EventPattern" in r and r.get("State") != "DISABLED"]

    def answer(self, call: Call) -> Reply:
        if not 1 <= len(call.request["Entries"]) <= 10:
            return call.error(400, "ValidationException", "A request has 1 to 10 entries.")
        results = [self.put(entry) for entry in call.request["Entries"]]
        return 200, {"Entries": results, "FailedEntryCount": sum("ErrorCode" in r for r in results)}

    def put(self, entry: Json) -> Json:
        """Lambda's loop detection does not follow an event, so its count of hops starts again."""
        if not all(entry.get(field) for field in ("Source", "DetailType", "Detail")):
            return {"ErrorCode": "InvalidArgument", "ErrorMessage": "A field is missing."}
        try:
            detail = dict(json.loads(entry["Detail"]))
        except (ValueError, TypeError):
            return {"ErrorCode": "MalformedDetail", "ErrorMessage": "Detail is malformed."}
        self.events.append(dict(entry))
        event = bus_event(entry["Source"], entry["DetailType"], detail, f"{len(self.events)}")
        for rule in self._rules:
            if bus_of(rule) == bus_of(entry) and compile_pattern(rule["EventPattern"])(event):
                for target in rule.get("Targets", []):
                    self._deliver(target["Arn"], target_input(target, event), 0)
        return {"EventId": event["id"]}


def bus_of(entry: Json) -> str:
    return last_name(entry.get("EventBusName", "default"))


def bus_event(source: str, detail_type: str, detail: Json, seed: str) -> Json:
    return {
        "version": "0",
        "id": _id(f"event {seed}"),
        "detail-type": detail_type,
        "source": source,
        "account": ACCOUNT,
        "time": _now(),
        "region": REGION,
        "resources": [],
        "detail": detail,
    }


def target_input(target: Json, event: Json) -> Any:
    """What a rule's or a schedule's target is given."""
    if "InputPath" in target:
        return _at(event, target["InputPath"])
    if "InputTransformer" in target:
        return _transformed(event, **target["InputTransformer"])
    if "Input" not in target:
        return event
    text = target["Input"].replace("<aws.scheduler.scheduled-time>", event["time"])
    given: Json = json.loads(text.replace("<aws.scheduler.execution-id>", event["id"]))
    return given


def _at(event: Any, path: str) -> Any:
    if not re.fullmatch(r"\$(\.[\w-]+)*", path):
        raise NotModelled(f"A rule's path {path} is not modelled.")
    for name in path.split(".")[1:]:
        event = event.get(name) if isinstance(event, dict) else None
    return event


def _transformed(event: Json, **transformer: Any) -> Any:
    """A variable inside a JSON string is its text there. Anywhere else it is a JSON value."""
    paths, template = transformer.get("InputPathsMap", {}), transformer["InputTemplate"]

    def filled(found: re.Match[str]) -> str:
        if found[1] not in paths:
            return found[0]
        value = _at(event, paths[found[1]])
        is_quoted = len(re.findall(r'(?<!\\)"', template[: found.start()])) % 2
        return json.dumps(str(value or ""))[1:-1] if is_quoted else json.dumps(value)

    return parsed_if_json(re.sub(r"<([\w-]+)>", filled, template))


def _wants(subscription: Json, entry: Json) -> bool:
    if "FilterPolicy" not in subscription:
        return True
    matches = compile_pattern(subscription["FilterPolicy"])
    if subscription.get("FilterPolicyScope") == "MessageBody":
        return matches(parsed_if_json(entry["Message"]))
    attributes = entry.get("MessageAttributes", {}).items()
    return matches(
        {
            name: text if its["DataType"] == "String" else parsed_if_json(text)
            for name, its in attributes
            if (text := its.get("StringValue"))
        }
    )


def parsed_if_json(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _as_delivered(subscription: Json, notification: Json) -> Json | str:
    if subscription["Protocol"] == "lambda":
        return {"Records": [{"EventSource": "aws:sns", "EventVersion": "1.0", "Sns": notification}]}
    is_raw = str(subscription.get("RawMessageDelivery")).lower() == "true"
    return str(notification["Message"]) if is_raw else notification


def _attributes(entry: Json) -> dict[str, str]:
    attributes = entry.get("MessageAttributes", {}).items()
    return {name: its.get("StringValue", its.get("BinaryValue")) for name, its in attributes}


def _id(seed: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{seed} {time.time()}"))


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
