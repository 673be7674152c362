"""The Docker tests' reading of a log, on endings that a real run gives only now and then."""

from subprocess import CompletedProcess

import pytest

from tests.docker.invocation import reply_of

START = "START RequestId: 1 Version: $LATEST\n"
REPORT = "END RequestId: 1\nREPORT RequestId: 1\tDuration: 884.92 ms\n"
LOST_SERVER = "[ERROR] LAMBDA_RUNTIME Failed to get next invocation. No Response from endpoint\n"
TRACEBACK = "Traceback (most recent call last):\n"


@pytest.mark.parametrize("ending", ["", LOST_SERVER + TRACEBACK, TRACEBACK + LOST_SERVER])
def test_what_a_killed_container_prints_is_not_the_functions_fault(ending):
    assert reply_of(CompletedProcess([], 0, "[7]", START + REPORT + ending)) == [7]


@pytest.mark.parametrize(
    ("status", "log"),
    [
        (0, START + TRACEBACK + REPORT),
        (0, START + '{"level":"WARNING"}\n' + REPORT),
        (0, START),
        (1, START + REPORT + TRACEBACK),
    ],
)
def test_a_complaint_an_unfinished_run_or_a_failed_command_is_noticed(status, log):
    with pytest.raises(AssertionError):
        reply_of(CompletedProcess([], status, "[7]", log))
