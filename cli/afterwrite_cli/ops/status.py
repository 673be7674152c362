"""Gather the state of a stack, and what in it needs a person."""

from collections.abc import Callable
from functools import partial

from afterwrite.core import aws
from afterwrite.core.batching import chunked
from afterwrite_cli.errors import in_words
from afterwrite_cli.ops import failures
from afterwrite_cli.ops.mapping_status import mapping_report
from afterwrite_cli.ops.queue_status import queue_report
from afterwrite_cli.ops.reactions import reaction_report
from afterwrite_cli.parts import parts_among
from afterwrite_cli.report import Report
from afterwrite_cli.stack import Stack


def gather(stack: Stack) -> list[Report]:
    """Collect every report. One that cannot be read needs attention itself, and hides no other."""
    shares: dict[str, Callable[[Stack], Report | None]] = {
        "mappings": mapping_report,
        "queues": queue_report,
        "failures": _failure_report,
        **{part.name: part.status for part in parts_among(stack.functions)},
        "reactions": reaction_report,
        "alarms": _alarm_report,
    }
    reports = (_or_its_error(name, partial(share, stack)) for name, share in shares.items())
    return [report for report in reports if report]


def _or_its_error(name: str, read: Callable[[], Report | None]) -> Report | None:
    try:
        return read()
    except Exception as error:
        return Report(needs_attention=[f"the state of {name} is unknown: {in_words(error)}"])


def _failure_report(stack: Stack) -> Report:
    count = failures.count(stack)
    items = count - failures.count_repeats(stack) if count else 0
    entries = f" ({count} entries)" if items < count else ""
    cure = "afterwrite failures list; mend the cause; afterwrite failures redrive"
    needs_attention = [f"{items} failed{entries}: {cure}"] if count else []
    return Report({"failures": count}, {"Failures": f"{items}{entries}"}, needs_attention)


def _alarm_report(stack: Stack) -> Report:
    """The emulator keeps alarms, but has no metrics to judge them by."""
    alarms = {} if stack.emulator else stack.resources("AWS::CloudWatch::Alarm")
    reasons: dict[str, str | None] = {}
    for names in chunked(alarms.values(), 50):  # a page of the reply
        reply = aws.client("cloudwatch").describe_alarms(AlarmNames=names, StateValue="ALARM")
        reasons |= {a["AlarmName"]: a.get("AlarmDescription") for a in reply["MetricAlarms"]}
    ringing = {alarm: reasons[name] for alarm, name in sorted(alarms.items()) if name in reasons}
    return Report(
        fields={"alarms": list(ringing)},
        needs_attention=[
            f"alarm {alarm} is ringing" + (f": {meaning}" if meaning else "")
            for alarm, meaning in ringing.items()
        ],
    )
