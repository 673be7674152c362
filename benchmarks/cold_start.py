"""Importing a stream function and making its client, beside a bare boto3 client."""

from statistics import median

from benchmarks import as_built
from benchmarks.bench import settings_of
from benchmarks.figures import Figure

_TIMED = "import time; start = time.perf_counter(); {}; print(time.perf_counter() - start)"
_BARE = _TIMED.format("import boto3; boto3.client('dynamodb')")
_OURS = _TIMED.format("import app; from afterwrite.core import aws; aws.client('dynamodb')")


def measure(bench):
    for function in bench.stack.functions:
        if "Stream" in settings_of(function).get("Events", {}):
            pairs = [
                [as_built.run(bench, function, script) for script in (_OURS, _BARE)]
                for _ in range(3 * bench.runs)
            ]
            our, bare = (1000 * median(side) for side in zip(*pairs, strict=True))
            yield Figure.of(
                f"Cold import of {function}",
                [our / bare for our, bare in pairs],
                "times a bare client",
                at_most=1.35,
                detail={"our ms": our, "bare ms": bare},
            )
    files = [path for path in as_built.layer(bench.folder).rglob("*") if path.is_file()]
    yield Figure("The layer, unzipped", sum(path.stat().st_size for path in files) / 10**6, "MB")
