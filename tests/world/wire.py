"""Requests as botocore sends them, and replies as it expects them."""

import io
import json
import time
from dataclasses import dataclass
from email.utils import formatdate
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from botocore.awsrequest import AWSResponse

from tests.world.deployment import arn


@dataclass
class Call:
    service: str
    operation: str
    request: Any

    @classmethod
    def read(cls, event_name, http):
        _, service, operation = event_name.split(".")
        body = http.body.read() if hasattr(http.body, "read") else http.body
        url = urlsplit(http.url)
        if service in ("dynamodb", "sqs"):
            return cls(service, operation, json.loads(body))
        if service == "sns":
            return cls(service, operation, dict(parse_qsl(body)))
        request = dict(parse_qsl(url.query)) | {"path": unquote(url.path), "body": body}
        return cls(service, operation, request)

    def permissions(self):
        """The (action, resource) pairs that IAM asks about."""
        request, action = self.request, f"{self.service}:{self.operation}"
        if self.service == "dynamodb":
            return {(f"dynamodb:{a}", arn("dynamodb", f"table/{t}")) for a, t in self._on_tables()}
        if self.service == "sqs":
            return {(action.removesuffix("Batch"), arn("sqs", request["QueueUrl"].split("/")[-1]))}
        if self.service == "s3":
            return {(action, "arn:aws:s3:::" + request["path"].lstrip("/"))}
        if self.service == "lambda":
            function = request["path"].split("/")[3]
            return {("lambda:InvokeFunction", arn("lambda", f"function:{function}"))}
        return {(action, "*")}

    def _on_tables(self):
        request = self.request
        for statement in request.get("Statements", []):
            text = statement["Statement"]
            yield f"PartiQL{text.split()[0].title()}", text.split('"')[1]
        for action in request.get("TransactItems", []):
            yield from ((f"{kind}Item", write["TableName"]) for kind, write in action.items())
        yield from ((self.operation, table) for table in request.get("RequestItems", []))
        if "TableName" in request:
            index = f"/index/{request['IndexName']}" if "IndexName" in request else ""
            yield self.operation, request["TableName"] + index

    def error(self, status, code):
        if self.service == "sns":
            return status, f"<ErrorResponse><Error><Code>{code}</Code></Error></ErrorResponse>"
        if self.service == "s3":
            return status, f"<Error><Code>{code}</Code></Error>"
        return status, {"__type": code, "message": "injected"}


class _Body(io.BytesIO):
    def stream(self):
        yield self.getvalue()


def response(status, reply):
    text = json.dumps(reply) if isinstance(reply, dict) else reply
    body = text.encode() if isinstance(text, str) else text
    headers = {"date": formatdate(time.time(), usegmt=True), "content-length": str(len(body))}
    return AWSResponse("", status, headers, _Body(body))
