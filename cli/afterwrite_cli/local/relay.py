"""Let Docker's containers on Linux reach the emulator, which listens only on loopback.

As a process of its own: python -m afterwrite_cli.local.relay BRIDGE PORT EMULATOR_PID.
"""

import select
import socket
import socketserver
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import IPv4Interface, ip_address

import psutil

from afterwrite_cli.local.emulator import HOST, lives


class _Forward(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        port = self.request.getsockname()[1]
        with suppress(ConnectionError), socket.create_connection((HOST, port)) as emulator:
            other_end = {self.request: emulator, emulator: self.request}
            while True:
                for end in select.select(list(other_end), [], [])[0]:
                    if not (data := end.recv(65536)):
                        return
                    other_end[end].sendall(data)


@contextmanager
def relay(bridge: IPv4Interface, port: int) -> Iterator[None]:
    """Meanwhile, pass connections to the bridge's `port` on to the same port on loopback."""

    class Server(socketserver.ThreadingTCPServer):
        allow_reuse_address = daemon_threads = True
        request_queue_size = 64

        def verify_request(self, request: object, client_address: tuple[str, int] | str) -> bool:
            # Linux answers for the bridge's address on every interface.
            return ip_address(client_address[0]) in bridge.network

    with Server((str(bridge.ip), port), _Forward) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


if __name__ == "__main__":
    with relay(IPv4Interface(sys.argv[1]), int(sys.argv[2])):
        emulator_process = psutil.Process(int(sys.argv[3]))
        while lives(emulator_process):
            time.sleep(0.2)
