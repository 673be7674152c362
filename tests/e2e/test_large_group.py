import pytest

from afterwrite_cli.local.emulator import wait_until
from afterwrite_cli.stack import queue_depth
from tests.e2e import writes
from tests.e2e.local_stack import running


@pytest.mark.slow
def test_one_message_reaches_10000_members_once_and_holds_up_no_other_chat(tmp_path):
    members = [f"member-{n}" for n in range(10_000)]
    with running(tmp_path) as stack:
        writes.chat(stack, "town", *members)
        writes.chat(stack, "pair", "ada", "bo")
        messages = [
            writes.message_item("town", 1, "member-0", "The bridge is closed today"),
            writes.message_item("pair", 2, "ada", "Just between the two of us"),
        ]
        writes.put(stack, *messages, table="chats")
        # On a slow machine a job runs out of time, and is hidden for a second before it goes on.
        stack.emulator.capture_this_process()
        queue = stack.resource("FanOutQueue")
        assert wait_until(lambda: queue_depth(queue) == 0, 600)

        # The Inbox table's own stream shows every write, in order.
        written = stack.stream_records("inbox")
        records = [r for r in written if not r["dynamodb"]["Keys"]["PK"]["S"].startswith("notices")]
        images = [r["dynamodb"]["NewImage"] for r in records if r["eventName"] == "INSERT"]
        retries = stack.logs("ContinueFanOut").count("will be retried")
        assert len(records) - len(images) <= retries * 2 * 300  # a page's copies and threads
        # A member gets at most two notices: one that they joined, and one that the chat began.
        assert len(written) - len(records) <= 2 * (len(members) + 2) + retries * 300
        copied_to = [image["user"]["S"] for image in images if "text" in image]
        assert sorted(copied_to) == sorted([*members, "ada", "bo"])
        assert len(images) == 2 * len(copied_to)  # and a thread each
        assert copied_to.index("bo") < len(members) // 2
        assert writes.inbox(stack, "member-9999") == [("town", "The bridge is closed today", 1)]
