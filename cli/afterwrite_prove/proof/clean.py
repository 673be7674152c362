"""What the clean run says: whether there is anything to judge, and what is not being judged."""

import traceback
from collections import defaultdict
from collections.abc import Iterator

from afterwrite_prove.errors import Broken
from afterwrite_prove.proof.account import Invocation
from afterwrite_prove.proof.run import Run

_MOST_READERS = 2  # of one stream, by AWS's limit


class NoEffect(Broken):
    """There is nothing to compare, so a pass would mean nothing."""


def require_success(clean: Run) -> None:
    """Refuse a function that always failed: it meets no fault, so a pass would say nothing.

    If its records stall or are lost, that is a finding, unless the model may be the cause.
    """
    working = {each.function for each in clean.invocations if not each.error}
    working |= clean.changes.functions
    stubs = clean.services.stubs
    for each in clean.invocations:
        if each.function in working or not each.error:
            continue
        hint = ""
        if _lacks_a_variable(each):
            hint = " Give it that variable with --env."
        elif made_up := sorted(stubs.called - stubs.used) if each.read else []:
            hint = f" It got made-up replies to {', '.join(made_up)}. Give real ones with --stubs."
        if hint or not (clean.stall or clean.dropped):
            failed = f"In the clean run, {each.function} always failed with {each.error!r}."
            refusal = NoEffect(failed + hint)
            refusal.function = each.function
            raise refusal


def _lacks_a_variable(invocation: Invocation) -> bool:
    error = invocation.error
    frames = traceback.walk_tb(error.__traceback__) if isinstance(error, KeyError) else ()
    return any(frame.f_globals.get("__name__") == "os" for frame, _ in frames)


def require_effect(clean: Run) -> None:
    """Refuse a run in which no function changed a table or sent anything."""
    changed = [place for place, changes in clean.changes.at.items() if changes]
    if any(key or name in clean.outcome.effects for name, key, _ in changed):
        return
    if ran := sorted({each.function for each in clean.invocations}):
        why = f"{' and '.join(ran)} ran, but changed no table and sent nothing."
    else:
        why = "no function was set going. Check the tables' streams, and the events' filters."
    left_out = (f" {name} is left out: {reason}." for name, reason in unjudged(clean).items())
    told = [each for each in left_out if _IDLE not in each and _NO_EFFECT not in each]
    raise NoEffect(f"The clean run had no effect: {why}{''.join(told)}")


_IDLE, _NO_EFFECT = "these writes never set it going", "it changed nothing for these writes"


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
    for nested in stack.unread_stacks:
        yield f"The stack {nested} is left out, with its functions: its template is not here."
    yield from _crowded_streams(clean)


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
