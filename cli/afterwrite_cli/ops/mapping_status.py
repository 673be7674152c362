"""Find out whether each function is being given its records and jobs."""

from collections.abc import Iterator

from botocore.exceptions import ClientError

from afterwrite.core import aws
from afterwrite.core.errors import error_code
from afterwrite.core.items import Item
from afterwrite_cli.ops import metrics
from afterwrite_cli.parts import parts_among
from afterwrite_cli.report import Report
from afterwrite_cli.stack import Stack

_TOO_LATE_SECONDS = 300


def mapping_report(stack: Stack) -> Report:
    """Report each mapping's state and lag, and any that has stopped or is behind."""
    rows = list(_rows(stack))
    is_ours = bool(parts_among(stack.functions))
    then = "; then afterwrite verify --repair, if it was off for a day" if is_ours else ""
    needs_attention = []
    for row in rows:
        function, state, lag = row["function"], row["state"], row["lagSeconds"] or 0
        if state != "Enabled":
            cure = "enable it" if state == "Disabled" else "deploy it with a stream that works"
            needs_attention.append(f"{function}'s mapping is {state}: {cure}{then}")
        elif lag > _TOO_LATE_SECONDS:
            cure = f"afterwrite logs {function}; it catches up once the cause is mended"
            needs_attention.append(f"{function} is {lag} seconds behind: {cure}")
    return Report({"functions": rows}, needs_attention=needs_attention)


def _rows(stack: Stack) -> Iterator[Item]:
    backlog = stack.emulator.backlog() if stack.emulator else None
    missing = stack.resources("AWS::Lambda::EventSourceMapping")
    for function in sorted(stack.functions):
        for mapping in stack.mappings(function):
            missing = {name: uuid for name, uuid in missing.items() if uuid != mapping["UUID"]}
            lag = _lag(stack, function, mapping, backlog)
            yield {
                "function": function,
                "state": _state(mapping, needs_both_images=bool(parts_among(stack.functions))),
                "lagSeconds": lag,
            }
    for name in missing:  # SAM names a mapping after its function and its event
        function = max(filter(name.startswith, stack.functions), key=len, default=name)
        yield {"function": function, "state": "Missing", "lagSeconds": None}


def _state(mapping: Item, *, needs_both_images: bool) -> str:
    """An adopted table's stream is its owner's to replace, or to make without the old images."""
    source = mapping.get("EventSourceArn", "")
    if ":dynamodb:" not in source:
        return str(mapping["State"])
    try:
        table = aws.client("dynamodb").describe_table(TableName=source.split("/")[1])["Table"]
    except ClientError as error:
        if error_code(error) != "ResourceNotFoundException":
            raise
        return "on a table that is gone"
    stream = table.get("StreamSpecification", {})
    if not stream.get("StreamEnabled") or table.get("LatestStreamArn") != source:
        return "on a stream that has ended"
    if stream["StreamViewType"] != "NEW_AND_OLD_IMAGES" and needs_both_images:
        return "on a stream that is not NEW_AND_OLD_IMAGES"
    return str(mapping["State"])


def _lag(stack: Stack, function: str, mapping: Item, backlog: Item | None) -> int | None:
    """None for a queue, which has a line of its own, and on AWS for a stream that is idle."""
    if ":dynamodb:" not in mapping.get("EventSourceArn", ""):
        return None
    if backlog is not None:
        return int(backlog[mapping["UUID"]]["seconds"])
    age = metrics.latest("AWS/Lambda", "IteratorAge", FunctionName=stack.functions[function])
    return None if age is None else int(age / 1000)
