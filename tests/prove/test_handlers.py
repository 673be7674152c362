"""`prove` finds the fault in each of the commonest wrong handlers, and passes its correction."""

from pathlib import Path
from typing import NamedTuple

import pytest

from afterwrite_prove.deployment.deployment import Deployment
from afterwrite_prove.proof.prove import Proof
from afterwrite_prove.proof.script import Script
from afterwrite_prove.proof.writes import Write

HANDLERS = Path(__file__).parent / "handlers"
ORDERS = ({"id": "a", "amount": 2}, {"id": "b", "amount": 5})
SEEDED = 3


class Case(NamedTuple):
    module: str
    name: str  # of the finding
    code: str  # on the line that it names
    cure: str
    writes: int  # that it is shrunk to
    orders: tuple = ORDERS
    wrong_parameters: tuple = ()
    accept: tuple = ()


EDITED = (ORDERS[0], {"id": "a", "amount": 3})
CASES = [
    Case("counter", "doubled:Results.amount", "update_item", "one transaction", 1),
    Case("cancelled", "lost:Results", "transact_write_items", "CancellationReasons", 1),
    Case("swallowed", "lost:Results", "put_item", "error was caught", 1),
    Case("unprocessed", "lost:Results", "batch_write_item", "UnprocessedItems", 2),
    Case("last_failure", "lost:Results", "put_item", "first record that failed", 2),
    Case("processor", "lost:Results", "put_item", "ReportBatch", 2, ORDERS, (("Reports", "no"),)),
    Case("mirror", "different:Results.amount", "put_item", "SequenceNumber", 2, EDITED),
    Case("marked_first", "lost:Results", "put_item", "skipped as done", 1, ORDERS[:1]),
    Case("idempotent", "doubled:Results", "put_item", "from the record", 1, ORDERS[:1]),
    Case("bad_item", "stalled:React", '["amount"]', "never succeed", 1, (ORDERS[0], {"id": "d"})),
    Case("first_only", "lost:Results", "put_item", "every record", 2),
    Case("read_then_write", "different:Results.orders", "put_item", "side by side", 2),
    Case("rejected_events", "lost:default", "put_events", "200", 1, accept=("doubled:default",)),
    Case("threads", "lost:Results", "def wrong", "error was caught", 1),
]


def proof(handler, orders=ORDERS, accept=(), **parameters):
    deployment = Deployment(HANDLERS / "template.yaml", {"Handler": handler} | parameters)
    writes = {line: Write("Orders", "put", order) for line, order in enumerate(orders, 1)}
    return Proof(deployment, writes, accept)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.module)
def test_the_wrong_handler_has_a_finding_that_replays(case):
    def wrong():
        return proof(
            f"{case.module}.wrong", case.orders, case.accept, **dict(case.wrong_parameters)
        )

    (finding,) = [each for each in wrong().run(SEEDED).findings if each.name == case.name]
    script = Script.parse(finding.script)
    assert finding.function == "React"
    assert case.code in Path(finding.file).read_text().splitlines()[finding.line - 1]
    assert case.cure in finding.cure
    assert (len(script.lines), len(finding.steps)) == (case.writes, 1)
    assert finding.steps in [each.steps for each in wrong().replay(script).findings]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.module)
def test_the_corrected_handler_passes(case):
    report = proof(f"{case.module}.right", case.orders, case.accept).run(SEEDED)
    assert report.findings == []
    assert report.faults > 20


def test_a_finding_reads_as_a_story(monkeypatch):
    monkeypatch.chdir(HANDLERS)
    (finding,) = proof("counter.wrong", ORDERS[:1]).run(0).findings
    assert finding.story == [
        'Write 1 puts {id: "a", amount: 2} in Orders.',
        "Lambda sent React write 1.",
        "UpdateItem on Results (code/counter.py:8) took effect, but its reply was lost and the "
        "SDK's retries failed.",
        "It raised ClientError from UpdateItem (code/counter.py:8).",
        "Lambda sent React write 1 again. It returned success.",
        'In Results {id: "all"}, amount is 4 and should be 2.',
    ]


def test_random_ids_and_times_are_left_out_and_named():
    left_out = proof("idempotent.wrong", ORDERS[:1]).run(0).left_out
    assert {"Results.at", "Results.id", "Marks.expiration"} <= set(left_out)
    assert "Results.amount" not in left_out
    assert any("compared by count" in each for each in left_out)


def test_what_waits_whole_in_a_bucket_is_not_lost_but_a_pointer_to_it_is():
    whole = proof("first_only.right", ORDERS[:1], Retries=0).run(10)
    assert (whole.findings, whole.waiting > 0) == ([], True)
    pointer = proof("first_only.right", ORDERS[:1], Retries=0, OnFailure="queue").run(0)
    assert [(each.kind, "only a pointer" in each.cure) for each in pointer.findings] == [
        ("lost", True)
    ]


def test_a_race_is_told_as_one():
    (finding,) = proof("read_then_write.wrong", accept=["doubled:Results"]).run(SEEDED).findings
    assert any("beside another invocation" in line for line in finding.story)


def test_repeats_are_a_finding_until_they_are_accepted():
    assert [each.name for each in proof("rejected_events.right", ORDERS[:1]).run(0).findings] == [
        "doubled:default"
    ]
    report = proof("rejected_events.right", ORDERS[:1], accept=["doubled:default"]).run(0)
    assert (report.findings, list(report.accepted)) == ([], ["doubled:default"])
