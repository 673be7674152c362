"""Each fault that can strike a call, by name, with the words that tell of it."""

from typing import NamedTuple

from afterwrite_prove import faults
from afterwrite_prove.calls import HTTP, Answer, Call, Fault, Reply
from afterwrite_prove.names import last_name
from afterwrite_prove.services.tables import Tables

OUTAGE_SECONDS = 30 * 60

_MOST_ENTRIES = 10  # of a batch, that are each made to fail in turn


class Strike(NamedTuple):
    fault: Fault
    words: str  # after the call's name


# The first that shows a finding is the one that tells it, so the plainest come first.
_ANY_CALL = {
    "throttled": Strike(
        faults.past_retries(faults.throttled), "was throttled, and so was each of the SDK's retries"
    ),
    "error-after": Strike(
        faults.past_retries(faults.server_error_after),
        "took effect, but its reply was lost and the SDK's retries failed",
    ),
    "reply-lost": Strike(faults.reply_lost, "took effect, but its reply was lost"),
    "death-after": Strike(faults.death_after, "took effect, and then the function was killed"),
    "death-before": Strike(faults.death_before, "was never made: the function was killed first"),
    "error-before": Strike(
        faults.past_retries(faults.server_error_before),
        "met a server error, and so did each of the SDK's retries",
    ),
    "timeout": Strike(faults.timeout_after, "took effect, but no reply came"),
    "unreachable": Strike(faults.unreachable, "could not connect"),
}
_HTTP_WORDS = {
    "throttled": "was answered with 429",
    "error-after": "took effect, but was answered with 500",
    "error-before": "was answered with 500",
}
_ANY_REQUEST = {
    k: its._replace(words=_HTTP_WORDS.get(k, its.words)) for k, its in _ANY_CALL.items()
}
_UNAVAILABLE = faults.past_retries(faults.unavailable)


def outage_of(call: Call) -> Strike:
    """The call fails, and whoever strikes it makes all others there fail for OUTAGE_SECONDS."""
    return Strike(_UNAVAILABLE, f"failed, and {call.receiver} then stayed down for 30 minutes")


def strikes_for(call: Call, tables: Tables) -> dict[str, Strike]:
    """The faults that strike only this call."""
    if call.service == HTTP:
        return _ANY_REQUEST
    special = {}
    if (size := faults.batch_size(call)) and not _repeats_a_key(call, tables):
        for entry in sorted({*range(1, min(size, _MOST_ENTRIES)), size}):
            words = f"answered 200, but listed entry {entry} of {size} as not done"
            special[f"entry-{entry}"] = Strike(_without(entry), words)
    if call.service != "dynamodb":
        return _ANY_CALL | special
    if call.operation in ("Query", "Scan"):
        words = "gave a page of one item, with a LastEvaluatedKey"
        special["short-page"] = Strike(faults.short_page, words)
    if "IndexName" in call.request:

        def stale(call: Call, answer: Answer) -> Reply:
            with tables.behind(call.request["TableName"], 1):
                return answer(call)

        special["stale-index"] = Strike(stale, "read an index that lacked the latest write")
    if call.operation == "TransactWriteItems":
        words = "was cancelled, as it met another write (TransactionConflict)"
        special["conflict"] = Strike(faults.transaction_conflict, words)
    return _ANY_CALL | special


def _repeats_a_key(call: Call, tables: Tables) -> bool:
    """DynamoDB refuses such a batch whole, so no entry of it can fail alone."""
    for table, its in call.request.get("RequestItems", {}).items():
        if call.operation == "BatchGetItem":
            items = its["Keys"]
        else:
            writes = (write for entry in its for write in entry.values())
            items = [write.get("Item") or write["Key"] for write in writes]
        names = tables.key_names(last_name(table))
        if len({str([item.get(name) for name in names]) for item in items}) < len(items):
            return True
    return False


def _without(entry: int) -> Fault:
    return faults.partly(lambda size: [number == entry for number in range(1, size + 1)])
