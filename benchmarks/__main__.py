"""Run the benchmark, or the sections that are named: `python -m benchmarks [SECTION]...`."""

import os
import platform
from dataclasses import asdict
from importlib import import_module
from typing import Annotated

import typer

from afterwrite_cli.output import AsJson, print_json, working
from benchmarks.figures import lines_of
from benchmarks.sections import NAMES


def main(
    sections: Annotated[list[str] | None, typer.Argument(help=", ".join(NAMES))] = None,
    runs: Annotated[int, typer.Option(min=1, help="How often CPU is measured.")] = 5,
    as_json: AsJson = False,
):
    """Measure ours beside unguarded batched code (peer) and one call for each write (plain)."""
    if unknown := set(sections or ()) - set(NAMES):
        raise typer.BadParameter(f"no section {', '.join(sorted(unknown))}")
    machine = f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    figures = []
    for name in sections or NAMES:
        section = import_module(f"benchmarks.sections.{name}")
        with working(f"Measuring {name}"):
            found = list(section.measure(runs))
        figures += [{"section": name, **asdict(each), "ratio": each.ratio} for each in found]
        if not as_json:
            print(section.__doc__, *lines_of(found), "", sep="\n", flush=True)
    if as_json:
        print_json({"machine": machine, "figures": figures})
    else:
        print(f"Counts are from the model of Lambda, and CPU from the emulator, on {machine}.")
        print("None of it ran on AWS. The price of a text varies by country.")


typer.run(main)
