"""A run visits every tenant, so these tests have a stack of their own, and a decade each."""

import pytest

from tests.e2e.local_stack import running
from tests.e2e.writes import home, payment, payment_key, put, statuses, tenant


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with running(tmp_path_factory.mktemp("reminders")) as stack:
        yield stack


def texted(stack, day, *options):
    """The phones that one run sends to."""
    before = stack.emulator.texts()
    stack.run("reminders", "--on", day, *options)
    stack.settle()
    return sorted(text["PhoneNumber"] for text in stack.emulator.texts() if text not in before)


def test_the_life_of_a_lease(stack):
    ada, bo = "+13035550100", "+13035550101"
    put(stack, tenant("Ada", ada), tenant("Bo", bo), home("Elm"))

    put(stack, payment("Ada", "Elm", "first", until="2081-03-31"))
    assert statuses(stack, "Ada", "Elm") == ("Active", "NotAvailable", "2081-02-28")

    put(stack, payment("Ada", "Elm", "renewal", until="2082-03-31"))
    assert statuses(stack, "Ada", "Elm") == ("Active", "NotAvailable", "2082-02-28")
    assert texted(stack, "2081-02-28") == []

    stack.table("tenants").delete_item(Key=payment_key("Ada", "renewal"))
    stack.settle()
    assert statuses(stack, "Ada", "Elm") == ("Active", "NotAvailable", "2081-02-28")
    assert texted(stack, "2081-03-01") == [ada]

    assert texted(stack, "2081-04-03") == [ada]
    assert texted(stack, "2081-05-02") == []
    assert statuses(stack, "Ada", "Elm") == ("Active", "NotAvailable", "2081-02-28")
    (late,) = stack.json("rentals", "owing", "--on", "2081-05-02")
    assert (late["tenantId"], late["overdueSince"]) == ("Ada", "2081-03-31")

    put(stack, home("Elm"), tenant("Ada", ada))  # the app sets Available and NotActive
    assert texted(stack, "2081-05-03") == []
    assert statuses(stack, "Ada", "Elm") == ("NotActive", "Available", "2081-02-28")

    put(stack, payment("Bo", "Elm", "first", until="2082-06-01"))
    assert statuses(stack, "Bo", "Elm") == ("Active", "NotAvailable", "2082-05-01")
    assert statuses(stack, "Ada", "Elm")[0] == "NotActive"

    receipt = "Hi {}, we received your rent payment of 1,200. It covers you until {}. Thank you."
    assert stack.messages_to(ada) == [
        receipt.format("Ada", "31 Mar 2081"),
        receipt.format("Ada", "31 Mar 2082"),
        "Hi Ada, a reminder that your rent is paid until 31 Mar 2081. Please renew by then.",
        "Hi Ada, your account is overdue. Please pay the full amount.",
    ]
    assert stack.messages_to(bo) == [receipt.format("Bo", "1 Jun 2082")]


@pytest.mark.slow
def test_a_run_texts_exactly_the_due_tenants_of_every_page_once(stack):
    phones = [f"+121255501{n:02}" for n in range(90)]
    ends = ["2091-03-15", "2091-03-16", "2091-02-14"] * 30  # due, due tomorrow, ended yesterday
    names = [f"tenant-{n}" for n in range(90)]
    put(stack, *(tenant(*both, notes="x" * 40_000) for both in zip(names, phones, strict=True)))
    put(stack, *(payment(n, n, until=end) for n, end in zip(names, ends, strict=True)))
    pages = stack.client("dynamodb").get_paginator("query")
    query = {
        "TableName": stack.env["tables"]["tenants"],
        "IndexName": "GSI2",
        "KeyConditionExpression": "GSI2PK = :all",
        "ExpressionAttributeValues": {":all": {"S": "type#Tenant"}},
    }
    assert len(list(pages.paginate(**query))) >= 3

    before = stack.contents()
    preview = stack.json("reminders", "--on", "2091-02-15", "--dry-run")
    assert {text["tenantId"] for text in preview["texts"]} == set(names[::3])
    assert stack.contents() == before

    assert texted(stack, "2091-02-15") == phones[::3]
    assert texted(stack, "2091-02-15") == []
