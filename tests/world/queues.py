"""SQS: visibility, receive counts and dead letters."""

import hashlib
import time
from dataclasses import dataclass


@dataclass(eq=False)
class Message:
    id: str
    body: str
    hops: int
    visible_at: float = 0.0
    receives: int = 0

    @property
    def handle(self):
        return f"{self.id}/{self.receives}"


class Queue:
    def __init__(self, name, settings, queues):
        self.name, self.settings, self.queues = name, settings, queues
        self.messages = []
        self.sent = []

    def send(self, body, hops=0):
        self.sent.append(Message(f"{self.name}-{len(self.sent)}", body, hops))
        self.messages.append(self.sent[-1])
        return self.sent[-1].id

    def receive(self, most, visibility=None):
        policy, received = self.settings.get("RedrivePolicy"), []
        for message in [m for m in self.messages if m.visible_at <= time.time()][:most]:
            if policy and message.receives >= policy["maxReceiveCount"]:
                self.messages.remove(message)
                self.queues[policy["deadLetterTargetArn"].split(":")[-1]].messages.append(message)
            else:
                message.receives += 1
                self.hide(message.handle, visibility or self.settings.get("VisibilityTimeout", 30))
                received.append(message)
        return received

    def hide(self, handle, seconds):
        for message in self.messages:
            if message.handle == handle:
                message.visible_at = time.time() + seconds

    def delete(self, handle):
        self.messages = [message for message in self.messages if message.handle != handle]

    def answer(self, operation, request, hops):
        match operation:
            case "SendMessageBatch":
                assert 1 <= len(request["Entries"]) <= 10
                return {"Successful": [self._sent(entry, hops) for entry in request["Entries"]]}
            case "ReceiveMessage":
                found = self.receive(request["MaxNumberOfMessages"], request["VisibilityTimeout"])
                fields = ("MessageId", "ReceiptHandle", "Body")
                rows = [dict(zip(fields, (m.id, m.handle, m.body), strict=True)) for m in found]
                return {"Messages": rows} if rows else {}
            case "GetQueueAttributes":
                return {"Attributes": {"ApproximateNumberOfMessages": str(len(self.messages))}}
            case "DeleteMessage":
                self.delete(request["ReceiptHandle"])
            case "ChangeMessageVisibility" | "ChangeMessageVisibilityBatch":
                for entry in request.get("Entries", [request]):
                    assert entry["VisibilityTimeout"] <= 12 * 3600
                    self.hide(entry["ReceiptHandle"], entry["VisibilityTimeout"])
            case _:
                raise NotImplementedError(operation)
        return {}

    def _sent(self, entry, hops):
        assert not set(entry["MessageBody"]) & set("\ufffe\uffff"), "SQS refuses these"
        checksum = hashlib.md5(entry["MessageBody"].encode()).hexdigest()
        message_id = self.send(entry["MessageBody"], hops)
        return {"Id": entry["Id"], "MessageId": message_id, "MD5OfMessageBody": checksum}
