"""python -m benchmarks."""

import os
import platform
from contextlib import nullcontext
from dataclasses import asdict
from typing import Annotated

import typer

from afterwrite_cli.output import AsJson, print_json, working
from benchmarks import bench, cold_start, cost, latency, memory, reminder_scale, throughput

SECTIONS = {
    module.__name__.rpartition(".")[2]: module
    for module in (throughput, cold_start, reminder_scale, memory, latency, cost)
}


def main(
    sections: Annotated[list[str] | None, typer.Argument(help=", ".join(SECTIONS))] = None,
    runs: Annotated[int, typer.Option(min=1)] = 5,
    as_json: AsJson = False,
):
    """Medians, with the lowest and highest run. Each section has a new local stack."""
    if unknown := set(sections or ()) - set(SECTIONS):
        raise typer.BadParameter(f"no section {', '.join(unknown)}")
    machine = f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    figures = []
    for name in sections or SECTIONS:
        module = SECTIONS[name]
        with nullcontext() if module is cost else bench.running(runs) as running:
            if module not in (latency, cost):
                running.stop_mappings()
            with working(f"Measuring {name}"):
                found = list(module.measure(running))
        figures += found
        if not as_json:
            print(*found, sep="\n", flush=True)
    if as_json:
        print_json({"machine": machine, "figures": [asdict(figure) for figure in figures]})
    else:
        print(f"Measured on the emulator: {machine}. None of it ran on AWS.")


typer.run(main)
