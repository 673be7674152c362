"""Each fault that can strike a call, by name, with the words that tell of it."""

from contextlib import ExitStack
from typing import NamedTuple

from afterwrite_prove import faults
from afterwrite_prove.calls import HTTP, Answer, Call, Fault, Reply
from afterwrite_prove.names import last_name
from afterwrite_prove.proof.script import OUTAGE, SLOW, STALE_READ
from afterwrite_prove.services.tables import Tables

OUTAGE_SECONDS = 30 * 60

_MOST_ENTRIES = 10  # of a batch, that are each made to fail in turn
_READS = {f"dynamodb:{a}" for a in ("GetItem", "BatchGetItem", "Query", "Scan", "PartiQLSelect")}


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
_SLOW = Strike(faults.short_of_time(0.1), "was so slow that the invocation had only 0.1 s left")


def lasting_strikes(call: Call) -> dict[str, Strike]:
    """The faults that outlast this call. Whoever strikes with OUTAGE makes the other calls fail."""
    down = f"failed, and {call.receiver} then stayed down for 30 minutes"
    return {OUTAGE: Strike(_UNAVAILABLE, down), SLOW: _SLOW}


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
    if call.operation == "TransactWriteItems":
        words = "was cancelled, as it met another write (TransactionConflict)"
        special["conflict"] = Strike(faults.transaction_conflict, words)
    return _ANY_CALL | special | _stale(call, tables)


def _stale(call: Call, tables: Tables) -> dict[str, Strike]:
    lagging = [table for table in _read_loosely(call) if tables.is_moving(table)]

    def stale(call: Call, answer: Answer) -> Reply:
        with ExitStack() as stack:
            for table in lagging:
                stack.enter_context(tables.behind(table, 1))
            return answer(call)

    if not lagging:
        return {}
    if "IndexName" in call.request:
        return {"stale-index": Strike(stale, "read an index that lacked the latest write")}
    return {STALE_READ: Strike(stale, "was not a consistent read, and lacked the latest write")}


def _read_loosely(call: Call) -> list[str]:
    """The tables that the call reads without ConsistentRead. A transaction reads none so."""
    if "Transact" in call.operation or not {action for action, _ in call.permissions()} <= _READS:
        return []
    if batch := call.request.get("RequestItems"):
        return [last_name(table) for table, read in batch.items() if not read.get("ConsistentRead")]
    reads = call.request.get("Statements", [call.request])
    return [] if all(read.get("ConsistentRead") for read in reads) else call.targets()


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
