"""The cure that fits what a run shows."""

from afterwrite_prove.calls import HTTP
from afterwrite_prove.proof.account import Invocation
from afterwrite_prove.proof.comparison import Difference
from afterwrite_prove.proof.run import Run
from afterwrite_prove.proof.story import is_heeded, named_failures

COMES_BACK = (
    "A record was handled after the item's delete, and made it again. Give an update the condition "
    "that the item exists, and take a failed condition as done. For a put, keep a tombstone in "
    "place of the deleted item, and write only if the record's SequenceNumber is higher than its."
)
_BAD_RECORD = (
    "Tell a record that can never succeed from a passing fault: catch its error, store it "
    "somewhere under its own id, and go on to the next."
)
_LOOP = (
    "Give the mapping FilterCriteria, or the rule a pattern, that the function's own output does "
    "not pass. Or write elsewhere."
)
_REPEAT_FAILS = (
    "The first try had already done part of the work, so every retry fails on that. Take an error "
    "that says so, such as a conflict or a failed condition, as done, and go on."
)
_STREAM_LIMITS = (
    "Take MaximumRetryAttempts and MaximumRecordAgeInSeconds off the mapping, so that Lambda tries "
    "for a day. Or make an S3 bucket its OnFailure destination, and the work safe to redrive: a "
    "queue or a topic gets only a pointer to records that expire in a day."
)
_QUEUE_LIMITS = "Raise the queue's MessageRetentionPeriod, so that a message outlasts an outage."
_DESTINATION = "Give the function an OnFailure destination, in its EventInvokeConfig."
_UNPROCESSED = (
    "A batch call can answer 200 and leave work undone. Read UnprocessedItems, UnprocessedKeys, "
    "Failed or each entry's error, and send those again or fail the record."
)
_BY_FAULT = {
    "short-page": "Ask for the next page until the reply has no LastEvaluatedKey.",
    "stale-index": "An index lags its table. Decide from the record or a consistent read instead.",
    "stale-read": "A read can lack a write that was just made, even the one that the record tells "
    "of. Decide from the record, or pass ConsistentRead=True.",
    "slow": "When time runs short, raise, or name the first record that is not done in "
    "batchItemFailures (for a queue, each one). Any other response says that all were done.",
    "conflict": "A cancelled transaction is a repeat only if a reason is ConditionalCheckFailed. "
    "Read CancellationReasons, and fail the record for any other.",
}
_UNHEEDED = "Add FunctionResponseTypes: [ReportBatchItemFailures] to the event in the template."
_WRONG_RECORD = (
    "Report the first record that failed, by its SequenceNumber: Lambda takes every earlier one as "
    "done. For a queue, report each message that failed or was not tried, by its messageId."
)
_SWALLOWED = (
    "The error was caught, and the record reported as done. Raise it, or name the record in "
    "batchItemFailures, so that Lambda sends it again."
)
_UNCHECKED = (
    "The request failed, and the record was reported as done. Raise on an error status, as "
    "raise_for_status() does, and do not catch that or a connection's error."
)
_MARKED_FIRST = (
    "The record came again and was skipped as done, although its work was not. Write the mark "
    "and the work in one transaction, or make the work safe to repeat and mark it afterwards."
)
_WHOLE_BATCH = "Handle every record of the event, each by its own image, and return only then."
_ADDED_TWICE = (
    "Every record can come twice, and so can every call. Make the change in one transaction that "
    "also puts a mark for the record's eventID (a message's messageId), on condition that the mark "
    "is absent. Take that failed condition as done."
)
_NEW_KEY = (
    "Every record can come twice, and each try wrote under a new key. Make the key from the "
    "record, such as from its eventID or messageId, so that a repeat overwrites the first."
)
_SENT_TWICE = (
    "Sending cannot be made exactly once. Give each message an id that comes from its record, "
    "have the receiver drop repeats by it, and say so: --repeats-ok {}=FIELD"
)
_CALLED_TWICE = (
    "Give the call an idempotency token that comes from its record, such as its eventID: for HTTP, "
    "an Idempotency-Key header that the receiver heeds. If it takes none, send such an id in it, "
    "and if the receiver drops repeats by that, say so: --repeats-ok {}=FIELD"
)
_NEWEST = (
    "Store the record's SequenceNumber, zero-padded, with the copy, and write only if it is higher "
    "than the stored one. Keep a tombstone for a delete. Between different items, compare a "
    "version or a time of your own."
)
_ANY_ORDER = (
    "Messages and events come in any order, side by side, and late after a failure. Put a version "
    "in each and write only if it is higher than the stored one, and fail one that cannot be "
    "applied yet, so that it comes again."
)
_NEIGHBOURS = (
    "One record's error failed its whole batch, and took sound records with it. Catch it, and name "
    "only that record in batchItemFailures."
)
_ERROR_PATH = (
    "A passing fault was handled as if the record were bad. Only fail the record then, and write "
    "or send nothing else, so that its retry can succeed."
)
_RACE = (
    "Messages, and different items' records, run side by side, in any order. Do not read and then "
    "write: use one atomic update or a condition, and decide which is newest by a version or a "
    "time of your own."
)
SAME_KEY = (
    "Two writes got the same key, and one replaced the other. Make the key from the record, such "
    "as from its eventID or messageId, and not from the time."
)

