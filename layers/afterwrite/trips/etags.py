"""Notice that someone else has changed a trip or an entry since it was read."""

import json

from afterwrite.core.items import Item, as_json_value, digest
from afterwrite.core.refusals import Stale


def etag_of(shown: Item) -> str:
    """Work out an ETag.

    From the content, so a direct write changes it, and a change that is not shown does not.
    """
    return f'"{digest(json.dumps(as_json_value(shown), sort_keys=True))}"'


def matches(header: str, shown: Item) -> bool:
    """Whether an If-Match or If-None-Match header names this version."""
    # A proxy that compresses replies marks their tags as weak.
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")}
    return not tags.isdisjoint({"*", etag_of(shown).strip('"')})


def must_match(if_match: str | None, shown: Item) -> None:
    if if_match is not None and not matches(if_match, shown):
        raise Stale("It has changed since you read it. Read it again.", "If-Match")
