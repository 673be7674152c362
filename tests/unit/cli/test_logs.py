import json
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
import time_machine
from botocore.stub import Stubber

from afterwrite.core import aws
from afterwrite_cli.ops.logs import Line, follow
from afterwrite_cli.output import Refusal
from afterwrite_cli.since import moment

NOW = datetime(2027, 3, 1, 12, tzinfo=UTC)


def line(message):
    return Line(0, "F", message if isinstance(message, str) else json.dumps(message), "")


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [
        ("90s", 90),
        ("10m", 600),
        ("10 mins", 600),
        (" 2H ", 7200),
        ("3 days ago", 259200),
        ("2027-03-01T11:00z", 3600),
        ("2027-03-01 12:00+02:00", 7200),
    ],
)
def test_since(typed, seconds):
    with time_machine.travel(NOW, tick=False):
        assert (NOW - moment("--since", typed, UTC)).total_seconds() == seconds


@pytest.mark.parametrize("typed", ["", "5", "2 months", "03/04/2027"])
def test_an_unclear_since_is_refused(typed):
    with pytest.raises(Refusal, match="--since"):
        moment("--since", typed, UTC)


def test_a_bug_is_shown_with_every_frame():
    logged = {"level": "ERROR", "message": "set aside", "error": "KeyError", "detail": None}
    frames = ["app.py:3 in handler", "rules.py:9 in due"]
    shown = line(logged | {"trace": frames}).for_people()
    assert shown == ["ERROR set aside error=KeyError", *(f"  {frame}" for frame in frames)]


def test_lambdas_report_is_hidden_unless_it_tells_of_a_timeout():
    report = "REPORT RequestId: 1\tDuration: 120000 ms"
    assert line(report).is_routine and line({"_aws": {}, "Handled": 1}).is_routine
    assert not line(f"{report}\tStatus: timeout").is_routine


def test_following_keeps_to_the_quota_and_outlasts_a_throttle(monkeypatch):
    names = {f"F{number}": f"F{number}" for number in range(15)}
    stack = SimpleNamespace(
        emulator=None, functions=names, configurations={name: {} for name in names}
    )
    slept, asked_at = [], []
    monkeypatch.setattr(time, "sleep", slept.append)
    event = {"timestamp": 1, "message": "hello", "eventId": "1"}
    with Stubber(aws.client("logs")) as logs:
        logs.client.meta.events.register(
            "before-parameter-build", lambda **_: asked_at.append(sum(slept))
        )
        logs.add_client_error("filter_log_events", "ThrottlingException")
        logs.add_response("filter_log_events", {"events": [], "nextToken": "more"})
        for _ in names:
            logs.add_response("filter_log_events", {"events": [event]})
        assert next(iter(follow(stack, list(names), 0))).message == "hello"
    assert len(asked_at) == 17
    assert all(late - early >= 1 for early, late in zip(asked_at, asked_at[5:], strict=False))
