"""Logs and metrics. Neither ever holds an item, a key or an error's message: all may be private."""

import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aws_lambda_powertools import Logger, Metrics
from aws_lambda_powertools.metrics import MetricUnit
from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.core.deadline import deadline
from afterwrite.core.errors import TryAgain, error_code

# Enough for a request in flight to time out, and for the reply to be written.
RESERVE_SECONDS = 10
_PACKAGE = str(Path(__file__).parents[1])

logger = Logger()
_metrics = Metrics(namespace="afterwrite")
_metrics_lock = threading.Lock()


def count(metric: str, amount: int = 1) -> None:
    if amount:
        with _metrics_lock:
            _metrics.add_metric(metric, MetricUnit.Count, amount)


def log_fault(what: str, error: BaseException, **fields: object) -> None:
    """Log an error's kind and place. Only our own TryAgain messages are known to hold no data."""
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(_PACKAGE)
    ]
    logger.warning(
        what,
        extra={
            "error": error_code(error),
            "operation": getattr(error, "operation_name", None),
            "detail": str(error) if isinstance(error, TryAgain) else None,
            "trace": [f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames],
            **fields,
        },
    )


@contextmanager
def invocation(context: LambdaContext) -> Iterator[None]:
    """Around each handler: starts the clock, tags the logs, and flushes the metrics."""
    logger.append_keys(function_request_id=context.aws_request_id)
    try:
        with deadline(lambda: context.get_remaining_time_in_millis() / 1000 - RESERVE_SECONDS):
            yield
    finally:
        with _metrics_lock:
            if _metrics.metric_set:
                _metrics.flush_metrics()
