"""The `doctor` command: name what will go wrong on AWS, and its cure."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Annotated

import typer

from afterwrite_cli import project
from afterwrite_cli.doctor import tables, texts, wiring
from afterwrite_cli.doctor.deployment import Deployment
from afterwrite_cli.doctor.findings import Finding, run
from afterwrite_cli.doctor.probe import probe
from afterwrite_cli.local import parameters
from afterwrite_cli.output import AsJson, Refusal, print_json, say
from afterwrite_cli.parts import parts_among
from afterwrite_cli.stack import Stack, StackName, connect

app = typer.Typer()

_KINDS = ("AWS::Lambda::Function", "AWS::DynamoDB::Table", "AWS::SNS::Topic")
_MARKS = {True: ("ok", "green"), False: ("WRONG", "bold red"), None: ("unknown", "yellow")}


@app.command()
def doctor(
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="Name=value",
            help="Check as if deployed with this parameter, or with those in file://PATH.",
        ),
    ] = None,
    is_new: Annotated[
        bool, typer.Option("--new", help="The stack is not deployed yet: check its account.")
    ] = False,
    with_probe: Annotated[
        bool,
        typer.Option("--probe", help="Write marked items, time their effects, and delete them."),
    ] = False,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Name what will go wrong in the account and the stack, and its cure.

    Without --probe it only reads. It exits non-zero if anything is wrong; unknown is not wrong.
    """
    if with_probe and is_new:
        raise Refusal("--probe needs a deployed stack, so it cannot go with --new.")
    stack = connect(stack_name)
    deployment = deployment_of(None if is_new else stack, parameters.parse(assignments or []))
    to_probe = parts_among(stack.functions) if with_probe else []
    probed = (probe(part.name, stack.settings) for part in to_probe)
    findings = []
    for finding in chain(examine(deployment, is_local=bool(stack.emulator)), *probed):
        findings.append(finding)
        if not as_json:
            mark, style = _MARKS[finding.ok]
            say(f"{mark:8}{finding.check}: {finding.detail}", style if not finding.ok else "")
    counts = Counter(finding.ok for finding in findings)
    if as_json:
        print_json([finding._asdict() for finding in findings])
    else:
        say(f"{counts[True]} ok, {counts[False]} wrong, {counts[None]} unknown.", "bold")
    raise typer.Exit(1 if counts[False] else 0)


def deployment_of(stack: Stack | None, changes: Mapping[str, str]) -> Deployment:
    """Describe the stack as it would be after a deploy with these changes."""
    if stack and not parts_among(stack.functions):
        raise Refusal(f"The stack {stack.name} is not a finished deployment of afterwrite.")
    template = project.template()
    values = {name: str(given["Default"]) for name, given in template["Parameters"].items()}
    values |= {**(stack.parameters if stack else {}), **changes}
    deployed = {
        logical_id: name
        for kind in _KINDS
        for logical_id, name in (stack.resources(kind) if stack else {}).items()
    }
    return Deployment(template, parameters.complete(values), deployed)


def examine(deployment: Deployment, *, is_local: bool) -> Iterator[Finding]:
    """Run every check that only reads."""
    of_texts = texts.checks(deployment.parameters) if deployment.has("SendSms") else ()
    checks = chain(of_texts, wiring.checks(deployment), tables.checks(deployment))
    yield from run(checks, is_local=is_local)
