"""Print a user's screen each time that it changes: python watch.py TOKEN."""

import json
import os
import sys
from contextlib import suppress

from client import Client, over_http
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

SYNC_SECONDS = 60


def watch(token: str) -> None:
    client, drawn = Client(over_http(os.environ["API_URL"], token)), None
    while True:
        with (
            suppress(ConnectionClosed),
            connect(f"{os.environ['WEBSOCKET_URL']}?token={token}") as socket,
        ):
            client.catch_up()  # after connecting, so that nothing falls between the two
            while True:
                if (screen := json.dumps(client.screen(), indent=2)) != drawn:
                    print(drawn := screen, flush=True)
                try:
                    client.hear(json.loads(socket.recv(SYNC_SECONDS)))
                except TimeoutError:
                    client.catch_up()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        watch(sys.argv[1])
