"""The `backfill` command: run the items that a table already has through a function's reactions."""

from datetime import timedelta
from typing import Annotated

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

from afterwrite.core import aws
from afterwrite.core.items import Item
from afterwrite_cli.errors import in_words
from afterwrite_cli.ops.backfill import DEFAULT_RATE, DEFAULT_SEGMENTS, Backfill
from afterwrite_cli.ops.estimate import estimate, size_of_table
from afterwrite_cli.ops.reactions import chosen_functions
from afterwrite_cli.output import AsJson, Refusal, counted, print_json, say, stderr, warn
from afterwrite_cli.stack import StackName, connect

app = typer.Typer()

_MOST_NAMED = 100
_TO_GO_ON = "Run the same command to go on from here."


@app.command()
def backfill(
    function: Annotated[str | None, typer.Argument(metavar="[FUNCTION]")] = None,
    fire: Annotated[
        list[str] | None,
        typer.Option(metavar="REACTION", help="Have this Once act on items that it never has."),
    ] = None,
    rate: Annotated[
        int | None,
        typer.Option(min=1, help="Items a second.", show_default=f"{DEFAULT_RATE} on AWS"),
    ] = None,
    segments: Annotated[
        int, typer.Option(min=1, max=aws.IN_FLIGHT, help="How many invocations scan at once.")
    ] = DEFAULT_SEGMENTS,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only estimate the cost.")] = False,
    restart: Annotated[
        bool, typer.Option("--restart", help="Start again, and not where it was stopped.")
    ] = False,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Run existing items through a function's reactions, or through those of every function.

    Use it after you add a reaction or change a rule. It is safe beside live traffic, and has no
    outside effect without --fire. After Ctrl-C, run it again to go on.
    """
    stack = connect(stack_name)
    functions = chosen_functions(stack, function)
    if fire and len(functions) > 1:
        raise Refusal(f"--fire needs a function: {', '.join(functions)}")
    jobs = [Backfill(stack, name, True, fire or (), rate, segments) for name in functions]
    stack.catch_up()
    results = {
        job.function: _estimate(job) if dry_run else _run(job, restart=restart) for job in jobs
    }
    if as_json:
        print_json(results)
    else:
        for name, result in results.items():
            (_say_estimate if dry_run else _say_result)(name, result)
    raise typer.Exit(1 if any(result.get("left") for result in results.values()) else 0)


def _estimate(job: Backfill) -> Item:
    return estimate(job.steps(), job.bookmark().table.name, job.rate or DEFAULT_RATE)


def _say_estimate(function: str, cost: Item) -> None:
    say(
        f"{function}: about {cost['itemsToScan']:,} rows to scan, with its bookkeeping; "
        f"{cost['readUnits']:,} read "
        f"units and up to {cost['writeUnits']:,} write units. That is ${cost['dollars']:.2f} of "
        f"DynamoDB on demand in us-east-1, and takes {timedelta(seconds=cost['seconds'])}."
    )


def _run(job: Backfill, *, restart: bool) -> Item:
    job.steps()  # refuses a wrong --fire, before there is anything to go on from
    bookmark = job.bookmark()
    if restart:
        bookmark.table.delete(bookmark.key)
    elif bookmark.read():
        warn(f"{job.function}: going on from where it was stopped. --restart starts again.")
    result: Item = {"checked": 0, "changed": 0, "fired": 0, "left": 0, "unreadable": []}
    bars: dict[str, TaskID] = {}
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    try:
        with Progress(*columns, console=stderr, disable=not stderr.is_terminal) as shown:
            for step, scanned, page in job.run(bookmark):
                label = f"{step['reaction']}: {step['label']}"
                if step["table"] and label not in bars:
                    bars[label] = shown.add_task(label, total=size_of_table(step["table"]).items)
                    if not stderr.is_terminal:
                        warn(f"{label}...")
                if step["table"]:
                    shown.advance(bars[label], scanned)
                left = [vars(drift) for drift in page.drift if not drift.repairable]
                result["checked"] += page.items
                result["fired" if step["fires"] else "changed"] += len(page.drift) - len(left)
                result["left"] += len(left)
                result["unreadable"] = (result["unreadable"] + left)[:_MOST_NAMED]
    except KeyboardInterrupt:
        warn(f"Stopped. {_TO_GO_ON}")
        raise typer.Exit(130) from None
    except Exception as error:
        raise Refusal(f"{in_words(error)}\n{_TO_GO_ON}") from error
    return result


def _say_result(function: str, result: Item) -> None:
    for drift in result["unreadable"]:
        say(f"left out: {' '.join(map(str, drift['keys'].values()))}: {drift['problem']}")
    changes = f"{counted(result['changed'], 'change')}, {counted(result['fired'], 'effect')} fired"
    say(f"{function}: {result['checked']} items checked, {changes}, {result['left']} left out.")
