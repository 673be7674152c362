"""The command, which is both `afterwrite-prove` and `afterwrite prove`."""

import io
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from afterwrite_prove.errors import Broken
from afterwrite_prove.options import Options
from afterwrite_prove.process.loading import loading_quickly

_FOUND, _CANNOT_JUDGE = 1, 2

_Many = list[str] | None


def _option(name: str, metavar: str, words: str, *short: str) -> Any:
    return typer.Option(name, *short, metavar=metavar, help=words, show_default=False)


_Writes = Annotated[
    Path | None,
    _option(
        "--writes",
        "FILE",
        'One a line: {"table": T, "put": ITEM}. Default: writes.jsonl, or the sample events.',
    ),
]
_Template = Annotated[
    Path | None,
    _option(
        "--template", "PATH", "A template, cdk.out or .serverless. Default: this folder's.", "-t"
    ),
]
_Set = Annotated[_Many, _option("--set", "NAME=VALUE", "A template parameter.")]
_Env = Annotated[_Many, _option("--env", "NAME=VALUE", "A variable for the functions.")]
_Table = Annotated[_Many, _option("--table", "NAME=KEY[,SORT]", "A table of another stack.")]
_Feed = Annotated[_Many, _option("--feed", "FUNCTION=TABLE", "Which such table a function reads.")]
_Handler = Annotated[
    str | None,
    _option(
        "--handler", "MODULE.FUNCTION", "Code that has no template. It reads the first --table."
    ),
]
_Queue = Annotated[str | None, _option("--queue", "NAME", "A queue for --handler to read instead.")]
_Mapping = Annotated[
    _Many,
    _option("--mapping", "NAME=VALUE", "A setting of --handler's mapping, such as BatchSize=1."),
]
_Only = Annotated[_Many, _option("--only", "FUNCTION", "Judge just these functions.")]
_Stubs = Annotated[Path | None, _option("--stubs", "FILE", "Replies for calls not modelled.")]
_Repeats = Annotated[
    _Many,
    _option(
        "--repeats-ok", "RESOURCE=FIELD", "A message may come twice, if that field is the same."
    ),
]
_Accept = Annotated[
    _Many, _option("--accept", "NAME", "A difference that does no harm, as a finding names it.")
]
_Seeded = Annotated[
    int, typer.Option(min=0, help="How many runs have several faults and reordered shards.")
]
_Replay = Annotated[str | None, _option("--replay", "RUN", "Run one finding again, with its logs.")]
_Junit = Annotated[Path | None, _option("--junit", "FILE", "Also write a report for CI.")]
_Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def command(program: str, own_template: Callable[[], Path] | None = None) -> typer.Typer:
    """`program` is how the user calls it. `own_template` serves in a folder with no project."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None)

    @app.command()
    def prove(
        writes: _Writes = None,
        template: _Template = None,
        settings: _Set = None,
        env: _Env = None,
        table: _Table = None,
        feed: _Feed = None,
        handler: _Handler = None,
        queue: _Queue = None,
        mapping: _Mapping = None,
        only: _Only = None,
        stubs: _Stubs = None,
        repeats_ok: _Repeats = None,
        accept: _Accept = None,
        seeded_runs: _Seeded = 100,
        replay: _Replay = None,
        junit: _Junit = None,
        as_json: _Json = False,
    ) -> None:
        """Run a project's handlers under every fault, and name what is lost or doubled.

        Needs no stack. Exits 0 if nothing differed, 1 with findings, and 2 if it could not judge.
        """
        lists = (settings, env, table, feed, mapping, only, repeats_ok, accept)
        options = Options(writes, template, handler, queue, stubs, *(each or [] for each in lists))
        raise typer.Exit(
            _prove(program, own_template, options, seeded_runs, replay, junit, as_json)
        )

    return app


def _prove(
    program: str,
    own_template: Callable[[], Path] | None,
    options: Options,
    seeded_runs: int,
    replay: str | None,
    junit: Path | None,
    as_json: bool,
) -> int:
    with loading_quickly():
        from afterwrite_prove import reports
        from afterwrite_prove.proof.prove import Report
        from afterwrite_prove.proof.script import Script
        from afterwrite_prove.starting import proof_for

    report, reason = Report(), None
    try:
        with loading_quickly():
            proof, notes = proof_for(options, own_template)
        with reports.progress() as progress:
            report = (
                proof.replay(Script.parse(replay)) if replay else proof.run(seeded_runs, progress)
            )
        report.notes[:0] = notes
    except (Broken, Exception) as error:  # exit 1 must always mean findings
        reason = str(error) if isinstance(error, Broken) else f"The model failed: {error!r}"
    again = [*program.split(), *options.words()]
    try:
        if junit:
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.write_bytes(reports.as_junit(report, again, reason))
    except OSError as error:
        reason = reason or f"{junit} could not be written: {error.strerror}."
    reports.warn(f"Could not judge. {reason}" if reason else report.logs)
    if as_json:
        more = {"reason": reason} if reason else {}
        typer.echo(json.dumps(reports.as_json(report, again) | more, indent=2))
    elif not reason:
        reports.show(report, again)
    return _CANNOT_JUDGE if reason else _FOUND if report.findings else 0


def main() -> None:
    """The entry point of `afterwrite-prove`."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # an item may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    command("afterwrite-prove")()
