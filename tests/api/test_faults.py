"""Each table call fails in turn, before or after it took effect, and the client tries again."""

import json
from itertools import count

import pytest

from tests.api.gateway import Gateway
from tests.world import faults
from tests.world.tasks import current_task
from tests.world.world import World


class App:
    def __init__(self, world):
        self.world = world

    def attempt(self, sub, method, path, body=None):
        """The status and the body. A function that died gives the gateway's 500."""
        headers = {"Authorization": sub, "Idempotency-Key": json.dumps(body)}
        status, _, reply = Gateway(self.world).answer(method, path, headers, json.dumps(body or {}))
        return status, json.loads(reply or "{}")

    def call(self, *request):
        status, body = self.attempt(*request)
        assert status < 300, body
        return body

    def listed(self, sub, path, field):
        return [item[field] for item in self.call(sub, "GET", path)["items"]]

    def people(self):
        for name in ("ada", "bo"):
            self.call(name, "POST", "/user", {"username": name})


def register(app):
    yield "ada", "POST", "/user", {"username": "ada"}
    assert app.call("ada", "GET", "/me")["username"] == "ada"
    assert app.listed("bo", "/user?prefix=ad", "username") == ["ada"]


def accept(app):
    app.people()
    app.call("bo", "PUT", "/friend/ada")
    yield "ada", "PUT", "/friend/bo"
    assert [app.listed(sub, "/friend", "username") for sub in ("ada", "bo")] == [["bo"], ["ada"]]
    assert [app.listed(sub, "/friend-request", "username") for sub in ("ada", "bo")] == [[], []]


def open_private(app):
    app.people()
    yield "ada", "POST", "/chat", {"type": "private", "members": ["bo"]}
    (chat,) = app.listed("bo", "/chat", "id")
    assert app.listed("ada", f"/chat/{chat}/member", "username") == ["ada", "bo"]


def open_group(app):
    app.people()
    yield "ada", "POST", "/chat", {"type": "group", "members": ["bo"]}
    assert len([i for i in app.world.items("ChatsTable") if i["SortKey"] == "member_bo"]) == 1
    assert len(app.listed("bo", "/chat", "id")) == 1


def delete_group(app):
    app.people()
    chat = app.call("ada", "POST", "/chat", {"type": "group", "members": ["bo"]})["id"]
    app.call("bo", "POST", f"/chat/{chat}/message", {"text": "soon gone"})
    yield "ada", "DELETE", f"/chat/{chat}"
    assert app.listed("bo", "/inbox", "chatId") == app.world.items("ChatsTable") == []


def add_entry(app):
    entries = f"/trip/{app.call('ada', 'POST', '/trip')['id']}/entry"
    yield "ada", "POST", entries, {"name": "Tower"}
    assert app.listed("ada", entries, "name") == ["Tower"]


def erase(app):
    app.people()
    app.call("ada", "PUT", "/me", {"displayName": "Ada Quill"})
    app.call("ada", "POST", "/trip", {"name": "Ada Quill's trip"})
    app.call("bo", "PUT", "/block/ada")
    yield "ada", "DELETE", "/me"
    assert "Quill" not in str([app.world.items(table) for table in app.world.deployment.tables])
    app.call("ada", "POST", "/user", {"username": "again"})
    app.call("ada", "GET", "/me")
    assert app.listed("bo", "/block", "username") == ["again"]


def send(app):
    app.people()
    chat = app.call("ada", "POST", "/chat", {"type": "group", "members": ["bo"]})["id"]
    yield "ada", "POST", f"/chat/{chat}/message", {"text": "exactly once"}
    assert app.listed("bo", f"/chat/{chat}/message", "text") == ["exactly once"]


def leave_for_good(app):
    app.people()
    chat = app.call("ada", "POST", "/chat", {"type": "group", "members": ["bo"]})["id"]
    yield "bo", "DELETE", f"/chat/{chat}/member/bo?doNotInvite=true"
    assert app.attempt("ada", "PUT", f"/chat/{chat}/member/bo")[0] == 403


def share(app):
    trip = "/trip/" + app.call("ada", "POST", "/trip")["id"]
    yield "ada", "PUT", f"{trip}/collaborator/sub:bo"
    assert app.call("bo", "GET", trip)["collaborators"] == ["ada", "bo"]


def delete_trip(app):
    trip = "/trip/" + app.call("ada", "POST", "/trip")["id"]
    app.call("ada", "PUT", f"{trip}/collaborator/sub:bo")
    app.call("bo", "POST", f"{trip}/entry")
    yield "ada", "DELETE", trip
    assert not app.world.items("TripsTable")


def post_story(app):
    app.people()
    app.call("bo", "PUT", "/friend/ada")
    app.call("ada", "PUT", "/friend/bo")
    yield "ada", "POST", "/story", {"text": "first snow"}
    assert app.listed("bo", "/story", "text") == ["first snow"]
    app.world.wait(24 * 3600)
    assert app.listed("bo", "/story", "text") == []


def struck_once(scenario, function, fault, target):
    """Whether `function` made that many calls."""
    calls = count()

    def intercept(call, answer):
        is_due = current_task().function == function and next(calls) == target
        return fault(call, answer) if is_due else answer(call)

    with World(EnableApi="true") as world:
        app = App(world)
        steps = scenario(app)
        request = next(steps)
        world.settle()
        world.intercept = intercept
        if app.attempt(*request)[0] >= 500:
            assert app.attempt(*request)[0] < 500
        world.settle()
        world.intercept = None
        next(steps, None)
    return next(calls) > target


EVERY_FAULT = (faults.denied, faults.death_after, faults.server_error_after)
CASES = [
    *((s, "Api", EVERY_FAULT) for s in (register, accept, open_private, send, share, delete_trip)),
    *((s, "Api", [faults.death_after]) for s in (leave_for_good, open_group, delete_group, erase)),
    *((s, "Api", [faults.death_after]) for s in (add_entry, post_story)),
    (erase, "EraseAccount", [faults.death_after]),
    (delete_trip, "PropagateTrip", EVERY_FAULT),
    (post_story, "FanOutStory", EVERY_FAULT),
]


QUICK = [
    (send, "Api", faults.server_error_after),
    (open_private, "Api", faults.death_after),
    (delete_trip, "PropagateTrip", faults.death_after),
    (post_story, "FanOutStory", faults.death_after),
]


@pytest.mark.parametrize(
    ("scenario", "function", "fault"),
    [
        pytest.param(*case, marks=() if case in QUICK else pytest.mark.slow)
        for scenario, function, its in CASES
        for case in [(scenario, function, fault) for fault in its]
    ],
)
def test_the_effect_is_whole_and_happens_once(scenario, function, fault):
    struck = next(n for n in count() if not struck_once(scenario, function, fault, n))
    assert struck >= 2
