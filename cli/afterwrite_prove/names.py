"""The names of things in the model: its account, its ARNs, and resources as users type them."""

import re
from collections.abc import Callable, Collection
from typing import Any

from afterwrite_prove.errors import NotLoaded

STACK, REGION, ACCOUNT = "world", "us-east-1", "123456789012"

Json = dict[str, Any]


def arn(service: str, name: str) -> str:
    return f"arn:aws:{service}:{REGION}:{ACCOUNT}:{name}"


def queue_url(name: str) -> str:
    return f"https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/{name}"


def stream_arn(table: str) -> str:
    return arn("dynamodb", f"table/{table}/stream/1")


def last_name(arn_or_url: str) -> str:
    """The name at the end of a queue's, topic's, bucket's or bus's ARN or URL."""
    return arn_or_url.rpartition(":")[2].rpartition("/")[2]


def listed(value: Any) -> list[Any]:
    """A template may give one thing where it may give a list."""
    return value if isinstance(value, list) else [value]


def chosen_among(
    resources: Collection[str], given: str, kind: str, name_of: Callable[[str], str] = str
) -> str:
    """The logical id that a user means: in any case, by its AWS name, or without CDK's hash."""
    if given in resources:
        return given
    spelled = given.strip().casefold()
    for spelling in (str, name_of, lambda each: re.sub("[0-9A-F]{8}$", "", each)):
        if len(found := {e for e in resources if spelling(e).casefold() == spelled}) == 1:
            return found.pop()
    raise NotLoaded(f"There is no {kind} {given}. There are: {', '.join(resources) or 'none'}")
