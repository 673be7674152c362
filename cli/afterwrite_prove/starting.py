"""From the command's options, and what is in the folder, to a proof."""

from collections.abc import Callable
from pathlib import Path

from afterwrite_prove.deployment import outside
from afterwrite_prove.deployment.deployment import Deployment
from afterwrite_prove.errors import NotLoaded
from afterwrite_prove.names import Json, chosen_among
from afterwrite_prove.options import Options
from afterwrite_prove.proof import samples
from afterwrite_prove.proof.prove import Proof
from afterwrite_prove.proof.writes import Write, read_writes
from afterwrite_prove.services.notifications import parsed_if_json
from afterwrite_prove.services.stubs import read_stubs
from afterwrite_prove.templates import project_in
from afterwrite_prove.triggers.streams import STREAM_DEFAULTS

_WRITES = Path("writes.jsonl")
_NOT_A_PROJECT = (".jsonl", ".xml", ".log", ".txt")  # what proving may leave in an empty folder
_LIMITS = {"MaximumRetryAttempts", "MaximumRecordAgeInSeconds"}
_SETTINGS = [*STREAM_DEFAULTS, "FilterCriteria", "DestinationConfig"]
_HOW_TO_BUILD = {
    "cdk.json": "Run `cdk synth` first.",
    "serverless.y*ml": "Run `serverless package` first.",
}


def proof_for(options: Options, own_template: Callable[[], Path] | None) -> tuple[Proof, list[str]]:
    """The proof, and notes on what was assumed. Defaults that it chose are put in `options`."""
    notes: list[str] = []
    deployment = _bare(options, notes) if options.handler else _templated(options, own_template)
    proof = Proof(
        deployment,
        _writes(options, deployment, notes),
        options.accept,
        only=options.only,
        stubs=read_stubs(options.stubs) if options.stubs else {},
        repeats_ok=options.pairs("repeats_ok"),
    )
    return proof, notes


def _templated(options: Options, own_template: Callable[[], Path] | None) -> Deployment:
    if options.queue or options.mapping:
        raise NotLoaded("--queue and --mapping go with --handler. A template has its own.")
    options.template = options.template or project_in(Path()) or _fallback(options, own_template)
    return Deployment(
        options.template,
        options.pairs("set"),
        tables=options.pairs("table"),
        feeds=options.pairs("feed"),
        variables=options.pairs("env"),
    )


def _fallback(options: Options, own_template: Callable[[], Path] | None) -> Path:
    """afterwrite's own template, where the folder holds nothing that could be a project."""
    others = [
        entry
        for entry in set(Path().iterdir()) - {options.writes, options.stubs}
        if not entry.name.startswith(".") and entry.suffix not in _NOT_A_PROJECT
    ]
    if own_template and not others:
        return own_template()
    hints = [hint for pattern, hint in _HOW_TO_BUILD.items() if any(Path().glob(pattern))]
    hints = hints or [
        "Name one with --template, or give --handler module.function and --table NAME=KEY."
    ]
    raise NotLoaded(f"This folder has no template. {hints[0]}")


def _bare(options: Options, notes: list[str]) -> Deployment:
    """With no template there are no parameters, so --set gives variables too."""
    if options.template or not (options.table or options.queue):
        raise NotLoaded("--handler takes no template, and needs --table NAME=KEY or --queue NAME.")
    settings: Json = {
        chosen_among(_SETTINGS, name, "setting of a mapping"): parsed_if_json(value)
        for name, value in options.pairs("mapping").items()
    }
    if not options.queue and not settings.keys() & _LIMITS:
        notes.append(
            "The mapping is taken to retry without limit. "
            "If yours does not, say so: --mapping MaximumRetryAttempts=3"
        )
    if "FunctionResponseTypes" not in settings:
        notes.append(
            "The mapping is taken to heed batchItemFailures, which on AWS it does only if told to. "
            "If yours does not, say so: --mapping 'FunctionResponseTypes=[]'"
        )
    template = outside.template_for(options.handler or "", queue=options.queue, mapping=settings)
    variables = outside.shell_variables() | options.pairs("set") | options.pairs("env")
    tables, feeds = options.pairs("table"), options.pairs("feed")
    return Deployment(template, tables=tables, feeds=feeds, variables=variables)


def _writes(options: Options, deployment: Deployment, notes: list[str]) -> dict[int, Write]:
    if options.writes or _WRITES.exists():
        options.writes = options.writes or _WRITES
        return read_writes(options.writes, deployment)
    for folder in (Path(), deployment.path.parent):
        writes, files = samples.sampled(folder, deployment)
        if writes:
            notes.append(f"The writes are from sample events: {', '.join(map(str, files))}.")
            return writes
    if not (starter := samples.starter(deployment)):
        raise NotLoaded(
            "No function reads a table or a queue of the template. Declare another stack's table "
            "with --table NAME=KEY[,SORT], or give other inputs with --writes."
        )
    _WRITES.write_text(starter)
    raise NotLoaded(
        f"There were no writes and no sample events, so {_WRITES} now has some to start from. "
        "Give its items the attributes that your handlers read, and run this again."
    )
