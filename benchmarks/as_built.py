"""A function in a process of its own, importing from the layer as it is built."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from afterwrite_cli import project
from benchmarks.bench import settings_of

_INVOKE = """
import json, resource, sys, time, types
import app
event = json.load(sys.stdin)
context = types.SimpleNamespace(
    function_name="bench", aws_request_id="bench", get_remaining_time_in_millis=lambda: 10**7
)
start, cpu = time.perf_counter(), time.process_time()
response = app.handler(event, context)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps({
    "response": response,
    "seconds": time.perf_counter() - start,
    "cpu": time.process_time() - cpu,
    "megabytes": peak / (2**20 if sys.platform == "darwin" else 2**10),
}))
"""


@cache
def layer(folder):
    target = Path(folder) / "python"
    subprocess.run([sys.executable, project.ROOT / "layers/build.py", "host", target], check=True)
    return target


def run(bench, function, script, event=None):
    """The last line that `script` prints, as JSON."""
    paths = [layer(bench.folder), project.ROOT / settings_of(function)["CodeUri"]]
    variables = _variables(bench, function) | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    # A shell stands between, as a child would inherit our own peak memory.
    command = ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, "-P", "-c", script]
    output = subprocess.check_output(
        command, input=json.dumps(event), env=os.environ | variables, text=True
    )
    return json.loads(output.splitlines()[-1])


def invoke(bench, function, event):
    result = run(bench, function, _INVOKE, event)
    assert not (result["response"] or {}).get("batchItemFailures"), function
    return result


@cache
def _variables(bench, function):
    return bench.stack.environment(function)
