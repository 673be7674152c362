"""One attempt at an AWS or HTTP call, as a fault or a service sees it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from afterwrite_prove.names import Json, arn, last_name

Reply = tuple[int, Json]  # an HTTP status, and what boto3 returns

HTTP = "http"  # the service of a web request, whose operation is its method
RETRIES_SPENT = "__retries_spent"  # in an error: every retry of the SDK's met the same

_TRANSACTED = {"ConditionCheck": "ConditionCheckItem"}
_S3_ACTIONS = {
    "ListObjectsV2": "ListBucket",
    "ListObjects": "ListBucket",
    "HeadObject": "GetObject",
    "CopyObject": "PutObject",
    "DeleteObjects": "DeleteObject",
}


@dataclass
class Call:
    service: str  # as boto3 names it
    operation: str
    request: Json  # the client method's keyword arguments
    read_timeout: float = 60
    attempt: int = 1  # over 1 for the SDK's own retries
    model: Any = None  # botocore's model of the operation

    def error(self, status: int, code: str, message: str = "injected") -> Reply:
        return status, {"__type": code, "message": message}

    @property
    def receiver(self) -> str:
        """The service, or the host of a web request."""
        return (
            urlsplit(self.request["url"]).hostname or "" if self.service == HTTP else self.service
        )

    def targets(self) -> list[str]:
        """The names of the tables, or of the queue, topic, bucket or bus."""
        request = self.request
        if self.service == "dynamodb":
            return sorted({table.partition("/")[0] for _, table in self._on_tables()} - {"*"})
        if self.service == HTTP:
            return [self.receiver]
        if self.service == "events":
            entries = request.get("Entries", [])
            return sorted({last_name(entry.get("EventBusName", "default")) for entry in entries})
        fields = ("QueueUrl", "QueueName", "TopicArn", "TargetArn", "Bucket", "FunctionName")
        return [last_name(request[field]) for field in fields if field in request]

    def permissions(self) -> set[tuple[str, str]]:
        """The (action, resource) pairs that IAM asks about."""
        action = f"{self.service}:{self.operation.removesuffix('Batch')}"
        match self.service:
            case "dynamodb":
                tables = self._on_tables()
                return {(f"dynamodb:{a}", arn("dynamodb", f"table/{t}")) for a, t in tables}
            case "sqs" | "sns":
                return {(action, arn(self.service, n)) for n in self.targets()} or {(action, "*")}
            case "events":
                return {(action, arn("events", f"event-bus/{name}")) for name in self.targets()}
            case "s3":
                return self._on_objects()
            case "lambda":
                name = self.request["FunctionName"].rpartition("function:")[2]
                return {("lambda:InvokeFunction", arn("lambda", f"function:{name}"))}
        return set()

    def _on_objects(self) -> set[tuple[str, str]]:
        action = f"s3:{_S3_ACTIONS.get(self.operation, self.operation)}"
        bucket = f"arn:aws:s3:::{self.request['Bucket']}"
        objects = self.request.get("Delete", {}).get("Objects", [self.request])
        return {(action, f"{bucket}/{o['Key']}" if "Key" in o else bucket) for o in objects}

    def _on_tables(self) -> Iterator[tuple[str, str]]:
        request = self.request
        for each in request.get("Statements") or request.get("TransactStatements") or [request]:
            if "Statement" in each:
                yield _about(each["Statement"])
        for action in request.get("TransactItems", []):
            for kind, write in action.items():
                yield _TRANSACTED.get(kind, f"{kind}Item"), _table(write["TableName"])
        yield from ((self.operation, _table(table)) for table in request.get("RequestItems", []))
        if self.operation == "ListTables":
            yield self.operation, "*"
        if "TableName" in request:
            index = f"/index/{request['IndexName']}" if "IndexName" in request else ""
            yield self.operation, _table(request["TableName"]) + index


Answer = Callable[[Call], Reply]
Fault = Callable[[Call, Answer], Reply]


def _table(name_or_arn: str) -> str:
    return name_or_arn.rpartition("table/")[2]


@lru_cache(maxsize=1000)
def _about(statement: str) -> tuple[str, str]:
    """A PartiQL statement's action and table."""
    verb = (statement.split() or [""])[0].title()
    found = re.search(r'\b(?:INTO|FROM|UPDATE)\s+"?([\w.-]+)', statement, re.IGNORECASE)
    return f"PartiQL{verb}", found[1] if found else ""
