"""Two requests that overlap end as if one had come after the other.

The second is made between the first's reads and its write. Unless a case says more, ada is the
admin of a group with bo and cy in it, has said something there, and shares a trip with bo.
"""

import json

import pytest

from tests.api.gateway import Gateway
from tests.guards.overlap import held
from tests.world.world import World

PRIVATE = {"type": "private", "members": ["bo"]}
# Each has any requests that come before, and then the two that overlap.
CASES = {
    "promoting one who leaves": [
        ("ada", "PUT", "{chat}/admin/bo"),
        ("bo", "DELETE", "{chat}/member/bo"),
    ],
    "leaving while made the only admin": [
        ("bo", "DELETE", "{chat}/member/bo"),
        ("ada", "DELETE", "{chat}/member/ada"),
    ],
    "promoting a blocker who is removed": [
        ("di", "PUT", "/block/ada"),
        ("ada", "PUT", "{chat}/member/di"),
        ("ada", "PUT", "{chat}/admin/di"),
        ("ada", "DELETE", "{chat}/member/di"),
    ],
    "stepping down while leaving": [
        ("ada", "PUT", "{chat}/admin/bo"),
        ("ada", "DELETE", "{chat}/admin/ada"),
        ("ada", "DELETE", "{chat}/member/ada"),
    ],
    "two admins removing each other": [
        ("ada", "PUT", "{chat}/admin/bo"),
        ("ada", "DELETE", "{chat}/member/bo"),
        ("bo", "DELETE", "{chat}/member/ada"),
    ],
    "renaming a group that is deleted": [
        ("ada", "PUT", "{chat}", {"name": "late"}),
        ("ada", "DELETE", "{chat}"),
    ],
    "adding one while being removed": [
        ("bo", "PUT", "{chat}/member/di"),
        [("ada", "DELETE", "{chat}/member/bo"), ("di", "GET", "{chat}")],
    ],
    "adding one who is added as an admin": [
        ("cy", "PUT", "{chat}/member/di"),
        [("ada", "PUT", "{chat}/member/di"), ("ada", "PUT", "{chat}/admin/di")],
    ],
    "adding one who blocks": [
        ("ada", "PUT", "{chat}/member/di"),
        [("di", "PUT", "/block/ada"), ("di", "GET", "{chat}")],
    ],
    "adding one who unblocks": [
        ("di", "PUT", "/block/ada"),
        ("ada", "PUT", "{chat}/member/di"),
        ("di", "DELETE", "/block/ada"),
    ],
    "adding one who declines": [
        ("cy", "DELETE", "{chat}/member/cy"),
        ("ada", "PUT", "{chat}/member/cy"),
        [("cy", "PUT", "{chat}/do-not-invite"), ("cy", "GET", "{chat}")],
    ],
    "adding one who is removed": [
        ("bo", "PUT", "{chat}/member/di"),
        [("ada", "PUT", "{chat}/member/di"), ("ada", "DELETE", "{chat}/member/di")],
    ],
    "editing a message that is deleted": [
        ("ada", "PUT", "{message}", {"text": "edited"}),
        ("ada", "DELETE", "{message}"),
    ],
    "deleting a message twice": [("ada", "DELETE", "{message}"), ("ada", "DELETE", "{message}")],
    "opening a private chat twice": [
        ("ada", "POST", "/chat", PRIVATE | {"name": "one"}),
        ("ada", "POST", "/chat", PRIVATE | {"name": "two"}),
    ],
    "asking one who asks": [("ada", "PUT", "/friend/bo"), ("bo", "PUT", "/friend/ada")],
    "accepting one who blocks": [
        ("bo", "PUT", "/friend/ada"),
        ("ada", "PUT", "/friend/bo"),
        ("bo", "PUT", "/block/ada"),
    ],
    "asking one who blocks": [("ada", "PUT", "/friend/bo"), ("bo", "PUT", "/block/ada")],
    "accepting one who withdraws": [
        ("bo", "PUT", "/friend/ada"),
        ("ada", "PUT", "/friend/bo"),
        ("bo", "DELETE", "/friend/ada"),
    ],
    "asking one who becomes a friend": [
        ("ada", "PUT", "/friend/bo"),
        [("ada", "PUT", "/friend/bo"), ("bo", "PUT", "/friend/ada")],
    ],
    "blocking one who becomes a friend": [
        ("ada", "PUT", "/block/bo"),
        [("bo", "PUT", "/friend/ada"), ("ada", "PUT", "/friend/bo")],
    ],
    "blocking one who is asked": [("ada", "PUT", "/block/bo"), ("ada", "PUT", "/friend/bo")],
    "taking two names": [
        ("eve", "GET", "/trip"),
        ("eve", "POST", "/user", {"username": "eve"}),
        ("eve", "POST", "/user", {"username": "eva"}),
    ],
    "two people taking one name": [
        ("eve", "GET", "/trip"),
        ("eve", "POST", "/user", {"username": "eve"}),
        ("fay", "POST", "/user", {"username": "EVE"}),
    ],
    "a first request while a name is taken": [
        ("eve", "GET", "/trip"),
        ("eve", "POST", "/user", {"username": "eve"}),
    ],
    "editing a profile that is erased": [
        ("di", "PUT", "/me", {"displayName": "Di"}),
        ("di", "DELETE", "/me"),
    ],
    "sharing a trip with two": [
        ("ada", "PUT", "{trip}/collaborator/cy"),
        ("ada", "PUT", "{trip}/collaborator/di"),
    ],
    "leaving a trip last while it is shared": [
        ("bo", "DELETE", "{trip}/collaborator/bo"),
        ("ada", "DELETE", "{trip}/collaborator/ada"),
        ("ada", "PUT", "{trip}/collaborator/cy"),
    ],
    "deleting an entry twice": [("ada", "DELETE", "{entry}"), ("bo", "DELETE", "{entry}")],
}
_SHOWN = ("username", "displayName", "admin", "name", "text", "type", "collaborators")
_TABLES = ("ChatsTable", "UsersTable", "TripsTable", "AccountsTable")


