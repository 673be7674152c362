"""Cold starts, from the layers as they are built, and the command's own start."""

import os
import resource
import subprocess
import sys
from tempfile import TemporaryDirectory

from benchmarks.cold import built_layer, cold_start
from benchmarks.effects import Messages, Payments
from benchmarks.figures import Figure
from benchmarks.sides import SIDES

_FIRST_RECORDS = {"FanOutMessage": Messages(2), "UpdateTenantStatus": Payments()}
_PLAIN_NEEDS = ("aws_lambda_powertools", "pydantic", "annotated_types", "typing_")

_BARE_COMMAND = "import typer; a = typer.Typer(rich_markup_mode=None); a.command()(lambda: 0); a()"


def measure(runs):
    with TemporaryDirectory() as folder:
        layer = built_layer()
        for function, effect in _FIRST_RECORDS.items():
            turns = [
                [cold_start(side, function, effect).cpu_seconds for side in SIDES]
                for _ in range(runs)
            ]
            ours, peer, plain = _least_in_ms(turns)
            work = f"Cold start of {function}, through its first record"
            yield Figure(work, "CPU, ms", ours, peer, plain)
            yield Figure(work, "times the plain handler", ours / plain, peer / plain, 1)
        needed = [path for path in layer.iterdir() if path.name.startswith(_PLAIN_NEEDS)]
        work = "What a stream function carries besides Lambda's boto3, with bytecode"
        yield Figure(work, "MB", _megabytes([layer]), 0, _megabytes(needed))

        commands = ["-m", "afterwrite_cli", "--help"], ["-c", _BARE_COMMAND, "--help"]
        turns = [[_cpu_of(command, folder) for command in commands] for _ in range(runs + 1)]
        yield Figure("afterwrite --help, beside an empty Typer", "CPU, ms", *_least_in_ms(turns))


def _cpu_of(arguments, folder):
    """The first run writes the bytecode that an install would have."""
    variables = os.environ | {"PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], env=variables, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _least_in_ms(turns):
    """A start does the same work every time, so any excess is the machine's."""
    return [1000 * min(seconds) for seconds in zip(*turns, strict=True)]


def _megabytes(paths):
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return sum(file.stat().st_size for file in files) / 10**6
