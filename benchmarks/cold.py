"""Run one function's first batch in a new process, on the layers as they are built."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from afterwrite_cli import project
from benchmarks.emulated import Emulated
from benchmarks.sides import deployment_of

# It forks first, because a process's peak memory starts at that of whoever launched it.
_SCRIPT = """
import importlib, json, os, resource, sys, time, types
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
module, name = sys.argv[1].split(".")
event = json.load(sys.stdin)
context = types.SimpleNamespace(
    function_name="bench", aws_request_id="bench", get_remaining_time_in_millis=lambda: 120_000
)
start = time.process_time()
response = getattr(importlib.import_module(module), name)(event, context) or {}
assert not response.get("batchItemFailures"), response
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(time.process_time() - start, peak / (2**20 if sys.platform == "darwin" else 2**10))
"""


class Start(NamedTuple):
    cpu_seconds: float
    peak_megabytes: float


@cache
def _folder():
    return TemporaryDirectory(prefix="afterwrite-")


@cache
def built_layer():
    layer = Path(_folder().name) / "python"
    subprocess.run([sys.executable, project.ROOT / "layers/build.py", "host", layer], check=True)
    return layer


def cold_start(side, function, effect):
    """Measure `function` on the records of `effect`, which must fit one batch."""
    stack, code = Emulated(side), deployment_of(side).code(function)
    effect.prepare(stack)
    stack.settle()
    effect.act(stack)
    events = dict(stack.stream_events())
    path = os.pathsep.join(map(str, [code.folder, built_layer()]))
    output = subprocess.check_output(
        [sys.executable, "-P", "-c", _SCRIPT, code.handler],
        input=json.dumps(events.pop(function)),
        env=os.environ | {"PYTHONPATH": path},
        text=True,
    )
    for other, event in events.items():
        stack.invoke(other, event)
    stack.settle()
    effect.check(stack)
    return Start(*map(float, output.splitlines()[-1].split()))
