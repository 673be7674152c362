"""A local stack that an earlier release filled comes up whole on this code, and texts nobody again.

The release runs from its own tree, on this environment's libraries.
"""

import json
import os
import subprocess
from types import SimpleNamespace

import pytest
import requests

from afterwrite_cli import project
from tests.e2e import writes
from tests.e2e.local_stack import PARAMETERS, LocalStack, SpawningStack
from tests.e2e.writes import home, payment, put, statuses, tenant

pytestmark = pytest.mark.slow

RELEASES = {"0.1.0": "3d8248d", "0.2.0": "b6cbd23"}
PHONES = {name: f"+1303555010{n}" for n, name in enumerate(["Ada", "Bo", "Cy", "Di", "Ed", "Flo"])}
REMINDER_DAY = "2091-02-15"
CROWD = [f"u{number}" for number in range(320)]  # more than the release delivered to at once
READS = [
    ("inbox", user, *chat) for user in ("ada", "bo", "cy") for chat in ((), ("--chat", "flat"))
]


class ReleasedStack(SpawningStack):
    @property
    def environment(self):
        code = os.pathsep.join(str(self.cwd / folder) for folder in ("layers", "cli"))
        return super().environment | {"PYTHONPATH": code}


def call(stack, token, method, path, **body):
    with requests.Session() as session:
        session.trust_env, session.headers = False, {"Authorization": f"Bearer {token}"}
        reply = session.request(method, stack.env["api_url"] + path, json=body or None, timeout=90)
    assert reply.ok, reply.text
    return reply.json() if reply.content else None


def fill_rentals(old):
    """Ada has had her texts, Bo's payment is bad, Cy's receipt is queued and Di's is dead."""
    for name, phone in PHONES.items():
        put(old, tenant(name, phone), home(name))
    put(old, payment("Ada", "Ada"), payment("Bo", "Bo", expiresOn="03/04/2091"))
    put(old, payment("Ed", "Ed", paid="2020-01-01", until="2021-01-01"))  # ended long ago
    old.run("reminders", "--on", REMINDER_DAY)
    old.switch_mappings("SendSms", enabled=False)
    put(old, payment("Di", "Di", until="2095-03-15"))
    sqs, queue = old.client("sqs"), old.resource("SmsQueue")
    (job,) = sqs.receive_message(QueueUrl=queue)["Messages"]
    sqs.send_message(QueueUrl=old.resource("SmsDeadLetters"), MessageBody=job["Body"])
    sqs.delete_message(QueueUrl=queue, ReceiptHandle=job["ReceiptHandle"])
    put(old, payment("Cy", "Cy", until="2095-03-15"))


def fill_chat(old):
    """bo has read one message and cy has cleared it. A message to a crowd is still queued."""
    writes.chat(old, "flat", "ada", "bo", "cy")
    writes.message(old, "flat", 1, "ada", "Read or cleared")
    old.run("chat", "read", "flat", "bo")
    old.run("chat", "clear", "flat", "cy")
    for second, words in enumerate(["To be edited", "Still unread", "To be deleted"], start=2):
        writes.message(old, "flat", second, "ada", words)
    writes.message(old, "flat", 2, "ada", "Edited before the upgrade")
    old.run("chat", "delete", "flat", writes.message_item("flat", 4, "", "")["SortKey"])
    writes.chat(old, "crowd", *CROWD)
    old.switch_mappings("ContinueFanOut", enabled=False)
    writes.message(old, "crowd", 1, "u0", "Queued over the upgrade")


def fill_api(old):
    """The paths that ed can read."""
    di, ed = (old.json("token", name) for name in ("di", "ed"))
    for login, name in ((di, "di"), (ed, "ed")):
        call(old, login["token"], "POST", "/user", username=name)
    chat = call(old, di["token"], "POST", "/chat", type="private", members=["ed"])["id"]
    call(old, di["token"], "POST", f"/chat/{chat}/message", text="Paris in April?")
    trip = "/trip/" + call(old, di["token"], "POST", "/trip", name="Paris")["id"]
    call(old, di["token"], "PUT", f"{trip}/collaborator/{ed['sub']}")
    call(old, ed["token"], "POST", f"{trip}/entry", location={"latitude": 48.8, "longitude": 2.3})
    old.settle()
    return ["/me", "/inbox", f"/chat/{chat}/message", "/trip", trip, f"{trip}/entry"]


def view(stack, paths):
    """What users and ops can see."""
    token = stack.json("token", "ed")["token"]
    return {
        "api": {path: call(stack, token, "GET", path) for path in paths},
        "inboxes": {read: stack.json(*read) for read in READS},
        "failures": {failure["id"]: failure["keys"] for failure in stack.json("failures", "list")},
        "statuses": {name: statuses(stack, name, name) for name in PHONES},
    }


def stores(stack):
    kinds = ("AWS::DynamoDB::Table", "AWS::SQS::Queue", "AWS::S3::Bucket", "AWS::Cognito::UserPool")
    pages = stack.client("cloudformation").get_paginator("list_stack_resources")
    resources = pages.paginate(StackName="afterwrite").search("StackResourceSummaries")
    return {its["PhysicalResourceId"] for its in resources if its["ResourceType"] in kinds}


