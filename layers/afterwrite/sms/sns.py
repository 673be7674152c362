"""One attempt to publish, and what can be known about it."""

from contextlib import closing
from typing import NamedTuple

from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    ConnectTimeoutError,
    EndpointConnectionError,
    NoCredentialsError,
)

from afterwrite.core import aws
from afterwrite.core.errors import error_code, explain
from afterwrite.sms.records import Status
from afterwrite.sms.settings import Sending

_THROTTLED = {"Throttled", "Throttling", "ThrottlingException", "ThrottledException"}
_REFUSED_FOR_GOOD = {"InvalidParameter", "ParameterValueInvalid", "ValidationException"}
_NEVER_LEFT = (EndpointConnectionError, ConnectTimeoutError, NoCredentialsError)


class Outcome(NamedTuple):
    status: Status  # queued means: certainly not sent, and worth another try
    reason: str | None = None


def publish(phone: str, text: str, sending: Sending) -> Outcome:
    attributes = {
        "AWS.SNS.SMS.SenderID": sending.sender_id,
        "AWS.SNS.SMS.SMSType": "Transactional",
        "AWS.MM.SMS.OriginationNumber": sending.origination_number,
    }
    try:
        # SNS has no idempotency key for SMS, so a retry by the SDK could text twice.
        # No connection is kept: one that died while idle would make an unsent text unknown.
        with closing(aws.client("sns", attempts=1)) as sns:
            sns.publish(
                PhoneNumber=phone,
                Message=text,
                MessageAttributes={
                    name: {"DataType": "String", "StringValue": value}
                    for name, value in attributes.items()
                    if value
                },
            )
    except _NEVER_LEFT as error:
        return Outcome("queued", f"SNS could not be reached ({error_code(error)}); will retry")
    except BotoCoreError as error:
        return Outcome("unknown", f"no reply from SNS ({error_code(error)}); it may have been sent")
    except ClientError as error:
        if error_code(error) in _REFUSED_FOR_GOOD:
            return Outcome("failed", explain(error))
        if _is_server_fault(error):
            return Outcome("unknown", f"SNS failed ({error_code(error)}); it may have been sent")
        return Outcome("queued", f"SNS refused for now ({error_code(error)}); will retry")
    return Outcome("sent")


def has_opted_out(phone: str) -> bool:
    """SNS withholds such texts itself, yet reports success. We ask so that the record is true."""
    try:
        return bool(
            aws.client("sns").check_if_phone_number_is_opted_out(phoneNumber=phone)["isOptedOut"]
        )
    except ClientError as error:
        if error_code(error) in _THROTTLED or _is_server_fault(error):
            raise
        return False  # some accounts forbid the question, and that must not stop every text


def _is_server_fault(error: ClientError) -> bool:
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
    return status >= 500 and error_code(error) not in _THROTTLED
