"""The reference client of examples/chat-client, over the world's gateway."""

import json
import runpy

from afterwrite_cli import project

Client = runpy.run_path(str(project.ROOT / "examples/chat-client/client.py"))["Client"]


def transport(gateway, sub):
    def send(method, path, headers, body):
        headers = headers | {"Authorization": sub}
        status, _, reply = gateway.answer(method, path, headers, json.dumps(body) if body else "")
        return status, json.loads(reply or "null")

    return send


def installed(send):
    """A fresh install, once it has read everything."""
    client = Client(send)
    client.catch_up()
    return client
