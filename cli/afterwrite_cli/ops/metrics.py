"""Read one figure from CloudWatch."""

from datetime import UTC, datetime, timedelta

from afterwrite.core import aws


def latest(namespace: str, metric: str, **dimensions: str) -> float | None:
    """Give a metric's maximum in its latest minute, or None if it has been silent for ten."""
    now = datetime.now(UTC)
    points = aws.client("cloudwatch").get_metric_statistics(
        Namespace=namespace,
        MetricName=metric,
        Dimensions=[{"Name": name, "Value": value} for name, value in dimensions.items()],
        StartTime=now - timedelta(minutes=10),
        EndTime=now,
        Period=60,
        Statistics=["Maximum"],
    )["Datapoints"]
    return float(max(points, key=lambda point: point["Timestamp"])["Maximum"]) if points else None
