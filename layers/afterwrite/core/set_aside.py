"""Work that can never succeed as it is, stored whole in the failure bucket with its reason."""

import json
from collections.abc import Mapping
from typing import Any

from afterwrite.core import aws
from afterwrite.core.errors import explain
from afterwrite.core.items import digest
from afterwrite.core.settings import Settings
from afterwrite.core.telemetry import count, log_fault

PREFIX = "set-aside/"


class _Destination(Settings):
    failure_bucket: str


def set_aside(
    function: str,
    error: Exception,
    *,
    cause: str,
    keys: Mapping[str, Any],
    event: Mapping[str, Any],
) -> str:
    """Store the `event` that redrives the work. The same `cause` again replaces its entry."""
    failure_id = digest(function, cause)
    entry = {"function": function, "keys": keys, "reason": explain(error), "event": event}
    aws.client("s3").put_object(
        Bucket=_Destination.load().failure_bucket,
        Key=f"{PREFIX}{failure_id}.json",
        Body=json.dumps(entry, default=str).encode(),
        ContentType="application/json",
    )
    count("SetAside")
    log_fault("set aside", error, failure_id=failure_id)
    return failure_id
