"""Histories of chat: skewed clocks, and reads, clears, leaves, blocks and erasure in traffic."""

import time
from functools import partial
from random import Random

from afterwrite.chat.fan_out import effort, reads
from afterwrite.chat.fan_out.audience import roster as membership
from afterwrite.chat.fan_out.delivery import lookup
from afterwrite.chat.fan_out.removal import erasure
from afterwrite.chat.inbox import frames
from afterwrite.chat.inbox.reading import Inbox
from afterwrite.chat.tables import ChatTables
from afterwrite.core.items import from_wire
from afterwrite.core.table import Table
from afterwrite_prove.engine import CALL_SECONDS
from tests.proof.chat_device import Device
from tests.proof.chat_model import DAY, Model, Reader, Sent, Stay, stamp_text
from tests.proof.history import FIRST_DAY, Day

FUNCTIONS = ("FanOutMessage", "ContinueFanOut", "EmptyClearedThread")
CHATS, USERS, INBOX = Table("ChatsTable"), Table("UsersTable"), Table("InboxTable")
PEOPLE = ("a", "a#b", "b", "c'", "zedekiah")
ROOMS = ("r", "b#r")
LEAVER = PEOPLE[-1]  # the one who may be erased; no other name or id holds these letters


class History:
    """Each write is chosen as it is made, from what the model knows then."""

    def __init__(self, random):
        self.random = random
        # Small limits send these small chats down the path of large ones.
        small = {reads: {"PAGE_SIZE": 3}, effort: {"SLICE": 4, "INVOCATION": 12}}
        self.patches = random.choice([{}, small])
        self.model = Model(PEOPLE, ROOMS)
        self.exempt, self.open, self.devices, self.heard = self.model.exempt, set(), {}, 0
        kinds = [self._send] * 14 + [self._edit] * 6 + [self._delete] * 4 + [self._mark] * 8
        kinds += [self._join_or_leave] * 4 + [self._block_or_unblock] * 3 + [self._use_device] * 4
        self.days, day = [], Day(FIRST_DAY)
        for _ in range(3):
            day.calm = [self._open_rooms]
            day.writes = random.choices(kinds, k=random.randint(7, 14))
            for chance, rare in (
                (0.2, self._replace_config),
                (0.15, self._erase),
                (0.15, self._close),
            ):
                if random.random() < chance:
                    day.writes.insert(random.randint(3, len(day.writes)), rare)
            self.days.append(day)
            day = day.after(random.choice([1, 3]))
        self.days[0].calm.insert(0, self.model.watch)

    def judge(self, world, day):
        yield from self.model.judge(world)
        self._hear_frames(world)
        for user, device in self.devices.items():
            device.catch_up(limit=self.random.choice([1, 100]))
            if user not in self.model.erased and device.screen() != device.fresh_read():
                yield f"lost: {user}'s device has {device.screen()}, not {device.fresh_read()}"

    def open_three(self, world):
        for user in PEOPLE[:3]:
            self._join(ROOMS[0], user)
        CHATS.put(_key(ROOMS[0], "config"))

    def say_hello(self, world):
        self._put(ROOMS[0], PEOPLE[0], int(time.time()), stamp_text(int(time.time())), {})

    def _open_rooms(self, world):
        for room in sorted(set(ROOMS) - self.open):
            for user in self.random.sample(self._people(), self.random.randint(2, 4)):
                self._join(room, user)
            CHATS.put(_key(room, "config"))
            self.open.add(room)

    def _send(self, world):
        if not self.open:
            return
        random, room = self.random, self.random.choice(sorted(self.open))
        world.wait(random.choice([0, 0, 1, 2]))
        stamp = int(time.time()) + random.choice([0] * 4 + [-1, -3, -3, -60, 2, 3600, -2 * DAY])
        start, extra = random.choice(
            [(stamp_text(stamp), {})] * 3
            + [(f"{stamp}000", {"photo": b"\0\xff"}), (f"{stamp}", {})]
            + [("", {"sentAt": stamp_text(stamp)})] * 2
        )
        self._put(room, random.choice(self._people()), stamp, start, extra)

    def _put(self, room, sender, stamp, start, extra):
        name = f"m{len(self.model.messages):03}"
        key, words = f"message_{start}{name}", f"words {name}"
        CHATS.put(_key(room, key) | {"sender": sender, "text": words} | extra)
        now = time.time()
        self.model.messages[key] = Sent(room, key, sender, stamp, now, [(now, words)])

    def _edit(self, world):
        if sent := self._recent():
            values = {"text": f"words {sent.key[-4:]} at {time.time() % 10**6:.3f}"}
            if sent.key[:-4] == "message_" and self.random.random() < 0.5 and not sent.is_history:
                values["sentAt"] = stamp_text(sent.stamp - self.random.randint(0, 3))
                sent.is_retimed = True
            CHATS.update(_key(sent.room, sent.key), values)
            sent.versions.append((time.time(), values["text"]))

    def _delete(self, world):
        if sent := self._recent():
            if self.random.random() < 0.2 and sent.sender != LEAVER:  # it cannot be read now
                CHATS.update(_key(sent.room, sent.key), {"sender": None, "text": "[removed]"})
            else:
                CHATS.delete(_key(sent.room, sent.key))
            sent.is_deleted = True

    def _mark(self, world):
        room = sent.room if (sent := self._recent()) else ROOMS[0]
        members = [user for user in PEOPLE if self.model.is_member(room, user)]
        user = self.random.choice(members or self._people())
        if self.random.random() < 0.5:
            world.run_for(5)
        keys = [copy["key"] for copy in Reader(world).messages(user, room)]
        inbox, how = Inbox(INBOX, user), self.random.choice(["read", "through", "clear"])
        if how == "through" and keys:
            keys = keys[: self.random.randint(1, len(keys))]
            act = partial(
                inbox.mark_read, room, lookup.position_for(ChatTables.load(), user, room, keys[-1])
            )
        else:
            act = partial(inbox.clear if how == "clear" else inbox.mark_read, room)
        self.model.mark(world, user, room, keys, clears=how == "clear")
        act()
        if room in self.open and self.random.random() < 0.4:
            slow = int(time.time()) - 60
            self._put(room, self.random.choice(self._people()), slow, stamp_text(slow), {})

    def _join_or_leave(self, world):
        if not self.open:
            return
        room, user = self.random.choice(sorted(self.open)), self.random.choice(self._people())
        world.wait(self.random.choice([0, 1]))
        if self.model.is_member(room, user):
            self._leave(room, user, is_noted=self.random.random() < 0.7)
        else:
            self._join(room, user)

    def _join(self, room, user):
        is_stated = self.random.random() < 0.8
        joined = {"joinedAt": stamp_text(time.time() + CALL_SECONDS)} if is_stated else {}
        CHATS.put(_key(room, f"member_{user}") | joined)
        self.model.stays[room, user].append(Stay(time.time(), is_stated))

    def _leave(self, room, user, is_noted=False):
        key = _key(room, f"member_{user}")
        began = time.time()
        if is_noted:
            membership.note_leave(ChatTables.load(), CHATS.get(key))
        CHATS.delete(key)
        stay = self.model.stays[room, user][-1]
        # A leave that spans two seconds may count in either.
        stay.left, stay.is_noted = time.time(), is_noted and int(began) == int(time.time())

    def _block_or_unblock(self, world):
        user, sender = self.random.sample(self._people(), 2)
        if sent := self._recent():
            sender = sent.sender
        if self.model.is_blocked(user, sender):
            USERS.delete(_key(user, f"block_{sender}"))
            self.model.blocks[user, sender][-1][1] = time.time()
        else:
            USERS.put(_key(user, f"block_{sender}"))
            self.model.block(world, user, sender)

    def _replace_config(self, world):
        for room in sorted(self.open)[:1]:
            CHATS.delete(_key(room, "config"))
            self._send(world)
            world.run_for(self.random.choice([0, 5, 50]))
            CHATS.put(_key(room, "config") | {"name": "Renamed"})

    def _close(self, world):
        for room in sorted(self.open)[-1:]:
            self.open.remove(room)
            CHATS.delete(_key(room, "config"))
            for user in PEOPLE:
                if self.model.is_member(room, user):
                    self._leave(room, user)
            for sent in self.model.messages.values():
                sent.is_deleted |= sent.room == room

    def _erase(self, world):
        for room in ROOMS:
            if self.model.is_member(room, LEAVER):
                self._leave(room, LEAVER)
        erasure.erase_user(ChatTables.load(), LEAVER, int(time.time()), ROOMS[:1])
        erasure.erase_user(ChatTables.load(), LEAVER, int(time.time()))
        self.model.erased.add(LEAVER)
        for sent in self.model.messages.values():
            sent.is_deleted |= sent.sender == LEAVER

    def _use_device(self, world):
        user = self.random.choice(PEOPLE[:2])
        self._hear_frames(world)
        if user in self.devices:
            self.devices[user].sync_a_page(limit=self.random.choice([1, 2, 100]))
        else:
            self.devices[user] = Device(user)

    def _hear_frames(self, world):
        """Of the frames since the last time, some are dropped or repeated, and all are shuffled."""
        records, self.heard = (
            world.records["InboxTable"][self.heard :],
            len(world.records["InboxTable"]),
        )
        for record in self.random.choices(records, k=len(records) // 2):
            old, new = (
                from_wire(record["dynamodb"].get(n, {})) or None for n in ("OldImage", "NewImage")
            )
            for kind in frames.kinds_of(old, new):
                if new["user"] in self.devices:
                    self.devices[new["user"]].take(frames.frame(kind, new))

    def _recent(self):
        live = [sent for sent in self.model.messages.values() if not sent.is_deleted]
        return self.random.choice(live[-5:]) if live else None

    def _people(self):
        return [user for user in PEOPLE if user not in self.model.erased]


def one_message():
    """For the sweep of every single fault."""
    history = History(Random(4))
    history.patches = {}
    history.days = [Day(FIRST_DAY, [history.model.watch, history.open_three], [history.say_hello])]
    return history


def _key(partition, sort):
    return {"PartitionKey": partition, "SortKey": sort}
