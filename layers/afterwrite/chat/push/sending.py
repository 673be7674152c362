"""Send frames to open connections. Best effort: a device that misses one catches up by sync."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from botocore.exceptions import BotoCoreError, ClientError

from afterwrite.chat.push.frames import encoded
from afterwrite.chat.push.sockets import Connection, Sockets
from afterwrite.core import aws
from afterwrite.core.batching import in_parallel
from afterwrite.core.changes import Change
from afterwrite.core.errors import error_code
from afterwrite.core.items import Item
from afterwrite.core.telemetry import count, log_fault

# API Gateway also says "gone" of a connection whose handshake has not finished.
_HANDSHAKE_SECONDS = 30
_RECENT_SECONDS = 15 * 60
_CLOCK_SECONDS = 5  # a record's time is approximate, and from another clock than a connection's


class Push(NamedTuple):
    user: str
    written_at: int
    frame: Item


def is_recent(change: Change) -> bool:
    """Whether a change is new enough to push.

    A new mapping starts with a day of old records, and an outage ends with hours of them.
    """
    return change.written_at >= time.time() - _RECENT_SECONDS


@dataclass(frozen=True)
class Gateway:
    sockets: Sockets

    def send(self, connections: Sequence[Connection], pushes: Iterable[Push]) -> None:
        """Send each connection its user's frames in order, but none from before it opened."""
        by_user = defaultdict(list)
        for push in pushes:
            by_user[push.user].append((push.written_at, encoded(push.frame)))

        def tell(connection: Connection) -> None:
            since = connection.opened_at - _CLOCK_SECONDS
            if frames := [data for at, data in by_user.get(connection.user, []) if at >= since]:
                self._tell(connection, frames)

        in_parallel(tell, connections)

    def _tell(self, connection: Connection, frames: Sequence[bytes]) -> None:
        """A connection that fails loses the rest of its frames. The batch is not retried."""
        gateway = aws.client("apigatewaymanagementapi", attempts=2)
        try:
            if is_over := connection.valid_until <= time.time():
                gateway.delete_connection(ConnectionId=connection.id)
            else:
                for data in frames:
                    gateway.post_to_connection(ConnectionId=connection.id, Data=data)
                    count("Pushed")
        except (BotoCoreError, ClientError) as error:
            if error_code(error) != "GoneException":
                count("FailedPushes")
                log_fault("push dropped", error)
                return
            is_over = time.time() - connection.opened_at > _HANDSHAKE_SECONDS
        if is_over:
            self.sockets.remove(connection.user, connection.id)
