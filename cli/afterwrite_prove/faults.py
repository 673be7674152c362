"""What can go wrong with one call. A fault takes the call and its true answer, and replies."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from botocore.exceptions import ConnectionClosedError, EndpointConnectionError, ReadTimeoutError

from afterwrite_prove.calls import RETRIES_SPENT, Answer, Call, Fault, Reply
from afterwrite_prove.names import Json
from afterwrite_prove.process.tasks import Task, current_task

Choose = Callable[[int], Sequence[bool]]  # for that many entries of a batch, which ones fail

_THROTTLES = {
    "dynamodb": (400, "ProvisionedThroughputExceededException"),
    "s3": (503, "SlowDown"),
    "http": (429, "TooManyRequests"),
    "sns": (429, "Throttled"),
    "lambda": (429, "TooManyRequestsException"),
    "apigatewaymanagementapi": (429, "LimitExceededException"),
}
_BATCHING = ("dynamodb", "sqs", "sns", "events", "kinesis", "firehose")
_MOST_ENTRIES = {"BatchGetItem": 100, "BatchWriteItem": 25, "BatchExecuteStatement": 25}
_MOST_ENTRIES |= {"PutRecords": 500, "PutRecordBatch": 500}
# For the calls that give a result for each entry: where those are, and the count of failures.
_RESULTS = {
    "BatchExecuteStatement": ("Responses", None),
    "PutEvents": ("Entries", "FailedEntryCount"),
    "PutRecords": ("Records", "FailedRecordCount"),
    "PutRecordBatch": ("RequestResponses", "FailedPutCount"),
}


def throttled(call: Call, answer: Answer) -> Reply:
    return call.error(*_THROTTLES.get(call.service, (400, "ThrottlingException")))


def denied(call: Call, answer: Answer) -> Reply:
    return call.error(403, "AccessDeniedException")


def unreachable(call: Call, answer: Answer) -> Reply:
    raise EndpointConnectionError(endpoint_url="")


def unavailable(call: Call, answer: Answer) -> Reply:
    return call.error(503, "ServiceUnavailable")


def server_error_before(call: Call, answer: Answer) -> Reply:
    return call.error(500, "InternalError")


def server_error_after(call: Call, answer: Answer) -> Reply:
    answer(call)
    return server_error_before(call, answer)


def reply_lost(call: Call, answer: Answer) -> Reply:
    answer(call)
    raise ConnectionClosedError(endpoint_url="")


def timeout_before(call: Call, answer: Answer) -> Reply:
    time.sleep(call.read_timeout)
    raise ReadTimeoutError(endpoint_url="")


def timeout_after(call: Call, answer: Answer) -> Reply:
    answer(call)
    return timeout_before(call, answer)


def death_before(call: Call, answer: Answer) -> Reply:
    _task().die()


def death_after(call: Call, answer: Answer) -> Reply:
    answer(call)
    _task().die()


def past_retries(fault: Fault) -> Fault:
    """An error reply that outlasts the SDK's own retries, so that the handler sees it."""

    def lasting(call: Call, answer: Answer) -> Reply:
        status, error = fault(call, answer)
        return status, error | {RETRIES_SPENT: True}

    lasting.__name__ = f"{fault.__name__}_past_retries"
    return lasting


def short_of_time(seconds: float) -> Fault:
    """The call succeeds, but the invocation then has at most this long left."""

    def deadline(call: Call, answer: Answer) -> Reply:
        task = _task()
        task.times_out_at = min(task.times_out_at, time.time() + seconds)
        return answer(call)

    return deadline


def slow(seconds: float) -> Fault:
    """The call takes effect half way through. A client that does not wait so long times out."""

    def slowly(call: Call, answer: Answer) -> Reply:
        waited = min(seconds, call.read_timeout)
        time.sleep(waited / 2)
        reply = answer(call)
        time.sleep(waited / 2)
        if waited < seconds:
            raise ReadTimeoutError(endpoint_url="")
        return reply

    return slowly


def short_page(call: Call, answer: Answer) -> Reply:
    return answer(replace(call, request=call.request | {"Limit": 1}))


def empty_page(call: Call, answer: Answer) -> Reply:
    """No items, yet a key to go on from. A first page can only be short."""
    if "ExclusiveStartKey" not in call.request:
        return short_page(call, answer)
    last = call.request["ExclusiveStartKey"]
    return 200, {"Items": [], "Count": 0, "ScannedCount": 0, "LastEvaluatedKey": dict(last)}


