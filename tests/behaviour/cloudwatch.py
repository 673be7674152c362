"""CloudWatch beside a world: the metrics that AWS documents, and the template's alarms on them."""

import json
import re
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime
from functools import partial

from afterwrite_prove.deployment.intrinsics import Resolver
from afterwrite_prove.deployment.translation import translated
from afterwrite_prove.names import arn

TEXT_DOLLARS = 0.01

_STATISTICS = {"Sum": sum, "Maximum": max, "Minimum": min, "SampleCount": len}
_COMPARISONS = {
    "GreaterThanThreshold": float.__gt__,
    "GreaterThanOrEqualToThreshold": float.__ge__,
    "LessThanThreshold": float.__lt__,
}
_SQS_FORGETS_AGE_AT = 3  # receives


def _but_not_before_noon(found, at):
    moment = datetime.fromtimestamp(at, UTC)
    return 0 if moment.hour == 11 and moment.minute >= 50 else found["worst"]


# Each is given the values so far by their ids, None where there is no data, and the period's start.
_EXPRESSIONS = {
    "MAX(METRICS())": lambda found, _: max(filter(_is_data, found.values()), default=None),
    "m1 - m2": lambda found, _: found["m1"] and found["m1"] - found["m2"],
    "IF(HOUR(worst) == 11 AND MINUTE(worst) >= 50, 0, worst)": _but_not_before_noon,
}


def _is_data(value):
    return value is not None


