"""A task's HTTP requests, taken over at the socket, so that no connection is ever made.

urllib, urllib3, requests and httpx's synchronous client all connect through these functions.
"""

import http.client
import io
import json
import math
import socket
import ssl
from typing import Any, NoReturn

import urllib3.util.connection
from botocore.exceptions import ConnectionError as NoConnection
from botocore.exceptions import HTTPClientError, ReadTimeoutError

from afterwrite_prove.calls import HTTP, Call
from afterwrite_prove.errors import NotModelled
from afterwrite_prove.process.sdk import Send
from afterwrite_prove.process.tasks import Task
from afterwrite_prove.process.threads import Replacement, in_tasks


def replacements(send: Send) -> list[Replacement]:
    def connect(task: Task, address: Any, timeout: Any = None, *_: Any, **__: Any) -> "_Socket":
        return _Socket(task, send, address, timeout)

    def secure(_: Task, context: Any, sock: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(sock, _Socket):
            return wrap_socket(context, sock, *args, **kwargs)
        sock.scheme = "https"
        return sock

    wrap_socket = ssl.SSLContext.wrap_socket
    modelled: list[Replacement] = [
        (socket, "create_connection", connect),
        (urllib3.util.connection, "create_connection", connect),
        (ssl.SSLContext, "wrap_socket", secure),
        # Reading the trusted certificates costs more than a whole run, and none is checked.
        (ssl.SSLContext, "load_verify_locations", lambda *_, **__: None),
        (ssl.SSLContext, "load_default_certs", lambda *_, **__: None),
    ]
    return [(owner, name, in_tasks(getattr(owner, name), new)) for owner, name, new in modelled]


class _Socket:
    """It collects one request, which is made when its reply is first read."""

    def __init__(self, task: Task, send: Send, address: Any, timeout: Any) -> None:
        self.scheme, self._task, self._send, self._address = "http", task, send, address
        self._sent, self._reply = bytearray(), _Reply(self._exchange)
        self.settimeout(timeout)

    def settimeout(self, seconds: Any) -> None:
        self._timeout = seconds if isinstance(seconds, int | float) else math.inf

    def send(self, data: bytes) -> int:
        self._sent += data
        return len(data)

    sendall = send

    def makefile(self, *_: Any, **__: Any) -> "_Reply":
        return self._reply

    def recv(self, most: int) -> bytes:
        return self._reply.filled().read(most)

    def _nothing(self, *_: Any) -> None:
        pass

    close = shutdown = setsockopt = selected_alpn_protocol = version = _nothing

    def __getattr__(self, name: str) -> NoReturn:
        self._refuse()

    def _refuse(self) -> NoReturn:
        who, place = self._task.function or "A command", "{}:{}".format(*self._address)
        reason = f"{who} tried to use the network ({place}). Only HTTP is stubbed"
        self._task.stop_the_world(NotModelled(f"{reason}, and it was stopped."))

    def _exchange(self) -> bytes:
        try:
            status, stub = self._send(self._call())
        except ReadTimeoutError:
            raise TimeoutError("timed out") from None
        except NoConnection:
            raise ConnectionRefusedError("Connection refused") from None
        except HTTPClientError:
            raise ConnectionResetError("Connection reset by peer") from None
        body = str(stub.get("body", json.dumps(stub.get("json", {}), default=str))).encode()
        headers = {"Content-Type": "application/json"} | stub.get("headers", {})
        headers |= {"Content-Length": len(body), "Connection": "close"}
        lines = [f"HTTP/1.1 {status} {http.client.responses.get(status, 'Status')}"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        return "\r\n".join([*lines, "", ""]).encode() + body

    def _call(self) -> Call:
        sent = io.BytesIO(self._sent)
        words = sent.readline().decode("latin-1").split()
        if len(words) != 3 or not words[2].startswith("HTTP/1"):
            self._refuse()
        headers = {name.lower(): its for name, its in http.client.parse_headers(sent).items()}
        body = _unchunked(sent) if "transfer-encoding" in headers else sent.read()
        url = f"{self.scheme}://{headers.get('host', self._address[0])}{words[1]}"
        request = {"url": url, "headers": headers, "body": body}
        return Call(HTTP, words[0], request, self._timeout)


class _Reply(io.BytesIO):
    """The bytes of a reply, fetched when they are first read."""

    def __init__(self, fetch: Any) -> None:
        super().__init__()
        self._fetch = fetch

    def filled(self) -> "_Reply":
        if fetch := self._fetch:
            self._fetch = None
            self.write(fetch())
            self.seek(0)
        return self

    def close(self) -> None:
        """It stays open, as http.client may still flush it when both are collected."""

    def readline(self, size: int | None = -1, /) -> bytes:
        return io.BytesIO.readline(self.filled(), size)


def _unchunked(sent: io.BytesIO) -> bytes:
    body = b""
    while size := int(sent.readline().strip() or b"0", 16):
        body += sent.read(size)
        sent.readline()
    return body
