"""A run in plain words."""

import os
from collections.abc import Iterator

from botocore.exceptions import ClientError

from afterwrite_prove.deployment.code import unpacked_from
from afterwrite_prove.process.sandbox import Site
from afterwrite_prove.process.tasks import Died
from afterwrite_prove.proof.account import Blow, Invocation
from afterwrite_prove.proof.comparison import brief
from afterwrite_prove.proof.effects import shown
from afterwrite_prove.proof.run import Run
from afterwrite_prove.proof.script import LATE

_MOST_LINES = 16
_WRITES = {
    "put": "puts {} in {}",
    "update": "sets {2} on {0} in {1}",
    "delete": "deletes {} from {}",
    "expire": "lets {} expire from {}",
    "send": "sends {} to {}",
    "emit": "sends {} to the bus {}",
}
_SHARDS = "Records of different items went by different shards, side by side and in no order."
_MESSAGES = "Messages came in small batches, side by side and, unless FIFO, in no order."


def place(site: Site) -> str:
    return f"{path_of(site)}:{site.line}" + (f", from {place(site.caller)}" if site.caller else "")


def path_of(site: Site) -> str:
    """From this folder, if the file is in it. A file of an archive goes by the archive's path."""
    file = site.file
    for folder, archive in unpacked_from.items():
        file = file.replace(str(folder), str(archive), 1)
    near = os.path.relpath(file)
    return file if near.startswith("..") else near


def steps(run: Run, outcome: str) -> list[str]:
    """Only the faults."""
    told = _disorder(run)
    for invocation in run.invocations:
        told += [_start(run, invocation)] if invocation.upset else []
        told += [f"{invocation.function}'s {_blow(blow)}" for blow in invocation.blows]
    if not told and run.script.together:
        return ["No fault is needed: the writes only came close together, and shared a batch."]
    return told or [f"No fault is needed. {outcome}"]


def story(run: Run, function: str, outcome: str) -> list[str]:
    """The writes, what the functions concerned made of them, and the outcome."""
    concerned = {function, *(upset.function for upset in run.landed)}
    lines = _disorder(run)
    for entry in run.journal:
        if isinstance(entry, int):
            target, action, item, more = run.scope.writes[entry]
            words = _WRITES[action].format(brief(shown(item)), target, brief(shown(more)))
            lines.append(f"Write {entry} {words}.")
        elif entry.function in concerned and entry.site:
            lines += _told(run, entry)
    if len(lines) > _MOST_LINES:
        faults = {
            line for line in lines if any(step.endswith(line) for step in steps(run, outcome))
        }
        head, tail = lines[: 5 if run.stall else 8], [] if run.stall else lines[-4:]
        middle = [line for line in lines[len(head) : len(lines) - len(tail)] if line in faults]
        lines = [*head, "And so on.", *middle, *tail]
    return [*lines, outcome]


def _disorder(run: Run) -> list[str]:
    if not run.script.shuffle:
        return []
    kinds = (_SHARDS if i.is_from_a_stream else _MESSAGES for i in run.invocations if i.subjects)
    return [" ".join(dict.fromkeys(kinds))]


def named_failures(invocation: Invocation) -> list[object]:
    """What its response listed in batchItemFailures, rightly or not."""
    match invocation.response:
        case {"batchItemFailures": list(failures)}:
            return [f.get("itemIdentifier") if isinstance(f, dict) else None for f in failures]
    return []


def is_heeded(run: Run, invocation: Invocation) -> bool:
    """Whether Lambda reads this function's batchItemFailures."""
    return any(
        "ReportBatchItemFailures" in mapping.get("FunctionResponseTypes", [])
        for mapping in run.deployment.mappings.values()
        if run.deployment.reader_of(mapping) == invocation.function
    )


def _told(run: Run, invocation: Invocation) -> Iterator[str]:
    ending = _ending(run, invocation)
    if not invocation.blows and not invocation.upset:
        yield f"{_start(run, invocation)} {ending}"
    else:
        yield _start(run, invocation)
        yield from map(_blow, invocation.blows)
        yield f"The SDK made the call again. {ending}" if invocation.sdk_retried else ending
    if invocation.given_up:
        yield f"Lambda gave up, and kept {invocation.given_up}."


def _start(run: Run, invocation: Invocation) -> str:
    what, function = records(run, invocation.subjects), invocation.function
    if invocation.upset and invocation.upset.kind == LATE:
        return f"{function} was sent {what} again, after all the others, as by a redrive or replay."
    if invocation.upset:
        return f"Lambda sent {function} {what} a second time: delivery is at least once."
    if invocation.is_redrive:
        return f"Later, a redrive sent {function} {what}."
    again = " again" if invocation.is_repeat else ""
    meanwhile = ", beside another invocation" if invocation.is_alongside else ""
    return f"Lambda sent {function} {what}{again}{meanwhile}."


def _blow(blow: Blow) -> str:
    return f"{blow.call} ({place(blow.site)}) {blow.words}."


def _ending(run: Run, invocation: Invocation) -> str:
    error, failed = invocation.error, named_failures(invocation)
    if isinstance(error, Died):
        return "The invocation ended with no response."
    if error:
        assert invocation.site
        detail = f": {brief(' '.join(str(error).split()))}"
        if isinstance(error, ClientError) and invocation.blows:  # the fault has been told
            detail = f" from {error.operation_name}"
        return f"It raised {type(error).__name__}{detail} ({place(invocation.site)})."
    if not failed:
        return "It returned success."
    if not is_heeded(run, invocation):
        return "It listed batchItemFailures, which this mapping ignores: that is success."
    if not all(name in invocation.subjects for name in failed):
        return "Its batchItemFailures named something not in the batch, which fails all of it."
    return f"It reported {records(run, [str(name) for name in failed])} as failed."


def records(run: Run, subjects: list[str]) -> str:
    """Such as "writes 1, 2 and 1 other record"."""
    lines = [str(run.lines[subject]) for subject in subjects if subject in run.lines]
    others = len(subjects) - len(lines)
    parts = [f"write{'s' * (len(lines) > 1)} {', '.join(lines)}"] if lines else []
    if others:
        noun = "record" if subjects[0].isdigit() else "message"
        parts.append(f"{others} {'other ' * bool(lines)}{noun}{'s' * (others > 1)}")
    return " and ".join(parts) or "its event"
