"""What can go wrong with a call. Each fault takes the call and its true answer, and replies."""

import random
import time
from collections import Counter
from dataclasses import replace

from botocore.exceptions import EndpointConnectionError, ReadTimeoutError

from afterwrite.core.telemetry import RESERVE_SECONDS
from tests.world.tasks import current_task

_THROTTLES = {
    "dynamodb": (400, "ProvisionedThroughputExceededException"),
    "s3": (503, "SlowDown"),
    "sns": (429, "Throttled"),
}
_PUBLISH_RATE = 0.4  # the one call that cannot be made safe to repeat
_STATEMENT_ERRORS = ("ThrottlingError", "InternalServerError", "TransactionConflict")


def throttled(call, answer):
    return call.error(*_THROTTLES.get(call.service, (400, "ThrottlingException")))


def denied(call, answer):
    return call.error(403, "AccessDeniedException")


def unreachable(call, answer):
    raise EndpointConnectionError(endpoint_url="")


def server_error_before(call, answer):
    return call.error(500, "InternalError")


def server_error_after(call, answer):
    answer(call)
    return server_error_before(call, answer)


def timeout_before(call, answer):
    time.sleep(8)
    raise ReadTimeoutError(endpoint_url="")


def timeout_after(call, answer):
    answer(call)
    timeout_before(call, answer)


def death_before(call, answer):
    current_task().die()


def death_after(call, answer):
    answer(call)
    current_task().die()


def deadline(call, answer):
    task = current_task()
    task.times_out_at = min(task.times_out_at, time.time() + RESERVE_SECONDS - 1)
    return answer(call)


ANY_CALL = (
    throttled,
    unreachable,
    server_error_before,
    server_error_after,
    timeout_before,
    timeout_after,
    death_before,
    death_after,
    deadline,
)


class Faults:
    """A world's `intercept`: strikes calls at random, and counts what it did."""

    def __init__(self, world, seed, rate):
        self.world, self.rate = world, rate
        self.random = random.Random(seed)
        self.injected = Counter()
        self.struck = Counter()  # by function
        self.down = set()  # functions whose every call is denied

    def __call__(self, call, answer):
        function = current_task().function
        if function in self.down:
            self.struck[function] += 1
            return denied(call, answer)
        if "IndexName" in call.request and self._is_moving(call) and self._coin():
            fault = self.stale_index
        elif self.random.random() < (_PUBLISH_RATE if call.operation == "Publish" else self.rate):
            special = self._special(call)
            fault = self.random.choice(special if special and self._coin() else ANY_CALL)
        else:
            return answer(call)
        self.injected[fault.__name__] += 1
        self.struck[function] += 1
        return fault(call, answer)

    def _special(self, call):
        return {
            "Query": [self.short_page, self.empty_page],
            "Scan": [self.short_page, self.empty_page],
            "BatchExecuteStatement": [self.partial_statements],
            "BatchGetItem": [self.partial_get],
            "BatchWriteItem": [self.partial_write],
            "SendMessageBatch": [self.partial_send],
            "TransactWriteItems": [self.transaction_conflict],
        }.get(call.operation)

    def short_page(self, call, answer):
        return answer(replace(call, request=call.request | {"Limit": 1}))

    def empty_page(self, call, answer):
        """No items, yet a key to go on from. A first page can only be short."""
        if "ExclusiveStartKey" not in call.request:
            return self.short_page(call, answer)
        return 200, {"Items": [], "LastEvaluatedKey": call.request["ExclusiveStartKey"]}

    def stale_index(self, call, answer):
        with self.world.services.tables.behind(
            call.request["TableName"], self.random.randint(1, 9)
        ):
            return answer(call)

    def partial_statements(self, call, answer):
        responses = []
        for statement in call.request["Statements"]:
            alone = replace(call, request={"Statements": [statement]})
            code = self.random.choice(_STATEMENT_ERRORS) if self._coin() else None
            if code is None or (code == "InternalServerError" and self._coin()):
                (response,) = answer(alone)[1]["Responses"]
            responses.append({"Error": {"Code": code}} if code else response)
        return 200, {"Responses": responses}

    def partial_get(self, call, answer):
        ((table, request),) = call.request["RequestItems"].items()
        done, left = self._split(request["Keys"])
        _, reply = answer(
            replace(call, request={"RequestItems": {table: request | {"Keys": done}}})
        )
        return 200, reply | {"UnprocessedKeys": {table: request | {"Keys": left}} if left else {}}

    def partial_write(self, call, answer):
        ((table, writes),) = call.request["RequestItems"].items()
        done, left = self._split(writes)
        answer(replace(call, request={"RequestItems": {table: done}}))
        return 200, {"UnprocessedItems": {table: left} if left else {}}

    def partial_send(self, call, answer):
        done, left = self._split(call.request["Entries"], least=0)
        reply = answer(replace(call, request=call.request | {"Entries": done}))[1] if done else {}
        failed = [{"Id": e["Id"], "SenderFault": False, "Code": "InternalError"} for e in left]
        return 200, reply | {"Failed": failed}

    def transaction_conflict(self, call, answer):
        status, error = call.error(400, "TransactionCanceledException")
        reasons = [{"Code": "TransactionConflict"} for _ in call.request["TransactItems"]]
        return status, error | {"CancellationReasons": reasons}

    def _is_moving(self, call):
        with self.world.services.tables.behind(call.request["TableName"], 1) as differs:
            return differs

    def _split(self, things, least=1):
        shuffled = self.random.sample(things, len(things))
        cut = self.random.randint(least, max(least, len(things) - 1))
        return shuffled[:cut], shuffled[cut:]

    def _coin(self):
        return self.random.random() < 0.5