class People:
    def __init__(self, world):
        self.world, self.routes = world, {}
        for name in ("ada", "bo", "cy", "di"):
            self.call(name, "POST", "/user", {"username": name})
        self._make("chat", "/chat", {"type": "group", "members": ["bo", "cy"]})
        self._make("message", "{chat}/message", {"text": "hello there"})
        self._make("trip", "/trip", {})
        self._make("entry", "{trip}/entry", {"notes": "first"})
        self.call("ada", "PUT", "{trip}/collaborator/bo")

    def call(self, who, method, path, body=None):
        request = method, path.format_map(self.routes), {"Authorization": who}
        status, _, reply = Gateway(self.world).answer(*request, json.dumps(body or {}))
        assert status < 500, reply
        return status, json.loads(reply or "{}")

    def statuses_of(self, requests):
        return [
            self.call(*each)[0] for each in (requests if type(requests) is list else [requests])
        ]

    def view(self, names):
        """Return what these people are shown, without ids and times."""
        paths = (
            "/me",
            "/friend",
            "/friend-request",
            "/chat",
            "{chat}/member",
            "{message}",
            "/trip",
        )
        replies = [self.call(name, "GET", path)[1] for name in names for path in paths]
        lists = (reply.get("items", [reply]) for reply in replies)
        return [sorted(str([item.get(n) for n in _SHOWN]) for item in its) for its in lists]

    def _make(self, name, path, body):
        made = self.call("ada", "POST", path, body)[1]
        self.routes[name] = f"{path.format_map(self.routes)}/{made['id']}"


def outcome(case, order):
    """Return each request's statuses, what people are shown, and how many items are stored."""
    *before, first, second = CASES[case]
    with World(EnableApi="true") as world:
        world.streams, world.queue_mappings = {}, {}
        people = People(world)
        people.statuses_of(before)
        if order == "overlapping":
            with held(world, lambda: people.statuses_of(first)) as slow:
                of_second = people.statuses_of(second)
            of_first = slow.result
        elif order == "second, first":
            of_second, of_first = people.statuses_of(second), people.statuses_of(first)
        else:
            of_first, of_second = people.statuses_of(first), people.statuses_of(second)
        stored = {name: len(world.items(name)) for name in _TABLES}
        names = [name for name in ("ada", "bo", "di", "eve") if name in str(CASES[case])]
        return of_first, of_second, people.view([*names, "cy"]), stored


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_outcome_is_that_of_one_order(case):
    overlapped = outcome(case, "overlapping")
    if overlapped != outcome(case, "second, first"):
        assert overlapped == outcome(case, "first, second")
