"""What is typed wrongly is refused by name, and a repair that did not work says so."""

import json

import pytest

from tests.e2e.local_stack import LocalStack


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["chat", "create", "a", "x" * 3000], "1 to 1000 bytes"),
        (["chat", "send", "", "ada", "hi"], "CHAT"),
        (["inbox", "bo", "--chat", " "], "--chat"),
        (["rentals", "add-tenant", ""], "not blank"),
        (["inbox", "caf\udce9"], "is not text"),
    ],
)
def test_a_bad_argument_is_named(tmp_path, arguments, cause):
    process = LocalStack(tmp_path).run(*arguments, expect=None)
    assert process.returncode and cause in process.stderr


def test_a_name_is_taken_for_the_id_that_the_list_shows(stack):
    stack.run("rentals", "add-tenant", "Named", "--id", "n-1")
    assert "Named (n-1)" in stack.run("rentals", "pay", "Named", "any", "1", expect=1).stderr
    assert "(n-1)" in stack.run("rentals", "list").stdout


def test_resending_a_text_that_fails_again_fails(stack):
    stack.run("rentals", "add-tenant", "No Phone", "--id", "n-2")
    stack.run("rentals", "add-property", "2 Mute Lane", "--id", "n-2")
    stack.run("rentals", "pay", "n-2", "n-2", "1", "--covers", "year")
    (text,) = [text for text in stack.json("sms", "list") if text["tenantId"] == "n-2"]
    assert "is missing" in stack.run("sms", "resend", text["id"], expect=1).stderr
    stack.run("sms", "dismiss", text["id"])


def test_redriving_a_dead_letter_that_proves_bad_fails(stack):
    sqs = stack.client("sqs")
    (url,) = [url for url in sqs.list_queues()["QueueUrls"] if "SmsDeadLetters" in url]
    sent = sqs.send_message(QueueUrl=url, MessageBody=json.dumps({"id": "no-such-text"}))
    (row,) = stack.json("failures", "redrive", sent["MessageId"], expect=1)
    assert row["cleared"]
    stack.run("failures", "discard", *row["setAside"])