class CloudWatch:
    def __init__(self, world):
        self.world, stack = world, world.deployment
        resolver = Resolver(translated(stack.path), stack.parameters)
        self.alarms = resolver.resources("AWS::CloudWatch::Alarm")
        self.rung = Counter()  # how often each alarm has started to ring
        self.ringing = set()
        self.spend_limit = 1.0
        self.bucket_is_gone, self.timer_is_on = False, True
        self.ended_streams, self.last_result = set(), "OK"
        self.mappings = {  # by UUID
            stack.name(function + event): mapping
            for event, its in (("Stream", world.streams), ("Queue", world.queue_mappings))
            for function, mapping in its.items()
        }
        self._points = defaultdict(list)  # by namespace, metric and dimensions
        self._began, self._logs_read, self._texts_seen, self._next_watch = time.time(), 0, 0, 0
        self._watch_invocations()
        world._answer = partial(self._answer, world._answer)

    def run(self, *, minutes=0, hours=0, every=60):
        for _ in range(int((minutes * 60 + hours * 3600) / every)):
            self._watch_mappings()
            self.world.run_for(every)
            self._sample()
            ringing = {name for name, alarm in self.alarms.items() if self._rings(alarm)}
            self.rung.update(ringing - self.ringing)
            self.ringing = ringing

    def _put(self, namespace, metric, dimensions, value, at=None):
        series = self._points[namespace, metric, frozenset(dimensions.items())]
        series.append((at or time.time(), value))

    def _watch_invocations(self):
        world, start = self.world, self.world.start_function

        def start_function(function, event, finished, **options):
            began = time.time()

            def ended(response, error):
                self.report(function, event, began, response, error)
                finished(response, error)

            start(function, event, ended, **options)

        world.start_function = start_function
        for function, mapping in [*world.streams.items(), *world.queue_mappings.items()]:
            mapping.invoke = partial(start_function, function)
        for function, mapping in world.streams.items():
            mapping.on_failure = partial(self._gave_up, function, mapping.on_failure)

    def report(self, function, event, began, response, error):
        """Lambda reports once an invocation has ended, and dates the report at its start."""
        name = {"FunctionName": self.world.deployment.name(function)}
        self._put("AWS/Lambda", "Invocations", name, 1, began)
        self._put("AWS/Lambda", "Errors", name, int(error is not None), began)
        if written := event.get("Records", [{}])[-1].get("dynamodb"):
            age = began - written["ApproximateCreationDateTime"]
            self._put("AWS/Lambda", "IteratorAge", name, age * 1000, began)
        if function == "Api":
            failed = error is not None or response["statusCode"] >= 500
            api = {"ApiId": self.world.deployment.name("HttpApi")}
            self._put("AWS/ApiGateway", "5xx", api, int(failed))

    def _gave_up(self, function, store, failure):
        if self.bucket_is_gone:
            name = {"FunctionName": self.world.deployment.name(function)}
            self._put("AWS/Lambda", "DestinationDeliveryFailures", name, 1)
        else:
            store(failure)

    def _watch_mappings(self):
        """The rule is off on a local stack, so it is fired here, at its rate."""
        if self.timer_is_on and time.time() >= self._next_watch:
            self._next_watch = time.time() + 300
            self.world.start_function("WatchMappings", {}, lambda *_: None)

    def _answer(self, answer, call, task):
        """The world has no Lambda API, so questions about mappings are answered here."""
        stack = self.world.deployment
        if call.operation == "GetEventSourceMapping":
            uuid = call.request["UUID"]
            assert stack.allows(
                task.function,
                "lambda:GetEventSourceMapping",
                arn("lambda", f"event-source-mapping:{uuid}"),
            )
            if (mapping := self.mappings.get(uuid)) is None:
                return call.error(404, "ResourceNotFoundException")
            state = "Enabled" if mapping.enabled else "Disabled"
            known = {"State": state, "EventSourceArn": mapping.settings["EventSourceArn"]}
            return 200, known | {"LastProcessingResult": self.last_result}
        if call.operation == "DescribeStream":
            stream = call.request["StreamArn"]
            assert stack.allows(task.function, "dynamodb:DescribeStream", stream)
            status = "DISABLED" if stream in self.ended_streams else "ENABLED"
            return 200, {"StreamDescription": {"StreamStatus": status}}
        if call.service == "s3" and self.bucket_is_gone:
            return call.error(404, "NoSuchBucket")
        return answer(call, task)

    def _sample(self):
        world, now = self.world, time.time()
        for logical_id, queue in world.services.queues.items():
            name = {"QueueName": world.deployment.name(logical_id)}
            visible = sum(message.visible_at <= now for message in queue.messages)
            aged = (m.sent_at for m in queue.messages if m.receives < _SQS_FORGETS_AGE_AT)
            self._put("AWS/SQS", "ApproximateNumberOfMessagesVisible", name, visible)
            self._put(
                "AWS/SQS", "ApproximateAgeOfOldestMessage", name, now - min(aged, default=now)
            )
        self._sample_texts()
        logs = world.logs.getvalue()
        for line in map(json.loads, re.findall(r'^\{"_aws".*', logs[self._logs_read :], re.M)):
            self._put_embedded(line)
        self._logs_read = len(logs)

    def _sample_texts(self):
        """Past the spend limit, Publish succeeds and nothing arrives."""
        published = len(self.world.services.texts)
        for number in range(self._texts_seen + 1, published + 1):
            if (spent := number * TEXT_DOLLARS) > self.spend_limit:
                direct = {"PhoneNumber": "PhoneNumberDirect"}
                self._put("AWS/SNS", "NumberOfNotificationsFailed", direct, 1)
            else:
                self._put("AWS/SNS", "SMSMonthToDateSpentUSD", {}, spent)
        self._texts_seen = published

    def _put_embedded(self, line):
        for group in line["_aws"]["CloudWatchMetrics"]:
            dimensions = {name: line[name] for name in group["Dimensions"][0]}
            for name in (metric["Name"] for metric in group["Metrics"]):
                at = line["_aws"]["Timestamp"] / 1000
                self._put(group["Namespace"], name, dimensions, sum(line[name]), at)

    def _rings(self, alarm):
        periods = int(alarm["EvaluationPeriods"])
        breaches = sum(self._breaches(alarm, ago) for ago in range(periods))
        return breaches >= int(alarm.get("DatapointsToAlarm", periods))

    def _breaches(self, alarm, ago):
        if "Metrics" in alarm:
            queries, found = alarm["Metrics"], {}
            for query in queries:
                if its := query.get("MetricStat"):
                    period = its["Period"]
                    found[query["Id"]] = self._value(its["Metric"], its["Stat"], period, ago)
            for query in reversed(queries):  # the first is the alarm's own
                if formula := query.get("Expression"):
                    value = _EXPRESSIONS[formula](found, time.time() - (ago + 1) * period)
                    found[query["Id"]] = value
        else:
            period = alarm["Period"]
            value = self._value(alarm, alarm["Statistic"], period, ago)
        if value is None:
            # The stack is taken to have been healthy before the test began.
            is_watched = time.time() - (ago + 1) * period >= self._began
            return alarm["TreatMissingData"] == "breaching" and is_watched
        return _COMPARISONS[alarm["ComparisonOperator"]](float(value), float(alarm["Threshold"]))

    def _value(self, metric, statistic, period, ago):
        dimensions = frozenset((d["Name"], d["Value"]) for d in metric.get("Dimensions", []))
        series = self._points[metric["Namespace"], metric["MetricName"], dimensions]
        end = time.time() - ago * period
        values = [value for at, value in series if end - period < at <= end]
        return _STATISTICS[statistic](values) if values else None
