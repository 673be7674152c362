"""One attempt to publish, and what can be known about it."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError

from afterwrite.core import aws
from afterwrite.core.errors import error_code, explain
from afterwrite.core.once import THROTTLED, had_no_effect
from afterwrite.sms.records import Status
from afterwrite.sms.settings import Sending

_REFUSED_FOR_GOOD = {"InvalidParameter", "ParameterValueInvalid", "ValidationException"}


class Outcome(NamedTuple):
    status: Status  # queued means: certainly not sent, and worth another try
    reason: str | None = None
    message_id: str | None = None


def attributes_for(phone: str, wording: str, sending: Sending) -> dict[str, str]:
    """Raises ValueError if the text could not be delivered with these settings."""
    attributes = {
        "AWS.SNS.SMS.SenderID": sending.sender_id,
        "AWS.SNS.SMS.SMSType": "Transactional",
        "AWS.MM.SMS.OriginationNumber": sending.origination_number,
    }
    if sending.india_entity_id and phone.startswith("+91"):
        if wording.lower() not in sending.india_template_ids:
            raise ValueError(f"IndiaTemplateIds has no id for {wording}")
        attributes["AWS.MM.SMS.EntityId"] = sending.india_entity_id
        attributes["AWS.MM.SMS.TemplateId"] = sending.india_template_ids[wording.lower()]
    return {name: value for name, value in attributes.items() if value}


def publish(phone: str, words: str, attributes: Mapping[str, str]) -> Outcome:
    try:
        reply = _one_attempt().publish(
            PhoneNumber=phone,
            Message=words,
            MessageAttributes={
                name: {"DataType": "String", "StringValue": value}
                for name, value in attributes.items()
            },
        )
    except (BotoCoreError, ResponseParserError) as error:
        code = error_code(error)
        if had_no_effect(error):
            return Outcome("queued", f"SNS could not be reached ({code}); will retry")
        return Outcome("unknown", f"no reply from SNS ({code}); it may have been sent")
    except ClientError as error:
        if error_code(error) in _REFUSED_FOR_GOOD:
            return Outcome("failed", re.sub(r"\+?\d{5,}", "(number)", explain(error)))
        if not had_no_effect(error):
            return Outcome("unknown", f"SNS failed ({error_code(error)}); it may have been sent")
        return Outcome("queued", f"SNS refused for now ({error_code(error)}); will retry")
    return Outcome("sent", message_id=reply["MessageId"])


def hang_up() -> None:
    """After each batch: a connection that died while idle would make an unsent text unknown."""
    _one_attempt().close()


def _one_attempt() -> Any:
    # SNS has no idempotency key for SMS, so a retry by the SDK could text twice.
    return aws.client("sns", attempts=1)


def has_opted_out(phone: str) -> bool:
    """SNS withholds such texts itself, yet reports success. We ask so that the record is true."""
    try:
        return bool(
            aws.client("sns").check_if_phone_number_is_opted_out(phoneNumber=phone)["isOptedOut"]
        )
    except ClientError as error:
        if error_code(error) in THROTTLED or not had_no_effect(error):
            raise
        return False  # some accounts forbid the question, and that must not stop every text
