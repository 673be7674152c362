"""Report the two failures that no function can see for itself, because it is not invoked.

A mapping, Lambda's link from a stream or queue to a function, may have stopped. Or Lambda may have
given up on a batch and put it in the failure bucket. Each becomes a metric with an alarm on it.
Lambda's own metrics for mappings say the same, at several times the price.
"""

from botocore.exceptions import ClientError

from afterwrite.core import aws
from afterwrite.core.errors import error_code
from afterwrite.core.items import Item
from afterwrite.core.set_aside import LAMBDA_PREFIX
from afterwrite.core.settings import Settings
from afterwrite.core.telemetry import count, logger


class Watched(Settings):
    mappings: str  # their ARNs, with commas between
    failure_bucket: str


def watch(watched: Watched) -> Item:
    """Count the stopped mappings and the abandoned batches, and return what was found."""
    uuids = [arn.rpartition(":")[2] for arn in watched.mappings.split(",") if arn]
    stopped = {uuid: cause for uuid in uuids if (cause := _why_stopped(uuid))}
    if stopped:
        logger.warning("mappings have stopped", extra={"mappings": stopped})
    count("StoppedMappings", len(stopped))
    stored = aws.client("s3").list_objects_v2(Bucket=watched.failure_bucket, Prefix=LAMBDA_PREFIX)
    abandoned = len(stored.get("Contents", []))  # one page is enough to ring
    count("AbandonedBatches", abandoned)
    return {"watched": len(uuids), "stopped": stopped, "abandonedBatches": abandoned}


def _why_stopped(uuid: str) -> str | None:
    try:
        mapping = aws.client("lambda").get_event_source_mapping(UUID=uuid)
        if mapping["State"] != "Enabled":
            return f"it is {mapping['State']}"
        if mapping.get("LastProcessingResult", "").startswith("PROBLEM"):
            return "Lambda reports a problem"
        if ":dynamodb:" in (source := mapping["EventSourceArn"]):
            reply = aws.client("dynamodbstreams").describe_stream(StreamArn=source, Limit=1)
            if reply["StreamDescription"]["StreamStatus"] != "ENABLED":
                return "its stream has ended"
    except ClientError as error:
        if error_code(error) != "ResourceNotFoundException":
            raise
        return "it or its stream has been deleted"
    return None
