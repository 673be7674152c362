"""The two kinds of failure: those that may pass, and those that never will."""

from botocore.exceptions import BotoCoreError, ClientError
from pydantic import ValidationError

# The request itself is at fault. Anything else, denied access too, can be cured from outside.
_HOPELESS_CODES = {"ValidationException", "ItemCollectionSizeLimitExceededException"}


class BadRecord(Exception):
    """Can never succeed as it is. The message is stored for a person to read, and never logged."""


class TryAgain(Exception):
    """Did not finish, but may on another attempt."""


class OutOfTime(TryAgain):
    """The function is about to time out."""


class BadSetting(TryAgain):
    """A stack parameter is wrong. The work is sound, and succeeds once the parameter is mended."""


def error_code(error: BaseException) -> str:
    """AWS's code for a refused call, else the exception's class."""
    if isinstance(error, ClientError):
        return error.response.get("Error", {}).get("Code", "Unknown")
    return type(error).__name__


def may_pass(error: BaseException) -> bool:
    if isinstance(error, ClientError):
        return error_code(error) not in _HOPELESS_CODES
    return isinstance(error, TryAgain | BotoCoreError)


def explain(error: BaseException) -> str:
    """A reason that a person can act on."""
    if isinstance(error, ValidationError):
        return "; ".join(
            _problem(".".join(map(str, problem["loc"])), problem["type"], problem["msg"])
            for problem in error.errors(include_input=False)
        )
    if isinstance(error, BadRecord | TryAgain | ClientError | ValueError):
        return str(error)
    return f"unexpected {type(error).__name__}: {error}"


def _problem(field: str, kind: str, message: str) -> str:
    if kind == "missing":
        return f"{field} is missing"
    message = message.removeprefix("Value error, ")
    return f"{field}: {message}" if field else message
