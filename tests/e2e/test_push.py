import json
import time

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from afterwrite.chat.push.sockets import Sockets
from afterwrite.core import aws
from afterwrite.core.table import Table
from afterwrite_cli.local.emulator import wait_until
from afterwrite_cli.stack import connect_local
from tests.e2e.api_client import users, visitor, wrongly_signed
from tests.e2e.api_streams import Tape


def listening(stack, token):
    query = f"?token={token}" if token else ""
    return connect(stack.env["websocket_url"] + query, proxy=None, open_timeout=60)


def heard(socket):
    """The next frame about a message."""
    while "key" not in (frame := json.loads(socket.recv(timeout=60))):
        pass
    return frame


def sockets(stack):
    return Sockets(Table(connect_local(stack.home).outputs["AccountsTable"]))


def assert_heard_nothing(stack, client, socket):
    """Frames come in order, so anything pushed earlier would arrive before this one."""
    stack.settle()
    client.say(client.group(), "the next frame")
    assert heard(socket).get("text") == "the next frame"


def test_members_hear_of_new_edited_and_deleted_messages_and_nobody_else_does(stack):
    tape = Tape(stack, "PushMessage")
    ada, bo, stranger = users(stack, 3)
    chat = ada.group(bo)
    with (
        listening(stack, bo.token) as phone,
        listening(stack, bo.token) as laptop,
        listening(stack, stranger.token) as outside,
    ):
        sent = ada.say(chat, "hello 🎉")
        about = {"chatId": chat, "id": sent["id"], "key": sent["key"]}
        content = {"sender": ada.name, "sentAt": sent["sentAt"]}
        new = about | content | {"type": "new", "revision": 1, "text": "hello 🎉"}
        assert new.items() <= heard(phone).items() & heard(laptop).items()
        ada.put(f"/chat/{chat}/message/{sent['id']}", {"text": "goodbye"})
        edited = new | {"type": "edited", "revision": 2, "text": "goodbye"}
        assert edited.items() <= heard(phone).items()
        ada.delete(f"/chat/{chat}/message/{sent['id']}")
        deleted = about | {"type": "deleted", "revision": 3}
        assert heard(phone) == deleted

        assert tape.replay(f"thread#{bo.name}#{chat}") == 3
        assert heard(phone) == deleted
        assert_heard_nothing(stack, bo, phone)
        assert_heard_nothing(stack, stranger, outside)
    assert wait_until(lambda: not sockets(stack).of([bo.name, stranger.name]), 60)


def test_a_long_message_is_pushed_shortened(stack):
    (ada,) = users(stack, 1)
    with listening(stack, ada.token) as socket:
        sent = ada.say(ada.group(), "🎉" * 40_000)
        pushed = heard(socket)
    assert 30_000 < len(pushed["text"].encode()) < 32_000
    assert (pushed["key"], pushed["truncated"], set(pushed["text"])) == (sent["key"], True, {"🎉"})


def test_connecting_takes_a_good_token_with_a_username_and_no_log_holds_it(stack):
    (ada,) = users(stack, 1)
    tokens = ["nonsense", wrongly_signed(ada.token), visitor(stack).token]
    for token in (None, *tokens):
        with pytest.raises(InvalidStatus) as refusal:
            listening(stack, token).__enter__()
        assert refusal.value.response.status_code == (403 if token else 401)
    with listening(stack, ada.token):
        assert len(sockets(stack).of([ada.name])) == 1
    log = stack.home.log.read_text()
    for function in ("AuthorizeSocket", "TrackSocket"):
        pages = aws.client("logs").get_paginator("filter_log_events")
        log += str(list(pages.paginate(logGroupName=f"/aws/lambda/afterwrite-{function}")))
    assert not [token for token in (ada.token, *tokens) if token in log]


def test_gone_connections_are_removed_but_not_one_that_may_be_opening(stack):
    (ada,) = users(stack, 1)
    known, now = sockets(stack), int(time.time())
    with listening(stack, ada.token) as socket:
        (live,) = known.of([ada.name])
        planted = {
            "connection:gone": {"openedAt": now - 600, "validUntil": now + 600},
            "connection:opening": {"openedAt": now + 4, "validUntil": now + 600},
        }
        known.accounts.update({"PK": f"sockets#{ada.name}", "SK": "sockets"}, planted)
        ada.say(ada.group(), "still heard")
        assert heard(socket)["text"] == "still heard"
        stack.settle()
        assert {connection.id for connection in known.of([ada.name])} == {live.id, "opening"}


def test_a_connection_ends_with_its_token(stack):
    (ada,) = users(stack, 1)
    with listening(stack, ada.token) as socket:
        (live,) = sockets(stack).of([ada.name])
        assert live.valid_until == pytest.approx(time.time() + 3600, abs=600)
        sockets(stack).add(ada.name, live.id, int(time.time()) - 1)
        ada.say(ada.group(), "too late")
        with pytest.raises(ConnectionClosed):
            socket.recv(timeout=60)
