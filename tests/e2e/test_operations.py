"""These commands look at the whole stack, so it is their own, and each test leaves it healthy."""

import json

import pytest

from afterwrite_cli.local.emulator import wait_until
from tests.e2e import writes
from tests.e2e.local_stack import running
from tests.e2e.writes import home, payment, payment_key, put, statuses, tenant

READERS = ("UpdatePropertyStatus", "UpdateTenantStatus", "FanOutMessage")
LET = ("Active", "NotAvailable", "2091-02-15")


@pytest.fixture(scope="module")
def own_stack(tmp_path_factory):
    with running(tmp_path_factory.mktemp("operations")) as stack:
        yield stack


@pytest.fixture
def stack(own_stack):
    yield own_stack
    assert "Nothing needs attention" in own_stack.run("status").stdout


def test_redrive_clears_a_corrected_payment_without_undoing_the_correction(stack):
    put(stack, tenant("Ada", "+13035550100"), home("Elm"))
    put(stack, payment("Ada", "Elm", expiresOn="03/04/2091"))
    listed = stack.json("failures", "list")
    assert [failure["keys"] for failure in listed] == [payment_key("Ada")] * 2
    assert all("expiresOn: '03/04/2091' is ambiguous" in failure["reason"] for failure in listed)
    assert stack.json("status", expect=1)["failures"] == 2
    assert [row["cleared"] for row in stack.json("failures", "redrive", expect=1)] == [False] * 2

    put(stack, payment("Ada", "Elm"))
    assert statuses(stack, "Ada", "Elm") == LET
    assert [row["cleared"] for row in stack.json("failures", "redrive")] == [True] * 2
    assert stack.json("failures", "list") == []
    assert statuses(stack, "Ada", "Elm") == LET
    assert len(stack.texts_to("+13035550100")) == 1


def test_a_failure_is_shown_whole_and_discarded_alone(stack):
    undated = {"PartitionKey": "nowhere", "sender": "ada", "text": "Ring +1 303 555 0199 please"}
    put(stack, *(undated | {"SortKey": f"message_{n}"} for n in "ab"), table="chats")
    first, second = stack.json("failures", "list")
    (record,) = stack.json("failures", "show", first["id"])["event"]["Records"]
    assert record["dynamodb"]["NewImage"]["text"] == {"S": undated["text"]}
    stack.run("failures", "discard", first["id"])
    assert stack.json("failures", "list") == [second]
    assert "no failure" in stack.run("failures", "show", first["id"], expect=1).stderr

    for name in "ab":
        stack.table("chats").delete_item(
            Key={"PartitionKey": "nowhere", "SortKey": f"message_{name}"}
        )
    stack.run("failures", "redrive", second["id"])


def test_a_dead_lettered_text_is_listed_and_redriven(stack):
    stack.switch_mappings("SendSms", enabled=False)
    put(stack, tenant("Bo", "+13035550101"), home("Fir"), payment("Bo", "Fir"))
    sqs, queue = stack.client("sqs"), stack.resource("SmsQueue")
    (job,) = sqs.receive_message(QueueUrl=queue)["Messages"]
    sqs.send_message(QueueUrl=stack.resource("SmsDeadLetters"), MessageBody=job["Body"])
    sqs.delete_message(QueueUrl=queue, ReceiptHandle=job["ReceiptHandle"])
    stack.switch_mappings("SendSms", enabled=True)

    (failure,) = stack.json("failures", "list")
    assert failure["function"] == "SendSms"
    assert failure["keys"] == {"id": json.loads(job["Body"])["id"]}
    assert stack.json("failures", "list") == [failure]
    stack.run("failures", "redrive")
    assert len(stack.texts_to("+13035550101")) == 1


def test_a_write_waits_while_a_permission_is_missing_and_then_takes_effect(stack):
    put(stack, tenant("Al", "+13035550104"), home("Ash"))
    iam = stack.client("iam")
    policy = {"RoleName": stack.resource("UpdateTenantStatusRole"), "PolicyName": "work"}
    document = iam.get_role_policy(**policy)["PolicyDocument"]
    no_queue = [its for its in document["Statement"] if "sqs:SendMessage" not in its["Action"]]
    iam.put_role_policy(**policy, PolicyDocument=json.dumps(document | {"Statement": no_queue}))
    stack.table("tenants").put_item(Item=payment("Al", "Ash"))
    assert wait_until(lambda: "AccessDenied" in stack.logs("UpdateTenantStatus"), 120)
    assert stack.texts_to("+13035550104") == []
    iam.put_role_policy(**policy, PolicyDocument=json.dumps(document))
    stack.settle()
    assert len(stack.texts_to("+13035550104")) == 1


def test_status_asks_for_a_person_until_a_payment_and_its_text_are_settled(stack):
    put(stack, payment("Cy", "Gum"))
    waiting = stack.run("status", expect=1).stdout
    assert "tenant Cy" in waiting and "property Gum" in waiting
    put(stack, tenant("Cy", "none"), home("Gum"))
    assert statuses(stack, "Cy", "Gum") == LET
    status = stack.json("status", expect=1)
    assert (status["waitingPayments"], status["failedTexts"]) == ([], 1)
    (text,) = stack.json("sms", "list", "--status", "failed")
    stack.run("sms", "dismiss", text["id"])


def test_verify_names_and_mends_what_an_outage_lost_and_what_was_damaged(stack):
    put(stack, tenant("Di", "+13035550102"), home("Hazel"), payment("Di", "Hazel"))
    put(stack, tenant("Ed", "+13035550103"), home("Ivy"))
    writes.chat(stack, "flat", "di", "ed")
    writes.message(stack, "flat", 1, "di", "Sent before the outage")
    stack.run("verify")

    stack.switch_mappings(*READERS, enabled=False)
    assert "FanOutMessage's mapping is Disabled" in stack.run("status", expect=1).stdout
    put(stack, payment("Ed", "Ivy"))
    put(stack, home("Hazel"))  # alone, an overwrite and no move-out
    writes.chat(stack, "pair", "ed", "flo")
    writes.message(stack, "pair", 2, "ed", "Sent during the outage")
    stack.expire_streams()
    stack.switch_mappings(*READERS, enabled=True)
    inbox = stack.table("inbox")
    for item in inbox.scan()["Items"]:
        if item["PK"] == "thread#ed#flat":
            inbox.delete_item(Key={"PK": item["PK"], "SK": item["SK"]})
        elif item["PK"] == "inbox#di":
            inbox.put_item(Item=item | {"snippet": "damaged"})

    before, texts = stack.contents(), stack.emulator.texts()
    found = stack.run("verify", expect=1).stdout
    for difference in [
        "payment#id=1: the payment is missing or out of date for property Ivy",
        "property#id=Hazel: status is Available, should be NotAvailable",
        "the message was never delivered",
        "ed's copy of message_2026-01-15T10:00:01.000Zid is missing",
        "di's thread is wrong",
    ]:
        assert difference in found
    assert stack.contents() == before

    stack.run("verify", "--repair")
    assert stack.json("verify")["differences"] == 0
    assert statuses(stack, "Di", "Hazel") == statuses(stack, "Ed", "Ivy") == LET
    assert writes.inbox(stack, "di") == [("flat", "Sent before the outage", 0)]
    assert writes.inbox(stack, "ed") == [
        ("pair", "Sent during the outage", 0),
        ("flat", "Sent before the outage", 1),
    ]
    assert stack.emulator.texts() == texts

    assert "afterwrite reminders --receipts" in stack.run("status", expect=1).stdout
    stack.run("reminders", "--receipts")
    assert len(stack.texts_to("+13035550103")) == 1