def as_far_as(new, old):
    """`new`, less any fields that `old` does not have."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {name: as_far_as(new[name], old[name]) for name in new if name in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(as_far_as, new, old))
    return new


@pytest.fixture(scope="module", params=RELEASES)
def upgrade(request, tmp_path_factory):
    release = RELEASES[request.param]
    tree, folder = tmp_path_factory.mktemp("release"), tmp_path_factory.mktemp("upgraded")
    archive = subprocess.run(["git", "archive", release], cwd=project.ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout's history does not reach {release}")
    subprocess.run(["tar", "-x"], cwd=tree, input=archive.stdout, check=True)
    # The new command runs beside the release's template.yaml, which it must not take for its own.
    old, new = ReleasedStack(folder, cwd=tree), LocalStack(folder, cwd=tree)
    try:
        old.up(**PARAMETERS, Currency="USD")
        fill_rentals(old)
        stamps = [name for item in old.table("tenants").scan()["Items"] for name in item]
        assert "afterwriteStatus" not in stamps, "this is not the release's code"
        fill_chat(old)
        paths = fill_api(old)
        before = SimpleNamespace(
            view=view(old, paths),
            stores=stores(old),
            items={name: old.table(name).scan()["Items"] for name in ("chats", "users", "trips")},
            records={name: old.stream_records(name) for name in ("tenants", "chats")},
            texts=old.emulator.texts(),
        )
        assert len(before.view["failures"]) == 3 and len(before.texts) == 2
        assert writes.inbox(old, CROWD[-1]) == writes.inbox(old, CROWD[1]) == []
        old.run("down")
        new.up()
        new.switch_mappings("SendSms", "ContinueFanOut", enabled=True)
        new.settle()
        yield SimpleNamespace(stack=new, before=before, paths=paths)
    finally:
        new.run("down", "--wipe")


def texts_by_name(stack):
    return {name: len(stack.texts_to(phone)) for name, phone in PHONES.items()}


def test_no_store_is_replaced_and_no_item_is_lost(upgrade):
    assert stores(upgrade.stack) >= upgrade.before.stores
    for name, items in upgrade.before.items.items():
        now = upgrade.stack.table(name).scan()["Items"]
        assert [item for item in items if item not in now] == []


def test_everyone_sees_what_they_saw(upgrade):
    assert as_far_as(view(upgrade.stack, upgrade.paths), upgrade.before.view) == upgrade.before.view


def test_queued_jobs_take_effect_once(upgrade):
    assert texts_by_name(upgrade.stack) == {"Ada": 2, "Bo": 0, "Cy": 1, "Di": 0, "Ed": 0, "Flo": 0}
    for user in (CROWD[1], CROWD[99], CROWD[-1]):
        assert writes.inbox(upgrade.stack, user) == [("crowd", "Queued over the upgrade", 1)]


def test_old_records_the_job_and_a_repair_change_nothing_and_text_nobody(upgrade):
    stack, records = upgrade.stack, upgrade.before.records
    (dead_letter,) = [f["id"] for f in stack.json("failures", "list") if f["function"] == "SendSms"]
    stack.run("failures", "redrive", dead_letter)
    assert texts_by_name(stack)["Di"] == 1
    del upgrade.before.view["failures"][dead_letter]
    texts = stack.emulator.texts()
    readers = {"UpdateTenantStatus": "tenants", "UpdatePropertyStatus": "tenants"}
    for function, table in (readers | {"FanOutMessage": "chats"}).items():
        event = json.dumps({"Records": records[table]})
        reply = stack.client("lambda").invoke(FunctionName=stack.resource(function), Payload=event)
        assert json.load(reply["Payload"]) == {"batchItemFailures": []}
    stack.run("reminders")
    stack.run("reminders", "--on", REMINDER_DAY)
    drift = stack.json("verify", "--repair", expect=1)["drift"]
    assert [its for its in drift if "Bo" not in json.dumps(its)] == []
    stack.settle()
    assert stack.emulator.texts() == texts
    assert as_far_as(view(stack, upgrade.paths), upgrade.before.view) == upgrade.before.view


def test_old_failures_redrive_and_new_writes_take_effect(upgrade):
    stack = upgrade.stack
    put(stack, payment("Bo", "Bo", until="2095-03-15"), payment("Flo", "Flo", until="2095-03-15"))
    writes.message(stack, "flat", 5, "ada", "Sent after the upgrade")
    stack.run("failures", "redrive")
    assert texts_by_name(stack) == {"Ada": 2, "Bo": 1, "Cy": 1, "Di": 1, "Ed": 0, "Flo": 1}
    assert "USD" in stack.messages_to(PHONES["Flo"])[0]
    assert writes.inbox(stack, "bo") == [("flat", "Sent after the upgrade", 3)]
    stack.run("verify")
    stack.run("status")
