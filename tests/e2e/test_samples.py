"""Each file in events/ has the effect that docs/local-development.md gives it."""

import json

import pytest

from afterwrite_cli import project
from tests.e2e.local_stack import running
from tests.e2e.writes import statuses, thread
from tests.template.resources import FUNCTIONS

ADA, BO = "+12025550143", "+12025550144"


def mentions(stack, table, words):
    return sum(words in str(item) for item in stack.scan(stack.resource(table)))


# What to look at, and what it is before and after.
EFFECTS = {
    # First, as any other push to ada would also drop her dead socket.
    "PushMessage": (lambda s: mentions(s, "AccountsTable", "long-gone"), 1, 0),
    "UpdatePropertyStatus": (
        lambda s: statuses(s, "ada", "elm-12")[1],
        "Available",
        "NotAvailable",
    ),
    "UpdateTenantStatus": (lambda s: statuses(s, "ada", "elm-12")[0], "NotActive", "Active"),
    "SendPaymentReminder": (lambda s: len(s.texts_to(BO)), 0, 1),
    "SendSms": (lambda s: "Hi Ada, this is a sample receipt." in s.messages_to(ADA), False, True),
    "FanOutMessage": (lambda s: mentions(s, "InboxTable", "under the blue pot"), 0, 3),
    "ContinueFanOut": (lambda s: thread(s, "ada", "attic"), ["Whose boxes are these?"], []),
    "PropagateTrip": (lambda s: mentions(s, "TripsTable", "Paris in spring"), 0, 2),
    "FanOutStory": (lambda s: mentions(s, "InboxTable", "First snow"), 0, 2),
    "Api": (lambda s: mentions(s, "TripsTable", "Lisbon"), 0, 2),
    "TrackSocket": (lambda s: mentions(s, "AccountsTable", "connection:sample"), 0, 1),
}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with running(tmp_path_factory.mktemp("samples")) as stack:
        stack.run("seed")
        yield stack


def invoke(stack, function):
    event = project.ROOT / f"events/{function}.json"
    return json.loads(stack.run("invoke", function, "-e", event).stdout)


def test_no_sample_is_left_out():
    assert {*EFFECTS, "AuthorizeSocket"} == set(FUNCTIONS)


@pytest.mark.parametrize("function", EFFECTS)
def test_a_sample_has_its_effect(stack, function):
    look, before, after = EFFECTS[function]
    assert look(stack) == before
    invoke(stack, function)
    assert look(stack) == after


def test_the_authorizers_sample_is_denied(stack):
    (statement,) = invoke(stack, "AuthorizeSocket")["policyDocument"]["Statement"]
    assert statement["Effect"] == "Deny"
