from collections import Counter
from datetime import UTC, datetime

import pytest

from tests.e2e.writes import (
    home,
    payment,
    payment_key,
    put,
    read,
    statuses,
    tenant,
    tenant_key,
)

LET = ("Active", "NotAvailable", "2091-02-15")
VACANT = ("NotActive", "Available", None)
READERS = ("UpdatePropertyStatus", "UpdateTenantStatus")


def invocations(stack):
    return [stack.logs(function).count("START RequestId") for function in READERS]


def test_a_payment_lets_the_property_and_sends_one_receipt(stack):
    put(stack, tenant("Pia", "+1 (303) 555-0100", note="theirs"), home("Pine"))
    assert statuses(stack, "Pia", "Pine") == VACANT
    put(stack, payment("Pia", "Pine"))
    assert statuses(stack, "Pia", "Pine") == LET
    assert read(stack, tenant_key("Pia"))["note"] == "theirs"
    (text,) = stack.texts_to("+13035550100")
    assert text["Message"] == (
        "Hi Pia, we received your rent payment of 1,200. "
        "It covers you until 15 Mar 2091. Thank you."
    )
    assert {name: its["StringValue"] for name, its in text["MessageAttributes"].items()} == {
        "AWS.SNS.SMS.SenderID": "LandLord",
        "AWS.SNS.SMS.SMSType": "Transactional",
    }


@pytest.mark.slow
def test_so_does_each_of_300_in_a_burst(stack):
    phones = [f"+1{area}55501{n:02}" for area in (212, 213, 214) for n in range(100)]
    names = [f"burst-{n}" for n in range(300)]
    put(stack, *map(tenant, names, phones), *map(home, names))
    put(stack, *map(payment, names, names))
    assert {statuses(stack, name, name) for name in names} == {LET}
    sent = Counter(text["PhoneNumber"] for text in stack.emulator.texts())
    assert [sent[phone] for phone in phones] == [1] * 300


def test_only_the_triggers_invoke_the_functions(stack):
    put(stack, tenant("Quin", "+13035550101"), home("Quay"))
    before = invocations(stack)
    put(stack, payment("Quin", "Quay"))
    after_payment = invocations(stack)
    # The payment, and then the records of the two patches, which may share its batch.
    assert all(1 <= after - was <= 3 for was, after in zip(before, after_payment, strict=True))
    put(stack, {"PK": "tenant#id=Quin", "SK": "note#id=1", "Type": "Note"}, {"PK": "x", "SK": "y"})
    assert invocations(stack) == after_payment


def test_a_bad_payment_in_the_middle_of_a_batch_blocks_nothing(stack):
    names = ["Ria", "Rob", "Rui"]
    put(stack, *map(tenant, names, [f"+1303555011{n}" for n in range(3)]), *map(home, names))
    before = invocations(stack)
    stack.switch_mappings(*READERS, enabled=False)
    put(stack, payment("Ria", "Ria"), payment("Rob", None), payment("Rui", "Rui"))
    stack.switch_mappings(*READERS, enabled=True)
    stack.settle()
    # One batch, and the records of its patches: nothing was retried or halved.
    assert all(after - was <= 3 for was, after in zip(before, invocations(stack), strict=True))
    assert [statuses(stack, name, name) for name in names] == [LET, VACANT, LET]
    listed = [f for f in stack.json("failures", "list") if f["keys"] == payment_key("Rob")]
    assert sorted((f["function"], f["reason"]) for f in listed) == [
        (function, "propertyId is missing") for function in READERS
    ]


def test_the_commands_write_the_same_items(stack):
    odd = "s#1 'x' \"y\""
    stack.run("rentals", "add-property", "9 Spruce Road", "--id", odd, "--cost", "1,200")
    stack.run("rentals", "add-tenant", "Sue", "--id", odd, "--phone", "1 303 555 0120")
    dates = ("--paid-on", f"{datetime.now(UTC):%d %b %Y}", "--expires-on", "2091-03-15")
    stack.run("rentals", "pay", odd, odd, "$1,200.00", "--id", "1", *dates)
    assert read(stack, payment_key(odd)) == payment(odd, odd)
    assert statuses(stack, odd, odd) == LET
    assert len(stack.texts_to("+13035550120")) == 1
    assert (
        "already exists" in stack.run("rentals", "add-tenant", "Al", "--id", odd, expect=1).stderr
    )
    refused = stack.run("rentals", "pay", odd, odd, "1", "--paid-on", "03/04/2090", expect=1)
    assert "--paid-on: '03/04/2090' is ambiguous" in refused.stderr


def test_a_failed_text_is_resent_to_the_corrected_number_once(stack):
    put(stack, tenant("Tam", "303 555 0130"), home("Teak"), payment("Tam", "Teak"))
    assert statuses(stack, "Tam", "Teak") == LET
    (text,) = [t for t in stack.json("sms", "list", "--status", "failed") if t["tenantId"] == "Tam"]
    assert "PhoneRegion" in text["reason"]
    put(stack, read(stack, tenant_key("Tam")) | {"phone": "+1 303 555 0130"})
    stack.run("sms", "resend", text["id"])
    assert "already sent" in stack.run("sms", "resend", text["id"], expect=1).stderr
    assert stack.messages_to("+13035550130") == [text["text"]]
    (after,) = stack.json("sms", "list", "--tenant", "Tam")
    assert (after["id"], after["status"], after["reason"]) == (text["id"], "sent", None)


def test_a_tenant_who_has_opted_out_gets_no_text(stack):
    put(stack, tenant("Uma", "+13035550140", smsOptOut=True), payment("Uma", "Uma"), home("Uma"))
    (text,) = [text for text in stack.json("sms", "list") if text["tenantId"] == "Uma"]
    assert (text["status"], stack.texts_to("+13035550140")) == ("suppressed", [])