OF_ONE_CALL = {_SWALLOWED, _UNCHECKED, _UNPROCESSED, *_BY_FAULT.values()}


def for_a_stall(run: Run, last: Invocation) -> str:
    if "still failing" not in (run.stall or ""):
        return _LOOP
    return _REPEAT_FAILS if run.landed else _BAD_RECORD


def for_a_drop(run: Run, first: Invocation) -> str:
    if not run.landed:
        return _BAD_RECORD
    return _STREAM_LIMITS if first.is_from_a_stream else _QUEUE_LIMITS


def for_a_difference(run: Run, kind: str, difference: Difference, author: Invocation) -> str:
    if kind == "doubled":
        return _for_a_double(run, difference)
    if any(each.given_up == "nothing" for each in run.invocations):
        return _DESTINATION
    is_raced = any(each.is_alongside for each in run.invocations) and not run.landed
    if is_raced and difference.resource in author.read:
        return _RACE
    is_disordered = not author.is_from_a_stream and _is_disordered(run, author.function)
    if is_disordered and difference.shape == "changed" and not swallowed(run):
        return _ANY_ORDER
    if not run.landed:
        return _without_a_fault(run)
    for invocation in reversed(run.invocations):
        if invocation.blows and (found := _for_a_blow(run, invocation, kind, difference)):
            return found
    if not author.is_from_a_stream:
        return _ANY_ORDER
    return _NEWEST if author.is_late or not run.script.shuffle else _RACE


def _is_disordered(run: Run, function: str) -> bool:
    """Whether it had messages in no order, two at once, or one again after a later one."""
    if run.script.shuffle and not run.landed:
        return True
    own = [each for each in run.invocations if each.function == function]
    handled = [subject for each in own for subject in each.subjects]
    by_last_try = list(dict.fromkeys(reversed(handled)))[::-1]
    return any(each.is_alongside for each in own) or by_last_try != list(dict.fromkeys(handled))


def _without_a_fault(run: Run) -> str:
    if run.script.shuffle or any(each.is_alongside for each in run.invocations):
        return _RACE
    failed_together = any(each.error and len(each.subjects) > 1 for each in run.invocations)
    return _NEIGHBOURS if failed_together else _WHOLE_BATCH


def swallowed(run: Run) -> bool:
    """Whether some invocation met a fault that the SDK did not mend, and reported success."""
    return any(
        not (each.error or named_failures(each) or each.sdk_retried)
        for each in run.invocations
        if each.blows
    )


def _for_a_double(run: Run, difference: Difference) -> str:
    resource = difference.resource
    if resource in run.services.stubs.outcomes:
        return _CALLED_TWICE.format(resource)
    if difference.key is None:
        return _SENT_TWICE.format(resource)
    return _NEW_KEY if difference.shape in ("repeated", "extra") else _ADDED_TWICE


def _for_a_blow(run: Run, invocation: Invocation, kind: str, difference: Difference) -> str | None:
    blow, failed = invocation.blows[-1], named_failures(invocation)
    if failed and not is_heeded(run, invocation):
        return _UNHEEDED
    if not failed and not invocation.error:
        if blow.upset.kind.startswith("entry"):
            return _UNPROCESSED
        if blow.upset.kind in _BY_FAULT:
            return _BY_FAULT[blow.upset.kind]
    if kind != "lost" and difference.shape == "extra":
        return _ERROR_PATH
    if not (failed or invocation.error or invocation.sdk_retried):
        return _UNCHECKED if blow.service == HTTP else _SWALLOWED
    if kind != "lost":
        return None
    return _WRONG_RECORD if failed and invocation.subjects[0] not in failed else _MARKED_FIRST
