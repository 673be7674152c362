"""The `failures` commands: list, show, redrive and discard work that did not happen."""

from collections.abc import Iterable
from typing import Annotated

import typer

from afterwrite_cli.errors import in_words
from afterwrite_cli.ops import failures
from afterwrite_cli.ops.failures import Failure
from afterwrite_cli.ops.redrive import Redriven, redrive
from afterwrite_cli.output import AsJson, Refusal, done, print_json, progress, report, say, warn
from afterwrite_cli.stack import Stack, StackName, connect

app = typer.Typer(help="Everything that failed, and its repair.", no_args_is_help=True)

FailureId = Annotated[str, typer.Argument(metavar="ID")]


@app.command("list")
def list_failures(stack_name: StackName = None, as_json: AsJson = False) -> None:
    """List the records set aside, the batches that Lambda gave up on, and the dead letters."""
    stack = connect(stack_name)
    with failures.opened(stack) as found:
        rows = [failure.summary() for failure in found]
    if (unseen := failures.count(stack) - len(rows)) > 0:
        warn(f"{unseen} more are new, or held by another command for up to 15 minutes.")
    if as_json:
        print_json(rows)
    elif not rows:
        say("No failures.")
    else:
        for row in rows:
            about = (row["id"], row["function"], row["kind"], _brief(row["keys"]))
            say("  ".join(filter(None, about)), "bold")
            say(f"  {row['reason']}")


@app.command()
def show(failure_id: FailureId, stack_name: StackName = None, as_json: AsJson = True) -> None:
    """Print one failure with its whole payload, as JSON."""
    with failures.opened(connect(stack_name)) as found:
        failure = _the_one(found, failure_id)
    print_json(failure.summary() | {"trace": failure.trace, "event": failure.event})


@app.command("redrive")
def redrive_failures(
    failure_id: Annotated[str | None, typer.Argument(metavar="[ID]")] = None,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Run one failure again, or all. Safe at any time: it goes only once it has run."""
    stack, rows = connect(stack_name), []
    with failures.opened(stack) as found, progress("Redriving") as show_progress:
        for failure in found if failure_id is None else [_the_one(found, failure_id)]:
            cleared, outcome, set_aside = _redrive(stack, failure)
            result = {"cleared": cleared, "outcome": outcome, "setAside": set_aside}
            rows.append(failure.summary() | result)
            show_progress(f"{len(rows)} tried")
    stack.catch_up()
    report(rows, ("id", "function", "kind", "cleared", "outcome"), as_json, empty="No failures.")
    raise typer.Exit(0 if all(row["cleared"] and not row["setAside"] for row in rows) else 1)


@app.command()
def discard(failure_id: FailureId, stack_name: StackName = None, as_json: AsJson = False) -> None:
    """Delete one failure for good, without running it."""
    with failures.opened(connect(stack_name)) as found:
        failure = _the_one(found, failure_id)
        failure.remove()
    done(f"Discarded {failure.id} without running it.", failure.summary(), as_json)


def _redrive(stack: Stack, failure: Failure) -> Redriven:
    """Whatever stops one failure, it stays listed and the others are tried."""
    try:
        return redrive(stack, failure)
    except Exception as error:
        return Redriven(False, f"it could not be run: {in_words(error)}")


def _the_one(found: Iterable[Failure], failure_id: str) -> Failure:
    for failure in found:
        if failure.id == failure_id.strip():
            return failure
    raise Refusal(f"There is no failure {failure_id}. See: afterwrite failures list")


def _brief(keys: object) -> str:
    if isinstance(keys, list) and keys:
        return _brief(keys[0]) + (f" and {len(keys) - 1} more" if len(keys) > 1 else "")
    return " ".join(map(str, keys.values()))[:200] if isinstance(keys, dict) else str(keys)
