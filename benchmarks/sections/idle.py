"""A month's bill for a default stack that nobody writes to, worked out from its template."""

import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from afterwrite_cli import project
from afterwrite_cli.output import warn
from afterwrite_prove.deployment.intrinsics import Resolver
from afterwrite_prove.deployment.translation import translated
from benchmarks import prices
from benchmarks.figures import Figure

_LAST_RELEASE = "b6cbd23"
_MINUTES_A_MONTH = 30 * 24 * 60
# Assumed for each scheduled run, and on the generous side.
_RUN_SECONDS, _RUN_LOG_GIGABYTES = 2, 1e-6


def measure(_):
    today = bill(project.TEMPLATE)
    yield from _figures("Today's template", today)
    show = ["git", "show", f"{_LAST_RELEASE}:template.yaml"]
    found = subprocess.run(show, cwd=project.ROOT, capture_output=True, check=False)
    if found.returncode:
        warn(f"This checkout lacks the commit {_LAST_RELEASE}, so its bill is left out.")
        return
    with TemporaryDirectory() as folder:
        (template := Path(folder) / "template.yaml").write_bytes(found.stdout)
        earlier = bill(template)
    name = f"The template of {_LAST_RELEASE}"
    yield from _figures(name, earlier)
    yield Figure(name, "today's, as a share of that", sum(today.values()) / sum(earlier.values()))


def bill(template, **parameters):
    """Give the dollars a month, by what they are for."""
    resources = Resolver(translated(template), parameters).resources
    alarms = resources("AWS::CloudWatch::Alarm").values()
    mappings = resources("AWS::Lambda::EventSourceMapping").values()
    queues = sum(":sqs:" in mapping["EventSourceArn"] for mapping in mappings)
    return {
        "alarms": sum(map(_metrics_in, alarms)) * prices.ALARM_METRIC_A_MONTH,
        "the dashboard": len(resources("AWS::CloudWatch::Dashboard")) * prices.DASHBOARD_A_MONTH,
        # An idle mapping reports one metric. Its price is assumed to be a custom metric's.
        "mappings' metrics": sum("MetricsConfig" in m for m in mappings) * prices.METRIC_A_MONTH,
        "polling empty queues": queues
        * prices.IDLE_POLLS_A_MONTH
        * prices.DOLLARS["queue requests"],
        "scheduled runs": sum(_scheduled_runs(resources)),
    }


def _figures(name, dollars):
    yield from (Figure(name, f"dollars for {what}", amount) for what, amount in dollars.items())
    yield Figure(name, "dollars in all", sum(dollars.values()))


def _metrics_in(alarm):
    return sum("MetricStat" in query for query in alarm["Metrics"]) if "Metrics" in alarm else 1


def _scheduled_runs(resources):
    """Each schedule's dollars. One that is no rate in minutes is the daily job."""
    memory = {
        f["FunctionName"]: f["MemorySize"] for f in resources("AWS::Lambda::Function").values()
    }
    for timer in resources("AWS::Events::Rule", "AWS::Scheduler::Schedule").values():
        (target,) = timer.get("Targets") or [timer["Target"]]
        gigabytes = int(memory[target["Arn"].rpartition(":")[2]]) / 1024
        a_run = (
            prices.DOLLARS["invocations"]
            + _RUN_SECONDS * gigabytes * prices.DOLLARS["GB-seconds"]
            + _RUN_LOG_GIGABYTES * prices.LOG_GIGABYTE
        )
        if rate := re.fullmatch(r"rate\((\d+) minutes\)", timer["ScheduleExpression"]):
            yield _MINUTES_A_MONTH / int(rate[1]) * (a_run + prices.BUCKET_LISTING)
        else:
            yield 30 * a_run + prices.METRIC_A_MONTH / 24  # it reports in one hour of each day
