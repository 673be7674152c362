"""Whatever a test did, no log line holds a phone number or a message body."""

import re

_SHORTEST_BODY = 8  # a shorter one could turn up by chance


def check(logs, records, texts):
    images = [
        record["dynamodb"].get("NewImage", {}) for table in records.values() for record in table
    ]
    private = {
        value[:100]
        for image in images
        for name in ("text", "phone")
        for value in image.get(name, {}).values()
        if isinstance(value, str) and len(value) >= _SHORTEST_BODY
    } | {sms.phone.lstrip("+") for sms in texts}
    leaked = [secret for secret in private if secret in logs]
    leaked += re.findall(r"\b555[ .-]01\d\d\b", logs)
    assert not leaked, f"the logs hold {leaked}"
