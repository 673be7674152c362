"""Every user's inbox equals a simple model's, whatever is done and whatever is replayed."""

from dataclasses import dataclass
from datetime import timedelta

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from tests.behaviour.writes import CHATS, USERS, group, inbox
from tests.world.world import START, World

PEOPLE, ROOMS = ("a", "a#b", "b"), ("r", "b#r")
users, rooms, picks = st.sampled_from(PEOPLE), st.sampled_from(ROOMS), st.integers(0, 10**6)
spellings = st.sampled_from(
    [
        lambda moment: moment.isoformat(),
        lambda moment: f"{moment:%Y-%m-%dT%H:%M:%S}.000Z",
        lambda moment: f"{moment.timestamp():.0f}000",
        lambda moment: f"{moment.timestamp():.0f}",
    ]
)
with_messages = precondition(lambda self: self.messages)


@dataclass
class Sent:
    room: str
    key: str
    second: int
    sender: str
    text: str
    recipients: set

    @property
    def order(self):
        return self.second, self.key


def at(second):
    return START - timedelta(hours=1) + timedelta(seconds=second)


class Chatting(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world = World(shards=2).__enter__()
        self.mapping = self.world.streams["FanOutMessage"]
        self.joined = {(room, user): 0 for room in ROOMS for user in PEOPLE[:2]}
        self.blocks, self.messages, self.deleted = set(), [], []
        self.read, self.cleared = {}, {}
        self.clock = self.number = 0
        for room in ROOMS:
            group(room, PEOPLE[:2])

    def teardown(self):
        self.world.__exit__(None)

    @rule(
        room=rooms,
        burst=st.lists(st.tuples(users, st.integers(-3, 2), spellings), min_size=1, max_size=3),
        twice=st.booleans(),
    )
    def send(self, room, burst, twice):
        for sender, skew, spell in burst:
            self.clock += 1
            second, text = self.clock + skew + 3, self._text()
            key = f"message_{spell(at(second))}id{self.number}"
            CHATS.put({"PartitionKey": room, "SortKey": key, "sender": sender, "text": text})
            recipients = {
                user
                for (its_room, user), since in self.joined.items()
                if its_room == room and since <= second and (user, sender) not in self.blocks
            }
            self.messages.append(Sent(room, key, second, sender, text, recipients))
        self._deliver(twice)

    @with_messages
    @rule(pick=picks, twice=st.booleans())
    def edit(self, pick, twice):
        sent = self.messages[pick % len(self.messages)]
        sent.text = self._text()
        CHATS.update({"PartitionKey": sent.room, "SortKey": sent.key}, {"text": sent.text})
        self._deliver(twice)

    @with_messages
    @rule(pick=picks, twice=st.booleans())
    def delete(self, pick, twice):
        sent = self.messages.pop(-1 - pick % len(self.messages))
        CHATS.delete({"PartitionKey": sent.room, "SortKey": sent.key})
        self.deleted.append(sent.text)
        self._deliver(twice)

    @rule(room=rooms, user=users, clear=st.booleans())
    def read_or_clear(self, room, user, clear):
        (inbox(user).clear if clear else inbox(user).mark_read)(room)
        markers = self.cleared if clear else self.read
        received = [s.order for s in self.messages if s.room == room and user in s.recipients]
        markers[room, user] = max([markers.get((room, user), ()), *received])

    @rule(room=rooms, user=users)
    def join_or_leave(self, room, user):
        key = {"PartitionKey": room, "SortKey": f"member_{user}"}
        if self.joined.pop((room, user), None) is None:
            self.joined[room, user] = self.clock + 3
            CHATS.put(key | {"joinedAt": at(self.clock + 3).isoformat()})
        else:
            CHATS.delete(key)

    @rule(pair=st.permutations(PEOPLE).map(lambda order: tuple(order[:2])))
    def block_or_unblock(self, pair):
        self.blocks ^= {pair}
        key = {"PartitionKey": pair[0], "SortKey": f"block_{pair[1]}"}
        USERS.put(key) if pair in self.blocks else USERS.delete(key)

    @precondition(lambda self: self.mapping.history)
    @rule(old=st.lists(picks, min_size=1, max_size=5), days=st.sampled_from([0, 3]))
    def replay(self, old, days):
        self.world.wait(days * 86400)
        self.world.expire_items()
        history = self.mapping.history
        self.mapping.replay([history[pick % len(history)] for pick in old])
        self.world.settle()

    @invariant()
    def inboxes_are_as_the_model_says(self):
        for user in PEOPLE:
            threads = []
            for room in ROOMS:
                shown = self._shown(room, user)
                copies = paged(inbox(user).messages, room, limit=3)
                assert [(c["key"], c["sender"], c["text"]) for c in copies] == [
                    (sent.key, sent.sender, sent.text) for sent in shown
                ]
                marker = self.read.get((room, user), ())
                unread = sum(sent.order > marker and sent.sender != user for sent in shown)
                threads += [(sent.order, room, sent.text[:40], unread) for sent in shown[:1]]
            listed = paged(inbox(user).threads, limit=1)
            assert [(t["chatId"], t["snippet"], t["unread"]) for t in listed] == [
                thread[1:] for thread in sorted(threads, reverse=True)
            ]

    @invariant()
    def deleted_text_is_nowhere(self):
        stored = str(self.world.items("InboxTable") + self.world.items("DeliveriesTable"))
        assert not [text for text in self.deleted if text[:20] in stored]

    def _shown(self, room, user):
        cleared = self.cleared.get((room, user), ())
        received = (s for s in self.messages if s.room == room and user in s.recipients)
        return sorted((s for s in received if s.order > cleared), key=lambda s: s.order)[::-1]

    def _deliver(self, twice):
        if twice:
            self.mapping.replay(self.mapping.history[-3:])
        self.world.settle()

    def _text(self):
        self.number += 1
        return f"private words {self.number:05} " + "and more " * (self.number % 5)


def paged(read, *arguments, limit):
    page = read(*arguments, limit)
    found = page.items
    while page.next:
        page = read(*arguments, limit, page.next)
        found += page.items
    return found


TestChatting = Chatting.TestCase
TestChatting.settings = settings(max_examples=30, stateful_step_count=30)
