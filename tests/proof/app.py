"""Histories of API requests: milliseconds apart with the stream behind, retried and repeated.

Two reference clients follow along, one online and one mostly offline. At each day's end, each must
equal a fresh install, and that must show what the model says.
"""

import time
from collections import Counter
from contextlib import contextmanager
from functools import partial

from afterwrite.chat.fan_out import effort, reads
from afterwrite_prove.process.tasks import current_task
from tests.api import reference
from tests.api.gateway import Gateway
from tests.proof.app_model import Model
from tests.proof.history import FIRST_DAY, Day

FUNCTIONS = (
    *("FanOutMessage", "ContinueFanOut", "EmptyClearedThread", "FanOutStory", "PropagateTrip"),
    *("PushMessage", "PushTrip", "EraseAccount"),
)
ONLINE, OFFLINE, _, LEAVER = PEOPLE = ("ada", "bo", "cy", "zedekiah")
_FAULTY_ATTEMPTS = 2  # the next one at a request meets no fault


class History:
    """Each request is chosen as it is made, from what the model knows then."""

    def __init__(self, random):
        self.random, self.model, self.exempt = random, Model(), Counter()
        self.parameters = {"EnableApi": "true"}
        small = {reads: {"PAGE_SIZE": 3}, effort: {"SLICE": 4, "INVOCATION": 12}}
        self.patches = random.choice([{}, small])
        self.problems, self.answered, self.clients = [], [], {}
        self.trips, self.entries, self.count, self.api_writes = [], [], 0, 0
        first = Day(FIRST_DAY, [self._begin, self._connect])
        # After a week offline a cursor is too old, and so is an Idempotency-Key.
        second = first.after(gap := random.choice([2, 2, 2, 8]))
        second.calm = [partial(self._next_day, gap), self._connect, self._clear]
        self.days = [first, second]
        for day in self.days:
            day.writes = [self._burst] * random.randint(3, 5)
        if random.random() < 0.3:  # last, as the manual does not say how soon it is done
            random.choice(self.days).writes.append(self._erase)

    def judge(self, world, day):
        yield from self.problems
        yield from (f"lost: {failure.reason}" for failure in day.failures)
        self.problems = []
        self._hear()
        for user in self._people():
            fresh = reference.installed(self._transport(user)).screen()
            if client := self.clients.get(user):
                client.catch_up(self.random.choice([2, 100]))
                for name, kept in client.screen().items():
                    if kept != fresh[name]:
                        yield f"lost: {user}'s device has {name} {kept}, not {fresh[name]}"
            for name, due in self.model.seen_by(user).items():
                if (shown := _summary(fresh)[name]) != due:
                    yield f"lost: {user} is shown {name} {shown}, not {due}"
        for user in self.model.erased:
            for table in world.deployment.tables:
                if held := [item for item in world.items(table) if user in str(item)]:
                    yield f"doubled: {table} holds an erased name: {held[0]}"

    # The stack is at rest for these.

    def _begin(self, world):
        self.world, self.gateway = world, Gateway(world)
        world.watchers.append(self._count_api_writes)
        for user in PEOPLE:
            self._request(user, "POST", "/user", {"username": user}, 201)
        body = {"type": "group", "members": list(PEOPLE[1:3])}
        self.group = self._request(ONLINE, "POST", "/chat", body, 201)["id"]
        self.model.open_group(self.group, ONLINE, PEOPLE[1:3])
        self.clients = {user: reference.installed(self._transport(user)) for user in PEOPLE[:2]}
        for user, other in (pair := self.random.sample(PEOPLE, 2), pair[::-1]):
            self._befriend(user, other)

    def _connect(self, _world):
        self.socket, self.heard = self.gateway.device(ONLINE), 0

    def _next_day(self, gap, _world):
        self.model.stories.clear()
        if gap > 7:
            self.answered.clear()

    def _clear(self, _world):
        user = self.random.choice(self._people())
        for chat_id in sorted(self.model.seen_by(user)["messages"])[:1]:
            self._request(user, "DELETE", f"/inbox/{chat_id}", None, 204)
            self.model.clear(user, chat_id)
            self.answered += self.answered[-1:] * 10  # the repeat that could do most harm

    # These race with the functions.

    def _burst(self, world):
        """A few requests in a row, as often as not with Lambda polling nothing meanwhile."""
        kinds = [self._send] * 7 + [self._edit] * 5 + [self._move] * 7 + [self._block] * 4
        kinds += [self._repeat] * 4 + [self._share_or_plan] * 3 + [self._befriend] * 2
        kinds += [self._delete, self._open_private, self._manage, self._mark, self._story] * 2
        kinds += [self._profile] * 2 + [self._between_two_changes] * 3
        if self.random.random() < 0.6:
            world.outage("lambda", hours=5 / 3600)
        for kind in self.random.choices(kinds, k=self.random.randint(3, 7)):
            kind(*self.random.sample(self._people(), 2))
        self._hear()
        if self.random.random() < 0.1:  # a new phone, set up while deliveries are under way
            self.clients[OFFLINE] = reference.installed(self._transport(OFFLINE))
        elif self.random.random() < 0.3:
            self.random.choice(list(self.clients.values())).catch_up(self.random.choice([2, 100]))

    def _send(self, user, _other):
        chat_id, words = self._chat_of(user), self._words()
        due = self.model.may_send(user, chat_id)
        if reply := self._request(user, "POST", f"/chat/{chat_id}/message", {"text": words}, due):
            self.model.send(reply["id"], user, chat_id, words)
            self._show_at_once(user, chat_id, reply)

    def _edit(self, _user, _other):
        for message_id, message in self._recent():
            path, words = f"/chat/{message.chat}/message/{message_id}", self._words()
            due = self.model.edit(message.sender, message_id, words)
            if reply := self._request(message.sender, "PUT", path, {"text": words}, due):
                self._show_at_once(message.sender, message.chat, reply)

    def _delete(self, user, _other):
        for message_id, message in self._recent():
            user = self.random.choice([user, message.sender])
            due = self.model.delete(user, message_id)
            self._request(user, "DELETE", f"/chat/{message.chat}/message/{message_id}", None, due)

    def _move(self, user, other):
        chat_id = self._chat_of(other)
        chat, path = self.model.chats[chat_id], f"/chat/{chat_id}/member/{other}"
        user = self.random.choice([user, *sorted(chat.admins) * 2])
        if other in chat.members and (chat.pair or len(chat.members) > 2):
            user = other if chat.pair or self.random.random() < 0.3 else user
            self._request(user, "DELETE", path, None, self.model.remove(user, chat_id, other))
        elif not chat.pair:
            self._request(user, "PUT", path, None, self.model.add(user, chat_id, other))

    def _block(self, user, other):
        standing = sorted(pair for pair in self.model.blocks if not self.model.erased & set(pair))
        if standing and self.random.random() < 0.6:
            other, user = self.random.choice(standing)
        else:
            user = next((each.sender for _, each in self._recent() if each.sender != other), user)
        self._toggle_block(user, other)

    def _between_two_changes(self, user, other):
        """Words that are written just after one change and just before its undoing."""
        change = self.random.choice([self._move, self._toggle_block])
        change(user, other)
        self.random.choice([self._send, self._send, self._edit])(user, other)
        change(user, other)

    def _toggle_block(self, user, other):
        """`other` blocks the user, or lifts that."""
        if (other, user) in self.model.blocks:
            self._request(other, "DELETE", f"/block/{user}", None, self.model.unblock(other, user))
        else:
            self._request(other, "PUT", f"/block/{user}", None, self.model.block(other, user))

    def _open_private(self, user, other):
        known = any(set(chat.pair) == {user, other} for chat in self.model.chats.values())
        body = {"type": "private", "members": [other]}
        if reply := self._request(user, "POST", "/chat", body, 200 if known else 201):
            self.model.open_private(reply["id"], user, other)

    def _manage(self, user, _other):
        chat, path = self.model.chats[self.group], f"/chat/{self.group}"
        user = self.random.choice([user, *sorted(chat.admins) * 2])
        if (method := self.random.choice(["PUT", "DELETE", None])) and chat.members:
            member = self.random.choice(chat.members)
            due = self.model.set_admin(user, self.group, member, method == "PUT")
            self._request(user, method, f"{path}/admin/{member}", None, due)
        else:
            due = self.model.as_admin(user, self.group) or 200
            self._request(user, "PUT", path, {"name": self._words()}, due)

    def _mark(self, _user, _other):
        user = self.random.choice([ONLINE, OFFLINE])
        soon = {"until": int(time.time()) + 86400}
        choices = [("POST", "read", None), ("DELETE", "mute", None)]
        method, what, body = self.random.choice(
            [*choices, ("PUT", "mute", None), ("PUT", "mute", soon)]
        )
        self._request(user, method, f"/inbox/{self._chat_of(user)}/{what}", body)

    def _befriend(self, user, other):
        other, user = self.random.choice([(other, user), *sorted(self.model.asked) * 2])
        if (user, other) in self.model.friends:
            self._request(
                user, "DELETE", f"/friend/{other}", None, self.model.unfriend(user, other)
            )
        else:
            self._request(user, "PUT", f"/friend/{other}", None, self.model.befriend(user, other))

    def _story(self, user, _other):
        if self.model.stories and self.random.random() < 0.4:
            story_id = self.random.choice(sorted(self.model.stories))
            author, _ = self.model.stories.pop(story_id)
            self._request(author, "DELETE", f"/story/{story_id}", None, 204)
            return
        user = self.random.choice([user, *sorted(one for one, _ in self.model.friends)])
        if reply := self._request(user, "POST", "/story", {"text": self._words()}, 201):
            self.model.post_story(reply["id"], user)

    def _profile(self, user, _other):
        self._request(user, "PUT", "/me", {"displayName": self._words()}, 200)

    def _share_or_plan(self, user, other):
        """tests/proof/trips.py judges who has a trip. Here it is devices and repeats."""
        if not self.trips:
            self.trips.append(
                (user, f"/trip/{self._request(user, 'POST', '/trip', {}, 201)['id']}")
            )
        owner, trip = self.trips[0]
        owner = user if owner in self.model.erased else owner
        named = {"name": self._words()}
        choices = [("PUT", f"{trip}/collaborator/{name}", None) for name in (other, *PEOPLE[:2])]
        choices += [("DELETE", f"{trip}/collaborator/{other}", None), ("PUT", trip, named)]
        choices += [("POST", f"{trip}/entry", named)] * 2
        for entry in self.entries:
            choices += [("PUT", entry, named), ("DELETE", entry, None)]
        for method, path, body in self.random.sample(choices, 2):
            if (reply := self._request(owner, method, path, body)) and method == "POST":
                self.entries.append(f"{path}/{reply['id']}")

    def _erase(self, _world):
        self._request(LEAVER, "DELETE", "/me", None, self.model.erase(LEAVER))

    def _repeat(self, _user, _other):
        """Any earlier request again, under its key."""
        living = [each for each in self.answered if each[0][0] not in self.model.erased]
        for request, status, reply in self.random.sample(living, min(2, len(living))):
            writes = self.api_writes
            again, body = self._until_answered(*request)
            if (again, (body or {}).get("id")) != (status, (reply or {}).get("id")):
                self.problems.append(f"doubled: a repeat of {request} gave {again} {body}")
            if self.api_writes != writes:
                self.problems.append(f"doubled: a repeat of {request} wrote something")

    def _request(self, user, method, path, body, due=None):
        """The reply's body, if it succeeded."""
        request = user, method, path, {"Idempotency-Key": self._words()}, body
        status, reply = self._until_answered(*request)
        self.answered.append((request, status, reply))
        if status >= 500 or due not in (None, status):
            self.problems.append(f"lost: {request} gave {status} {reply}, not {due}")
        return reply if status < 300 else None

    def _until_answered(self, user, *request):
        send = reference.transport(self.gateway, f"sub|{PEOPLE.index(user)}")
        for _ in range(_FAULTY_ATTEMPTS * (request[0] != "GET")):
            if (answer := send(*request))[0] < 500:
                return answer
        with self._sparing_the_api():
            return send(*request)

    @contextmanager
    def _sparing_the_api(self):
        world = self.world
        faults, spells = world.intercept, world.spells

        def intercept(call, answer):
            return answer(call) if current_task().function == "Api" else faults(call, answer)

        world.intercept, world.spells = faults and intercept, []
        try:
            yield
        finally:
            world.intercept, world.spells = faults, spells

    def _transport(self, user):
        return partial(self._until_answered, user)

    def _hear(self):
        """Of the frames since the last time, some are dropped or repeated, and all are shuffled."""
        frames = self.socket.frames()[self.heard :]
        self.heard += len(frames)
        for frame in self.random.choices(frames, k=min(len(frames), 6)):
            self.clients[ONLINE].hear(frame)

    def _show_at_once(self, user, chat_id, reply):
        if user in self.clients:
            self.clients[user].show_at_once(chat_id, reply)

    def _count_api_writes(self, _table, _record):
        self.api_writes += getattr(current_task(), "function", None) == "Api"

    def _chat_of(self, user):
        private = [id for id, chat in self.model.chats.items() if user in chat.pair]
        return self.random.choice([self.group, self.group, *private])

    def _recent(self):
        """One of the latest messages, if there is any."""
        latest = list(self.model.messages.items())[-3:]
        return self.random.sample(latest, min(1, len(latest)))

    def _people(self):
        return [user for user in PEOPLE if user not in self.model.erased]

    def _words(self):
        self.count += 1
        return f"words {self.count:03}"


def _summary(screen):
    """A screen, in the model's terms."""
    chats = screen["chats"]
    words = {id: {m["id"]: m["text"] for m in chat["messages"]} for id, chat in chats.items()}
    return {
        "messages": {id: its for id, its in words.items() if its},
        "roles": {id: "admin" in chat for id, chat in chats.items() if chat["isMember"]},
        "friends": {person["username"] for person in screen["friends"]},
        "requests": {person["username"] for person in screen["requests"]},
        "stories": {story["id"] for story in screen["stories"]},
    }
