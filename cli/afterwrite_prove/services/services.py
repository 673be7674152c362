"""All the services of one stack, and which of them answers a call."""

import io
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any, Protocol

from botocore.response import StreamingBody

from afterwrite_prove.calls import Call, Reply
from afterwrite_prove.deployment.deployment import Deployment
from afterwrite_prove.errors import NotModelled
from afterwrite_prove.names import Json, last_name
from afterwrite_prove.services import buckets, notifications, queues, sockets, stubs, tables

MODELLED = {
    "dynamodb": tables.OPERATIONS,
    "sqs": queues.OPERATIONS,
    "s3": buckets.OPERATIONS,
    "sns": notifications.SNS_OPERATIONS,
    "events": notifications.EVENT_OPERATIONS,
    "apigatewaymanagementapi": sockets.OPERATIONS,
    "lambda": {"Invoke"},
}


class Invoker(Protocol):
    left_out: Collection[str]

    def invoke(self, function: str, event: Any) -> tuple[Any, BaseException | None]: ...

    def invoke_later(self, function: str, event: Any, *, hops: int = 0) -> None: ...


class Services:
    """A queue, topic or bucket from outside the template exists as soon as it is used."""

    def __init__(
        self,
        deployment: Deployment,
        on_record: Callable[[str, Json], None],
        invoker: Invoker,
        replies: Mapping[str, Json],
    ) -> None:
        self._deployment, self._invoker = deployment, invoker
        name = deployment.name
        self.tables = tables.Tables(
            {name(t): its for t, its in deployment.tables.items()}, on_record
        )
        self.queues = {  # by logical id
            logical_id: queues.Queue(name(logical_id), settings, self.queue)
            for logical_id, settings in deployment.queues.items()
        }
        self.buckets = defaultdict[str, buckets.Bucket](buckets.Bucket)  # by name
        self.topics = notifications.Topics(deployment, self.deliver)
        self.buses = notifications.Buses(deployment, self.deliver)
        self.sockets = sockets.Sockets()
        self.stubs = stubs.Stubs(replies)
        self.texts, self.opted_out = self.topics.texts, self.topics.opted_out
        self.events = self.buses.events

    def queue(self, name: str) -> queues.Queue:
        found = next((queue for queue in self.queues.values() if queue.name == name), None)
        return found or self.queues.setdefault(name, queues.Queue(name, {}, self.queue))

    def is_modelled(self, call: Call) -> bool:
        """If not, a stub answers it."""
        if call.operation not in MODELLED.get(call.service, ()):
            return False
        if call.service != "lambda":
            return True
        function = self._deployment.function_of(call.request["FunctionName"])
        return function is not None and function not in self._invoker.left_out

    def answer(self, call: Call, hops: int = 0) -> Reply:
        try:
            return self._answer(call, hops)
        except (LookupError, AttributeError) as error:  # which must not look like the handler's
            raise NotModelled(
                f"This form of {call.operation} is not modelled: {error!r}"
            ) from error

    def _answer(self, call: Call, hops: int) -> Reply:
        if not self.is_modelled(call):
            return self.stubs.answer(call)
        match call.service:
            case "dynamodb":
                return self.tables.answer(call.operation, call.request)
            case "sqs":
                return self.queue(call.targets()[0]).answer(call, hops)
            case "s3":
                return self.buckets[call.request["Bucket"]].answer(call)
            case "sns":
                return self.topics.answer(call, hops)
            case "events":
                return self.buses.answer(call)
            case "lambda":
                return self._invoke(call.request, hops)
        return self.sockets.answer(call)

    def deliver(self, target_arn: str, payload: Json | str, hops: int = 0) -> None:
        """As AWS itself does, to a subscriber or a destination. Other kinds get nothing."""
        text = payload if isinstance(payload, str) else json.dumps(payload)
        if function := self._deployment.function_of(target_arn):
            self._invoker.invoke_later(function, payload, hops=hops)
        elif ":sqs:" in target_arn:
            self.queue(last_name(target_arn)).send(text, hops)
        elif ":sns:" in target_arn:
            self.topics.publish(target_arn, {"Message": text}, hops)

    def _invoke(self, request: Json, hops: int) -> Reply:
        name, event = request["FunctionName"], json.loads(request.get("Payload") or "{}")
        function = self._deployment.function_of(name) or name
        if request.get("InvocationType") == "Event":
            self._invoker.invoke_later(function, event, hops=hops)
            return 202, {"StatusCode": 202, "Payload": _stream("")}
        response, error = self._invoker.invoke(function, event)
        if error is None:
            return 200, {"StatusCode": 200, "Payload": _stream(json.dumps(response))}
        payload = json.dumps({"errorType": type(error).__name__, "errorMessage": str(error)})
        return 200, {"StatusCode": 200, "FunctionError": "Unhandled", "Payload": _stream(payload)}


def _stream(text: str) -> StreamingBody:
    return StreamingBody(io.BytesIO(text.encode()), len(text.encode()))
