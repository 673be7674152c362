"""What the clean run says: whether there is anything to judge, and what is not being judged."""

import traceback
from collections import defaultdict
from collections.abc import Iterator

from afterwrite_prove.errors import Broken
from afterwrite_prove.proof.account import Invocation
from afterwrite_prove.proof.run import Run
from afterwrite_prove.proof.story import place

_MOST_READERS = 2  # of one stream, by AWS's limit
_IDLE, _NO_EFFECT = "these writes never set it going", "it changed nothing for these writes"


class NoEffect(Broken):
    """There is nothing to compare, so a pass would mean nothing."""


def require_success(clean: Run) -> None:
    """Refuse a function that always failed: it meets no fault, so a pass would say nothing.

    If its records stall or are lost, that may be a finding, unless the model is a likely cause.
    """
    for each in never_working([clean]):
        if _hint(clean, each) or not (clean.stall or clean.dropped):
            raise always_failed(clean, each)


def never_working(runs: list[Run]) -> list[Invocation]:
    """The failures, in these runs, of functions that did not once succeed or change anything."""
    invocations = [each for run in runs for each in run.invocations]
    working = {each.function for each in invocations if each.site and not each.error}
    working = working.union(*(run.changes.functions for run in runs))
    return [each for each in invocations if each.error and each.function not in working]


def always_failed(clean: Run, failure: Invocation) -> NoEffect:
    where = f" ({place(failure.site)})" if failure.site else ""
    failed = f"In the clean run, {failure.function} always failed with {failure.error!r}{where}."
    refusal = NoEffect(failed + _hint(clean, failure))
    refusal.function = failure.function
    return refusal


def _hint(clean: Run, failure: Invocation) -> str:
    stubs = clean.services.stubs
    if _lacks_a_variable(failure):
        return " Give it that variable with --env."
    made_up = sorted(stubs.called - stubs.used)
    if made_up and any(receiver in name for name in made_up for receiver in failure.read):
        return f" It got made-up replies to {', '.join(made_up)}. Give real ones with --stubs."
    return ""


def _lacks_a_variable(invocation: Invocation) -> bool:
    error = invocation.error
    frames = traceback.walk_tb(error.__traceback__) if isinstance(error, KeyError) else ()
    return any(frame.f_globals.get("__name__") == "os" for frame, _ in frames)


def has_effect(clean: Run) -> bool:
    """Whether a function changed a table or sent anything."""
    return any(key or name in clean.outcome.effects for name, key, _ in clean.changes.at)


def require_effect(clean: Run) -> None:
    """Refuse a run that faults could show nothing about, and say why."""
    if clean.dropped or clean.stall:
        raise NoEffect("The writes fail with no fault, so no fault could be tried.")
    if has_effect(clean):
        return
    if ran := sorted({each.function for each in clean.invocations}):
        why = f"{' and '.join(ran)} ran, but changed no table and sent nothing."
    else:
        why = "no function was set going. Check the tables' streams, and the events' filters."
    reasons = unjudged(clean).items()
    told = [
        f"{name} is left out: {its}." for name, its in reasons if its not in (_IDLE, _NO_EFFECT)
    ]
    raise NoEffect(" ".join([f"The clean run had no effect: {why}", *told, *_unread_stacks(clean)]))


def unjudged(clean: Run) -> dict[str, str]:
    """Why, by function: each stream or queue function that is not judged, and any that failed."""
    scope, ran = clean.scope, {each.function for each in clean.invocations}
    reasons = {}
    for function in sorted(scope.readers | (scope.scheduled & scope.left_out.keys())):
        if function in scope.left_out:
            reasons[function] = scope.left_out[function]
        elif function in scope.deployment.unfed and function not in ran:
            reasons[function] = (
                "it reads a stream whose table is not in the template. Declare that with "
                f"--table NAME=KEY[,SORT], and if there are several, --feed {function}=NAME"
            )
        elif function not in clean.changes.functions:
            reasons[function] = _NO_EFFECT if function in ran else _IDLE
    return reasons


def notes_on(clean: Run) -> Iterator[str]:
    """What a reader of the verdict should know about its reach."""
    scope, stack, reasons = clean.scope, clean.deployment, unjudged(clean)
    yield from (f"{function} is left out: {why}." for function, why in reasons.items())
    ran = {each.function for each in clean.invocations}
    if idle := sorted(stack.functions.keys() - ran - reasons.keys()):
        yield f"These writes never set going: {', '.join(idle)}."
    for function in sorted(scope.turned_on - reasons.keys()):
        yield f"The mapping of {function} is disabled in the template, and was turned on."
    for each in clean.invocations:
        if each.given_up and not each.is_from_a_stream:
            gave_up = f"Lambda gave up on {each.function} and kept {each.given_up}"
            yield f"With no fault at all, {gave_up}: {each.error!r}"
    if clean.waiting:
        yield f"The clean run leaves {clean.waiting} in a failure destination."
    if stack.pipes:
        yield f"Pipes are not modelled, and did nothing: {', '.join(stack.pipes)}."
    yield from _unread_stacks(clean)
    yield from _crowded_streams(clean)


def _unread_stacks(clean: Run) -> Iterator[str]:
    for nested in clean.deployment.unread_stacks:
        yield f"The stack {nested} is left out, with its functions: its template is not here."


def _crowded_streams(clean: Run) -> Iterator[str]:
    stack, readers = clean.deployment, defaultdict(list)
    for name, mapping in stack.mappings.items():
        readers[mapping.get("EventSourceArn", "")].append(stack.reader_of(mapping) or name)
    for name, pipe in stack.pipes.items():
        readers[pipe.get("Source", "")].append(name)
    for source, names in readers.items():
        if ":dynamodb:" in source and len(names) > _MOST_READERS:
            table = source.split("/")[1]
            yield (
                f"The stream of {stack.resource_named(table) or table} has {len(names)} readers: "
                f"{', '.join(names)}. AWS throttles more than {_MOST_READERS}; the model does not."
            )
