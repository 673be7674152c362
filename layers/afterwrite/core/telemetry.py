"""Logs and metrics. Neither ever holds an item, a key or an error's message: all may be private."""

import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aws_lambda_powertools import Logger, Metrics
from aws_lambda_powertools.metrics import MetricUnit
from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.core.batching import sharing_threads
from afterwrite.core.deadline import deadline
from afterwrite.core.errors import TryAgain, error_code, is_bug

logger = Logger()
_metrics = Metrics(namespace="afterwrite")
_metrics_lock = threading.Lock()


def count(metric: str, amount: int = 1) -> None:
    if amount:
        with _metrics_lock:
            _metrics.add_metric(metric, MetricUnit.Count, amount)


def log_fault(what: str, error: BaseException, **fields: object) -> None:
    """Log an error's kind and place. Only our own TryAgain messages are known to hold no data."""
    write = logger.error if is_bug(error) else logger.warning
    write(
        what,
        extra={
            "error": error_code(error),
            "operation": getattr(error, "operation_name", None),
            "detail": str(error) if isinstance(error, TryAgain) else None,
            "trace": trace_of(error),
            **fields,
        },
    )


def trace_of(error: BaseException) -> list[str]:
    """Every frame, innermost last, with no source line and no value."""
    return [
        f"{'/'.join(Path(frame.f_code.co_filename).parts[-3:])}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]


@contextmanager
def invocation(context: LambdaContext) -> Iterator[None]:
    """Around each handler: starts the clock, tags the logs, and flushes the metrics."""
    logger.append_keys(function_request_id=context.aws_request_id)
    try:
        with deadline(lambda: context.get_remaining_time_in_millis() / 1000), sharing_threads():
            yield
    finally:
        with _metrics_lock:
            if _metrics.metric_set:
                _metrics.flush_metrics()
