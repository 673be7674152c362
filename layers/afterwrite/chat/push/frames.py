"""Encode a frame as bytes that a WebSocket can carry."""

import json

from afterwrite.chat.graphemes import shorten
from afterwrite.core.items import Item, as_json_value

FRAME_BYTES = 32_000  # API Gateway closes a connection over a frame of more than 32 KB


def encoded(frame: Item) -> bytes:
    """Give a frame as JSON.

    One that is too large loses the end of its text, or its attributes if they alone are.
    """
    frame = as_json_value(frame)
    if "attributes" in frame and len(_json(frame | {"text": ""})) > FRAME_BYTES - 100:
        del frame["attributes"]
        frame["truncated"] = True
    while (size := len(_json(frame))) > FRAME_BYTES and frame.get("text"):
        # JSON's escapes make the text longer by an unknown share, so cut it in proportion.
        rest = len(_json(frame | {"text": ""}))
        room = len(frame["text"].encode()) * (FRAME_BYTES - 100 - rest) // (size - rest)
        frame |= {"text": shorten(frame["text"], max(room, 0)), "truncated": True}
    return _json(frame)


def _json(frame: Item) -> bytes:
    return json.dumps(frame, ensure_ascii=False, separators=(",", ":")).encode()
