"""The `logs` command: print or follow the functions' logs."""

from typing import Annotated

import typer
from dateutil.tz import tzlocal

from afterwrite.core.items import Item
from afterwrite_cli.ops.logs import Line, follow, read
from afterwrite_cli.output import AsJson, print_json, say, warn
from afterwrite_cli.since import moment
from afterwrite_cli.stack import StackName, connect

app = typer.Typer()

_STYLES = {"ERROR": "red", "CRITICAL": "red", "WARNING": "yellow"}


@app.command()
def logs(
    function: Annotated[str | None, typer.Argument(help="Default: all of them.")] = None,
    since: Annotated[
        str, typer.Option(help="Such as 10m, 2h, 3d or 2027-03-01T14:30, in your time zone.")
    ] = "1h",
    following: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on printing new lines.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Also metrics, and Lambda's own START and END lines.")
    ] = False,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Print the functions' logs, oldest first."""
    start, stack = moment("--since", since, tzlocal()), connect(stack_name)
    assert start
    if function is not None:
        stack.require_function(function)
    functions = list(stack.functions) if function is None else [function]
    found = (follow if following else read)(stack, functions, start.timestamp())
    lines = (line for line in found if everything or not line.is_routine)
    if as_json and not following:
        print_json([_as_json(line) for line in lines])
        return
    line = None
    for line in lines:
        print_json(_as_json(line), indent=None) if as_json else _show(line)
    if line is None:
        warn(f"Nothing was logged in that time (--since {since}). A larger one goes further back.")


def _as_json(line: Line) -> Item:
    return {"time": line.time.isoformat(), "function": line.function, "message": line.message}


def _show(line: Line) -> None:
    style = _STYLES.get(str(line.fields.get("level")), "")
    for text in line.for_people():
        say(
            f"{line.time.astimezone():%Y-%m-%d %H:%M:%S} {line.function} {text.expandtabs()}", style
        )
