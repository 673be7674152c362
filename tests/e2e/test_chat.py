import json
import os
import signal
import subprocess

import pytest

from afterwrite_cli.local.emulator import wait_until
from tests.e2e import writes
from tests.e2e.local_stack import COMMAND, SpawningStack
from tests.e2e.writes import inbox, thread

LONG = "The boiler is fixed, and the keys are back under the blue pot."


def test_a_message_is_in_every_members_inbox_once(stack):
    members = ["c1-ada", "c1-ada#2", "c1-'bo'"]
    writes.chat(stack, "c1", *members)
    writes.message(stack, "c1", 1, "c1-ada", LONG)
    for member in members:
        assert inbox(stack, member) == [("c1", LONG[:40], int(member != "c1-ada"))]
        assert thread(stack, member, "c1") == [LONG]
    assert inbox(stack, "c1-") == []


def test_a_deleted_text_is_nowhere_even_after_its_insert_is_replayed(stack, tmp_path):
    secret = "The alarm code is hunter two"
    writes.chat(stack, "c2", "c2-ada", "c2-bo")
    writes.message(stack, "c2", 1, "c2-ada", "Before")
    writes.message(stack, "c2", 2, "c2-ada", secret)
    assert secret in str(stack.scan(stack.env["tables"]["inbox"]))
    (insert,) = [record for record in stack.stream_records("chats") if secret in str(record)]
    event = tmp_path / "insert.json"
    event.write_text(json.dumps({"Records": [insert]}, default=lambda time: time.timestamp()))

    stack.run("chat", "delete", "c2", insert["dynamodb"]["Keys"]["SortKey"]["S"])
    stack.run("invoke", "FanOutMessage", "-e", event)
    assert secret not in str(stack.contents())
    assert inbox(stack, "c2-bo") == [("c2", "Before", 1)]


def test_a_conversation_by_command(stack):
    def chat(*arguments):
        return stack.run("chat", *arguments).stdout.strip()

    ada, bo, cy = "c3-ada", "c3-bo", "c3-cy"
    flat = chat("create", ada, bo, "--name", "The flat")
    first = chat("send", flat, ada, "one")
    chat("add", flat, cy)
    chat("edit", flat, first, "one, edited")
    assert inbox(stack, bo) == [(flat, "one, edited", 1)]
    assert inbox(stack, cy) == []

    chat("read", flat, bo, "--through", first)
    chat("mute", flat, bo)
    assert stack.json("inbox", bo)[0]["muted"]
    chat("unmute", flat, bo)
    assert not stack.json("inbox", bo)[0]["muted"]
    second = chat("send", flat, ada, "two")
    assert inbox(stack, bo) == [(flat, "two", 1)]
    chat("clear", flat, bo)
    assert inbox(stack, bo) == []
    items = stack.scan(stack.env["tables"]["inbox"])
    assert not [item for item in items if bo in str(item) and "text" in item]

    chat("leave", flat, cy)
    chat("send", flat, ada, "three")
    assert thread(stack, bo, flat) == ["three"]
    assert thread(stack, cy, flat) == ["two"]
    chat("delete", flat, second)
    assert inbox(stack, cy) == []
    assert thread(stack, ada, flat) == ["three", "one, edited"]

    chat("drop", flat)
    assert inbox(stack, ada) == []


def test_two_people_have_one_private_chat(stack):
    made = stack.json("chat", "create", "c4-ada", "c4-bo", "--private")
    assert stack.json("chat", "create", "c4-bo", "c4-ada", "--private") == made
    assert "no group chat" in stack.run("chat", "add", made["id"], "c4-cy", expect=1).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["send", "c5", "stranger", "hi"], "stranger is not in chat c5"),
        (["edit", "c5", "nothing", "hi"], "no message nothing"),
        (["delete", "c5", "config"], "no message config"),
        (["read", "c5", "c5-ada", "--through", "nothing"], "c5-ada has no message nothing"),
        (["read", "c5", "stranger"], "stranger has no thread c5"),
        (["create", "c5-ada", "--id", "c5"], "already exists"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(stack, arguments, cause):
    writes.chat(stack, "c5", "c5-ada")
    before = stack.scan(stack.env["tables"]["chats"])
    assert cause in stack.run("chat", *arguments, expect=1).stderr
    assert stack.scan(stack.env["tables"]["chats"]) == before


def test_a_message_is_only_text_in_any_terminal(stack):
    writes.chat(stack, "c6", "c6-ada")
    writes.message(stack, "c6", 1, "c6-ada", "\x1b[2J[red]Zoë")
    assert r"\x1b[2J[red]Zoë" in stack.run("inbox", "c6-ada").stdout
    os.environ["PYTHONIOENCODING"] = "ascii"  # only a new process reads this
    assert r"\x1b[2J[red]Zo\xeb" in SpawningStack.execute(stack, ["inbox", "c6-ada"]).stdout


def test_attachments_and_the_largest_message_arrive_and_a_bad_one_is_listed(stack):
    writes.chat(stack, "c7", "c7-ada")
    photo, large, bad = (writes.message_item("c7", n, "c7-ada", "é" * 204_700) for n in range(3))
    del photo["text"]
    bad |= {"SortKey": "message_undated", "text": "Ring me on +1 303 555 0199"}
    writes.put(stack, photo | {"photo": b"\x00\xff", "caption": None}, bad, large, table="chats")
    shortened, attachment = stack.json("inbox", "c7-ada", "--chat", "c7")
    assert shortened["truncated"] and large["text"].startswith(shortened["text"])
    assert attachment["attributes"] == {"photo": "AP8=", "caption": None}
    (failure,) = [f for f in stack.json("failures", "list") if "message_undated" in str(f["keys"])]
    assert "has no time" in failure["reason"]


def test_watch_prints_each_change_until_it_is_stopped(stack, tmp_path):
    writes.chat(stack, "c8", "c8-ada", "c8-bo")
    output = tmp_path / "output"
    with output.open("w") as file:
        command = [*COMMAND, "inbox", "c8-bo", "--watch", "--json"]
        watcher = subprocess.Popen(command, env=stack.environment, stdout=file, stderr=file)
    try:
        assert wait_until(lambda: "[]" in output.read_text(), 120)
        for second, text in enumerate(["one", "two"]):
            writes.message(stack, "c8", second, "c8-ada", text)
            assert wait_until(lambda text=text: f'"{text}"' in output.read_text(), 120)
    finally:
        watcher.send_signal(signal.SIGTERM)
        watcher.wait(120)
    views = [json.loads(line) for line in output.read_text().splitlines()]
    assert (views[0], views[-1][0]["snippet"], views[-1][0]["unread"]) == ([], "two", 2)
