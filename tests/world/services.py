"""What answers each call: the tables, the queues, the failure bucket, SNS and Lambda."""

import json
import time
from typing import NamedTuple
from xml.sax.saxutils import escape

from tests.world.queues import Queue
from tests.world.tables import Tables


class Sms(NamedTuple):
    phone: str
    text: str
    at: float
    attributes: dict


class Services:
    def __init__(self, deployment, on_record, invoke_later):
        self.tables = Tables(deployment.tables, on_record)
        self.queues = {}
        for name, settings in deployment.queues.items():
            self.queues[name] = Queue(name, settings, self.queues)
        self.bucket = {}
        self.texts = []
        self.opted_out = set()
        self.invoke_later = invoke_later

    def answer(self, call, hops=0):
        """An HTTP status and a body."""
        if call.service == "dynamodb":
            return self.tables.answer(call.operation, call.request)
        if call.service == "sqs":
            queue = self.queues[call.request["QueueUrl"].split("/")[-1]]
            return 200, queue.answer(call.operation, call.request, hops)
        if call.service == "lambda":
            self.invoke_later(call.request["path"].split("/")[3], json.loads(call.request["body"]))
            return 202, ""
        return {"s3": self._s3, "sns": self._sns}[call.service](call)

    def _s3(self, call):
        key = call.request["path"].lstrip("/").partition("/")[2]
        if call.operation == "ListObjectsV2":
            keys = sorted(key for key in self.bucket if key.startswith(call.request["prefix"]))
            listed = "".join(f"<Contents><Key>{escape(key)}</Key></Contents>" for key in keys)
            return 200, f"<ListBucketResult>{listed}</ListBucketResult>"
        if call.operation == "GetObject":
            return (200, self.bucket[key]) if key in self.bucket else call.error(404, "NoSuchKey")
        if call.operation == "PutObject":
            self.bucket[key] = call.request["body"]
        else:
            self.bucket.pop(key, None)
        return 200, ""

    def _sns(self, call):
        request, name = call.request, call.operation
        if name == "Publish":
            attributes = {
                value: request[field.removesuffix("Name") + "Value.StringValue"]
                for field, value in request.items()
                if field.endswith(".Name")
            }
            sms = Sms(request["PhoneNumber"], request["Message"], time.time(), attributes)
            self.texts.append(sms)
            result = f"<MessageId>{len(self.texts)}</MessageId>"
        else:
            opted_out = str(request["phoneNumber"] in self.opted_out).lower()
            result = f"<isOptedOut>{opted_out}</isOptedOut>"
        return 200, f"<{name}Response><{name}Result>{result}</{name}Result></{name}Response>"
