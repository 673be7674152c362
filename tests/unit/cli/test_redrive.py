"""Redrive's resuming and halving, against functions that behave as they are told."""

import json
from dataclasses import dataclass, field

from hypothesis import given
from hypothesis import strategies as st

from afterwrite_cli.ops.failures import Failure
from afterwrite_cli.ops.redrive import redrive
from afterwrite_cli.stack import Invocation, payload


@dataclass
class Function:
    """A stack of one function, which finishes `most` records a time and crashes on `poison`."""

    most: int = 10_000
    poison: frozenset = frozenset()
    ran: list = field(default_factory=list)
    sizes: list = field(default_factory=list)
    functions = ("F",)

    def invoke(self, _, event):
        self.sizes.append(len(payload(event)))
        numbers = [record["dynamodb"]["SequenceNumber"] for record in event["Records"]]
        if self.poison & set(map(int, numbers)):
            return Invocation({"errorMessage": "crashed"}, True, "")
        self.ran += map(int, numbers[: self.most])
        left = [{"itemIdentifier": number} for number in numbers[self.most :][:1]]
        return Invocation({"batchItemFailures": left}, False, "")


def is_removed(function, count, words=""):
    records = [{"dynamodb": {"SequenceNumber": str(n), "words": words}} for n in range(count)]
    removed = []
    failure = Failure("id", "F", [], "", {"Records": records}, lambda: removed.append(True))
    assert redrive(function, failure).cleared == bool(removed)
    return bool(removed)


@given(st.integers(1, 60), st.integers(1, 70), st.frozensets(st.integers(0, 59), max_size=2))
def test_every_record_that_can_run_runs_once_and_in_order(count, most, poison):
    function = Function(most, poison)
    removed = is_removed(function, count)
    assert function.ran == [number for number in range(count) if number not in poison]
    assert removed == (len(function.ran) == count)


def test_in_an_outage_it_gives_up_after_few_invocations():
    function = Function(most=0)
    assert not is_removed(function, 1000)
    assert len(function.sizes) < 20


def test_no_invocation_is_larger_than_lambda_takes():
    function = Function()
    assert is_removed(function, 100, "Привет" * 12_000)
    assert function.ran == list(range(100))
    assert max(function.sizes) < 6 * 2**20 and len(function.sizes) == 3


@given(st.text(st.characters()))
def test_any_text_arrives_as_it_was_stored(text):
    assert json.loads(payload([text]).decode()) == json.loads(json.dumps([text]))


def test_a_job_is_invoked_for_as_long_as_it_only_runs_out_of_time():
    left = {"batchItemFailures": [{"itemIdentifier": "m"}]}
    for last, cleared in (({"batchItemFailures": []}, True), (left, False)):
        replies, function = [left | {"outOfTime": True}] * 3 + [last], Function()
        function.invoke = lambda *_, replies=replies: Invocation(replies.pop(0), False, "")
        job = Failure("id", "F", {}, "", {"Records": [{"messageId": "m"}]}, lambda: None)
        assert (redrive(function, job).cleared, replies) == (cleared, [])
