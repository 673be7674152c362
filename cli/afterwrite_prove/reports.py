"""A proof's report for a person, for a program and for CI, and its progress."""

import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any
from xml.etree import ElementTree

import typer

from afterwrite_prove.proof.prove import Finding, Progress, Report

_SECONDS_BETWEEN_LINES = 5


def printable(text: str) -> str:
    """Text that cannot move the cursor, recolour or reorder a terminal, or break an XML file."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def warn(text: str) -> None:
    for line in text.splitlines():
        typer.echo(printable(line), err=True)


def as_json(report: Report, again: list[str]) -> dict[str, Any]:
    """`again` is the command that made the report, for each finding's replay."""
    findings = [asdict(finding) for finding in report.findings]
    for finding in findings:
        finding["replay"] = shlex.join([*again, "--replay", finding.pop("script")])
    return {
        "findings": findings,
        "runs": report.runs,
        "faults": report.faults,
        "waiting": report.waiting,
        "accepted": dict(report.accepted),
        "leftOut": [*report.left_out, *report.unjudged],
        "notes": report.notes,
    }


def show(report: Report, again: list[str]) -> None:
    for finding in report.findings:
        typer.secho(printable(_title(finding)), fg="red", bold=True)
        for line in _told(finding, again):
            typer.echo(f"  {line}")
        typer.echo()
    lines = [f"Accepted: {n}, in {_counted(runs, 'run')}." for n, runs in report.accepted.items()]
    if report.left_out:
        lines.insert(0, f"Left out, as clean runs differ there: {', '.join(report.left_out)}.")
    if report.waiting:
        runs = _counted(report.waiting, "run")
        lines.append(f"In {runs}, work waited whole in a failure destination.")
    for line in (*lines, *report.notes):
        typer.echo(printable(line))
    outcome = _counted(len(report.findings), "finding") if report.findings else "Nothing differed"
    tried = f"{_counted(report.runs, 'run')} with {_counted(report.faults, 'fault')}"
    typer.secho(f"{outcome} in {tried}.", bold=True)


def as_junit(report: Report, again: list[str], reason: str | None) -> bytes:
    """A failure for each finding, a pass for each sound function, and a skip for each left out."""
    suite = ElementTree.Element("testsuite", name="afterwrite prove")

    def case(
        function: str, name: str, outcome: str = "", message: str = "", text: str = ""
    ) -> None:
        added = ElementTree.SubElement(suite, "testcase", classname=function, name=printable(name))
        if outcome:
            ElementTree.SubElement(added, outcome, message=printable(message)).text = text

    for each in report.findings:
        name = f"{each.name} at {each.file}:{each.line}"
        case(each.function, name, "failure", each.story[-1], "\n".join(_told(each, again)))
    for function in sorted(set(report.judged) - {each.function for each in report.findings}):
        case(function, "nothing differed")
    for function, why in report.unjudged.items():
        case(function, "left out", "skipped", why)
    if reason:
        case("prove", "could not judge", "error", reason)
    suite.set("tests", str(len(suite)))
    for total, outcome in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(total, str(len(suite.findall(f"*/{outcome}"))))
    ElementTree.SubElement(suite, "system-out").text = "\n".join(map(printable, report.notes))
    return bytes(ElementTree.tostring(suite, encoding="utf-8", xml_declaration=True))


@contextmanager
def progress() -> Iterator[Progress]:
    """A bar on a terminal, and a line every few seconds anywhere else."""
    last_line = time.monotonic()

    def write_line(done: int, total: int, findings: int) -> None:
        nonlocal last_line
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            warn(f"Proving: run {done} of {total}; findings: {findings}")
            last_line = time.monotonic()

    def move_bar(done: int, total: int, findings: int) -> None:
        if done == total or done * 100 // total > (done - 1) * 100 // total:
            found = f"Proving ({_counted(findings, 'finding')})"
            bar.update(task, completed=done, total=total, description=found, refresh=True)

    if not sys.stderr.isatty():
        yield write_line
        return
    from rich import console, progress  # slow to load

    # It has no thread of its own, which would write while a run has taken over the process.
    bar = progress.Progress(
        console=console.Console(stderr=True), auto_refresh=False, transient=True
    )
    with bar:
        task = bar.add_task("Proving", total=None)
        yield move_bar


def _title(finding: Finding) -> str:
    return f"{finding.kind}: {finding.function}, at {finding.file}:{finding.line}"


def _told(finding: Finding, again: list[str]) -> list[str]:
    lines = [f"{number}. {line}" for number, line in enumerate(finding.story, 1)]
    lines += [
        f"Cure: {finding.cure}",
        f"Replay: {shlex.join([*again, '--replay', finding.script])}",
    ]
    if finding.kind != "stalled":
        lines.append(f"If it does no harm: --accept {shlex.quote(finding.name)}")
    return [printable(line) for line in lines]


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