def transaction_conflict(call: Call, answer: Answer) -> Reply:
    codes = ["TransactionConflict"] + ["None"] * (len(call.request["TransactItems"]) - 1)
    message = f"Transaction cancelled, please refer cancellation reasons [{', '.join(codes)}]"
    status, error = call.error(400, "TransactionCanceledException", message)
    return status, error | {"CancellationReasons": [{"Code": code} for code in codes]}


def partly(choose: Choose) -> Fault:
    """A batch call answers 200, and lists the chosen entries as not done."""

    def partial_batch(call: Call, answer: Answer) -> Reply:
        return _PARTLY[call.operation](call, answer, choose)

    return partial_batch


def batch_size(call: Call) -> int:
    """How many of the call's entries can fail alone. None can, unless it is a batch call."""
    if call.operation not in _PARTLY or call.service not in _BATCHING:
        return 0
    if "RequestItems" in call.request:
        size = len(_table_entries(call))
        size = size if size > 1 else 0  # with nothing done, DynamoDB fails the call
    else:
        size = len(call.request[_entries_field(call)])
    return size if size <= _MOST_ENTRIES.get(call.operation, 10) else 0  # AWS refuses it whole


def _split(things: Sequence[Any], choose: Choose) -> tuple[list[Any], list[Any]]:
    pairs = list(zip(things, choose(len(things)), strict=True))
    return [t for t, fails in pairs if not fails], [t for t, fails in pairs if fails]


def _table_entries(call: Call) -> list[tuple[str, Json]]:
    return [
        (table, entry)
        for table, its in call.request["RequestItems"].items()
        for entry in (its["Keys"] if call.operation == "BatchGetItem" else its)
    ]


def _entries_field(call: Call) -> str:
    fields = {"PublishBatch": "PublishBatchRequestEntries", "BatchExecuteStatement": "Statements"}
    return fields.get(call.operation, "Records" if "Records" in call.request else "Entries")


def _unprocessed(call: Call, answer: Answer, choose: Choose) -> Reply:
    asked, is_get = call.request["RequestItems"], call.operation == "BatchGetItem"

    def by_table(entries: list[tuple[str, Json]]) -> Json:
        own = {table: [entry for t, entry in entries if t == table] for table, _ in entries}
        return {
            table: asked[table] | {"Keys": its} if is_get else its for table, its in own.items()
        }

    done, left = _split(_table_entries(call), choose)
    if not done:
        return throttled(call, answer)
    status, reply = answer(replace(call, request=call.request | {"RequestItems": by_table(done)}))
    return status, reply | {"UnprocessedKeys" if is_get else "UnprocessedItems": by_table(left)}


def _failed_messages(call: Call, answer: Answer, choose: Choose) -> Reply:
    field = _entries_field(call)
    done, left = _split(call.request[field], choose)
    status, reply = (
        answer(replace(call, request=call.request | {field: done})) if done else (200, {})
    )
    failed = [{"Id": e["Id"], "SenderFault": False, "Code": "InternalError"} for e in left]
    return status, reply | {"Failed": failed}


def _failed_in_place(call: Call, answer: Answer, choose: Choose) -> Reply:
    """These calls give a result for each entry, in the order of the request."""
    field, (results, counter) = _entries_field(call), _RESULTS[call.operation]
    entries = call.request[field]
    failure: Json = {"Error": {"Code": "ThrottlingError", "Message": "injected"}}
    if counter:
        failure = {"ErrorCode": "InternalFailure", "ErrorMessage": "injected"}
    fails, reply = choose(len(entries)), {results: list[Json]()}
    if done := _split(entries, lambda _: fails)[0]:
        status, reply = answer(replace(call, request=call.request | {field: done}))
        if status != 200:
            return status, reply
    given = iter(reply[results])  # a stub gives none
    merged = [dict(failure) if failed else next(given, {}) for failed in fails]
    count = {counter: sum("ErrorCode" in each for each in merged)} if counter else {}
    return 200, {results: merged, **count}


_PARTLY = {
    "BatchGetItem": _unprocessed,
    "BatchWriteItem": _unprocessed,
    **dict.fromkeys(_RESULTS, _failed_in_place),
    "SendMessageBatch": _failed_messages,
    "DeleteMessageBatch": _failed_messages,
    "ChangeMessageVisibilityBatch": _failed_messages,
    "PublishBatch": _failed_messages,
}


def _task() -> Task:
    task = current_task()
    assert task is not None, "only a task's calls meet faults"
    return task
