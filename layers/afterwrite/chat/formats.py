"""Read what earlier releases stored for chat and the API. No other module knows their formats.

Format 1 is release 3d8248d, and format 2 is b6cbd23. Each function takes plain stored values, and
gives them as today's code would have stored them. Nothing is rewritten in advance.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from pydantic.alias_generators import to_snake

from afterwrite.chat.accounts import account_key
from afterwrite.core.items import Item, digest, size_of

RECEIPT_KIND = "sent"  # the kind of Accounts item in which both formats kept Idempotency-Keys


def job(body: Item) -> Item:
    """Convert a fan-out job. Format 1 called a split a `plan`, and both called a page a `part`."""
    if "part" not in body:
        return body
    kind = body.get("kind")
    if kind == "deliver" and body.get("user"):
        kind = "deliverToOne"
    if kind == "erase":
        body = body | {"request": body.get("version", "")}
    if kind == "empty":
        body = body | dict(zip(("above", "through"), body.get("between", ()), strict=False))
    return body | {"kind": "split" if kind == "plan" else kind, "page": body["part"]}


def message_state(item: Item) -> Item:
    """Convert a message's state. Format 1 had no `home`, and moved a copy with no pointer."""
    places = [*item.get("formerPositions", ()), *filter(None, [item.get("position")])]
    if item.get("home") or not places:
        return item
    size = size_of(item.get("text")) + size_of(item.get("attributes"))
    return item | {"home": places[-1], "size": size}


def sync_cursor(cursor: Item, owner: str) -> Item:
    """Convert a sync cursor. One of format 2 named no owner, so it serves whoever sends it."""
    return {"owner": owner} | cursor


def may_keep_cleared_words(copy: Item) -> bool:
    """Whether a copy is of format 1, in which a clear hid its words but did not remove them."""
    return "changedAt" not in copy


def may_have_untidy_snippet(thread: Item) -> bool:
    """Whether a thread is of format 1, whose snippets kept their blank space."""
    return "changedAt" not in thread


def unlisted_readers(lists: Sequence[Item], friends: Iterable[str]) -> Iterable[str]:
    """Who may have a story besides those on its `lists` of readers. Format 1 kept no such lists."""
    return () if lists else friends


def receipt_key(sub: str, username: Callable[[], str | None], path: str, key: str) -> Item | None:
    """Where formats 1 and 2 kept a POST's Idempotency-Key. None if they kept none for `path`."""
    match path.strip("/").split("/"):
        case ["chat", chat_id, "message"]:
            owner, scope = username(), chat_id
        case ["chat" | "story"]:
            owner, scope = username(), f"POST {path}"
        case ["user"] | ["trip"] | ["trip", _, "entry"]:
            owner, scope = sub, f"POST {path}"
        case _:
            return None
    return account_key(RECEIPT_KIND, owner, digest(scope, key)) if owner else None


def receipt(item: Item, path: str, key: str, body: Item, fingerprint: str) -> Item:
    """Convert what was at `receipt_key`. It gets today's `fingerprint` if `body` was its body."""
    if path.endswith("/message"):
        asked = [body.get("text") or ""]
        if attributes := body.get("attributes"):
            asked.append(json.dumps(_numbers_as_text(attributes), sort_keys=True))
    else:
        fields = _as_validated({"members": []} | body if path == "/chat" else body)
        asked = [json.dumps(fields, sort_keys=True)]
    is_same = item["fingerprint"] == digest(key, *asked)
    return {"fingerprint": fingerprint if is_same else "", "result": {"id": item["key"]}}


def _as_validated(body: Mapping[str, Any]) -> Item:
    fields = {to_snake(name): value for name, value in body.items() if value is not None}
    if location := fields.get("location"):
        given = _as_validated(location)
        fields["location"] = {n: v if n == "address" else float(v) for n, v in given.items()}
    return fields


def _numbers_as_text(value: Any) -> Any:
    """Fractions went into the fingerprint as Decimals, written as text."""
    return json.loads(json.dumps(value), parse_float=lambda text: str(Decimal(text)))
