"""What each user must see, worked out from docs/chat.md alone. It imports none of the product.

Where a write races with a delivery, the rules allow two outcomes. The model accepts either,
counts it as exempt, and holds the stack to the one it chose from then on.
"""

import math
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

from afterwrite_prove.process.tasks import current_task

MUST, MAY, NEVER = "must", "may", "never"
DAY, SKEW = 86400, 300


@dataclass
class Stay:
    joined: float
    is_stated: bool  # the member item has a joinedAt
    left: float = math.inf
    is_noted: bool = False  # the leave was noted as the API does it


@dataclass
class Sent:
    room: str
    key: str
    sender: str
    stamp: float
    written: float
    versions: list  # (when, words) since the last day's end
    is_deleted: bool = False
    is_retimed: bool = False
    receives: dict = field(default_factory=dict)  # by user, once the day of its write is judged
    showing: dict = field(default_factory=dict)  # by user: (when, words) that were seen to be there

    @property
    def is_history(self):
        return self.stamp < self.written - DAY


class Reader:
    """The documented requests, on the table's items."""

    def __init__(self, world):
        self.partitions = defaultdict(dict)
        for item in world.items("InboxTable"):
            self.partitions[item["PK"]][item["SK"]] = item

    def thread(self, user, room):
        return self.partitions[f"inbox#{escaped(user)}"].get(escaped(room), {})

    def items(self, user, room):
        return [
            i for _, i in sorted(self.partitions[f"thread#{escaped(user)}#{escaped(room)}"].items())
        ]

    def messages(self, user, room):
        """Oldest first."""
        cleared = self.thread(user, room).get("clearedThrough", "0")
        return [i for i in self.items(user, room) if i["SK"] > cleared and "deleted" not in i]

    def unread(self, user, room):
        thread = self.thread(user, room)
        seen = max(thread.get("readThrough", "0"), thread.get("clearedThrough", "0"))
        if seen >= thread.get("recency", "0"):
            return set()
        return {i["key"] for i in self.items(user, room) if i.get("unread", "0") > seen}


def escaped(name):
    return name.replace("%", "%25").replace("#", "%23")


class Model:
    def __init__(self, people, rooms):
        self.people, self.rooms = people, rooms
        self.stays = defaultdict(list)  # by room and user
        self.blocks = defaultdict(list)  # by user and sender: [from, until]
        self.messages, self.erased, self.exempt = {}, set(), Counter()
        self.read, self.cleared = set(), set()  # of (user, key)
        self.in_flight, self.counted = set(), set()  # of (user, key)
        self.marks = defaultdict(list)  # by user and room: the tasks that were running at each
        self.writers = defaultdict(set)  # by user and key: the tasks that wrote their items
        self.delivered = set()  # keys of which some copy has been written
        self.timed_by_stamp = set()  # keys that an edit or a repair may have brought first
        self.repaired_at = 0  # when a repair last wrote anything, or a redrive last ran

    def watch(self, world):
        def watching(table, record):
            new = {n: v.get("S") for n, v in record["dynamodb"].get("NewImage", {}).items()}
            task = current_task()
            if table == "InboxTable" and new.get("PK", "").startswith("thread#"):
                self.writers[new["user"], new["key"]].add(task and task.leader)
                self.delivered.add(new["key"])
            elif table == "ChatsTable" and record["eventName"] == "MODIFY":
                self.timed_by_stamp |= {new["SortKey"]} - self.delivered
            elif task and not task.function:
                self.repaired_at = time.time()
                self.timed_by_stamp |= self.messages.keys() - self.delivered

        def redriving(function, event):
            self.repaired_at = time.time()
            return invoke(function, event)

        world.watchers.append(watching)
        invoke, world.invoke = world.invoke, redriving

    def is_member(self, room, user):
        return any(stay.left == math.inf for stay in self.stays[room, user])

    def is_blocked(self, user, sender):
        return any(until == math.inf for _, until in self.blocks[user, sender])

    def block(self, world, user, sender):
        reader = Reader(world)
        for room in self.rooms:
            for copy in reader.messages(user, room):
                sent = self.messages[copy["key"]]
                for when, words in sent.versions:
                    if words == copy.get("text"):
                        sent.showing[user] = when, words
        self.blocks[user, sender].append([time.time(), math.inf])

    def mark(self, world, user, room, covered, *, clears):
        """Call it just before the user reads or clears the messages whose keys are `covered`."""
        (self.cleared if clears else self.read).update((user, key) for key in covered)
        self.marks[user, room].append({task for task in world.tasks if not task.dead})
        # The thread may show a message whose copy has yet to land.
        if (last := Reader(world).thread(user, room).get("key")) not in covered:
            self.in_flight.add((user, last))

    def judge(self, world):
        reader = Reader(world)
        for user in self.people:
            for room in self.rooms:
                problems = self._judge_thread(reader, user, room)
                yield from (f"{kind}: {user} in {room}: {what}" for kind, what in problems)
        stored = str(world.items("InboxTable") + world.items("DeliveriesTable"))
        for sent in self.messages.values():
            if sent.is_deleted and f"words {sent.key[-4:]}" in stored:
                yield f"doubled: the words of {sent.key} are stored after its delete"
            sent.versions = []
        for user in self.erased:
            if user in stored + str(world.items("ChatsTable")):
                yield f"doubled: the name {user} is stored after its erasure"

    def _judge_thread(self, reader, user, room):
        copies = reader.messages(user, room)
        shown, unread = {copy["key"]: copy for copy in copies}, reader.unread(user, room)
        if len(shown) < len(copies):
            yield "doubled", "a message is shown twice"
        for key in shown.keys() - {k for k, sent in self.messages.items() if sent.room == room}:
            yield "doubled", f"{key} was never sent here"
        for sent in self.messages.values():
            if sent.room == room:
                yield from self._judge_copy(sent, user, shown.get(sent.key), sent.key in unread)
        thread, newest = reader.thread(user, room), copies[-1] if copies else {}
        due = newest.get("SK"), newest.get("key"), newest.get("text")
        if (thread.get("recency"), thread.get("key"), thread.get("snippet")) != due:
            yield "lost", f"the thread shows {thread.get('snippet')}, and not {due}"
        if any("text" in item for item in reader.items(user, room) if item not in copies):
            yield "doubled", "a cleared copy keeps its words"
        timed = [self.messages[key] for key in shown if key in self.messages]
        times = [s.stamp for s in timed if s.stamp <= s.written and not s.is_retimed]
        if not self.marks[user, room] and times != sorted(times):
            yield "lost", "the messages are out of order"

    def _judge_copy(self, sent, user, copy, is_unread):
        pair = user, sent.key
        if sent.is_deleted or user in self.erased:
            if copy:
                yield "doubled", f"{sent.key} is shown after a delete or an erasure"
            return
        if user not in sent.receives:
            sent.receives[user] = self._receives(sent, user)
        is_unsure = sent.receives[user] != NEVER and self._is_unsure(sent, user)
        allowed = self._words_allowed(sent, user)
        if copy is None:
            is_due = sent.receives[user] == MUST and pair not in self.cleared and not is_unsure
            if is_due and None not in allowed:
                yield "lost", f"{sent.key} is not shown"
            sent.showing.setdefault(user, (0, None))
            return
        if sent.receives[user] == NEVER or (pair in self.cleared and not is_unsure):
            yield "doubled", f"{sent.key} is shown, though cleared or never meant for them"
        elif (copy["sender"], copy["text"] in allowed) != (sent.sender, True):
            yield "lost", f"{sent.key} says {copy['text']}, and not one of {allowed}"
        elif not is_unsure and is_unread != (user != sent.sender and pair not in self.read):
            yield "lost", f"{sent.key} is wrongly {'unread' if is_unread else 'read'}"
        sent.receives[user], sent.showing[user] = MUST, (time.time(), copy["text"])

    def _is_unsure(self, sent, user):
        """Whether the rules leave open if one of the user's reads or clears covered it."""
        pair, marks = (user, sent.key), self.marks[user, sent.room]
        if pair in self.in_flight or any(self.writers[pair] & running for running in marks):
            reason = "copies whose delivery a read or clear raced with"
        elif marks and (sent.is_retimed or sent.is_history):
            reason = "copies of loaded history or retimed messages, in threads that were read"
        else:
            return False
        self.exempt[reason] += pair not in self.counted
        self.counted.add(pair)
        return True

    def _receives(self, sent, user):
        if user == sent.sender:
            return MUST
        if self._reaches(user, sent.sender, sent.written) == NEVER:
            return NEVER
        moments = [sent.stamp if sent.is_history else sent.written]
        if sent.key in self.timed_by_stamp and not sent.is_history:
            moments += [sent.stamp, sent.stamp + SKEW]
        verdict = self._was_member(sent.room, user, min(moments), max(moments))
        if verdict == MUST and self._reaches(user, sent.sender, sent.written) == MAY:
            verdict = MUST if user in sent.showing else MAY
        if verdict == MAY:
            self.exempt["copies whose delivery a join, leave or block raced with"] += 1
        return verdict

    def _was_member(self, room, user, first, last):
        """At a moment that the stack may take for any from `first` to `last`."""
        verdict = NEVER
        for stay in self.stays[room, user]:
            is_leave_known = stay.left == math.inf or stay.is_noted
            if stay.joined <= first and is_leave_known and stay.left >= int(last) + 1:
                return MUST
            # A delivery within the same second cannot know what the rest of that second holds.
            if (stay.joined < int(last) + 1 or not stay.is_stated) and stay.left > first:
                verdict = MAY
        return verdict

    def _words_allowed(self, sent, user):
        """What was last seen there, unless an edit has had to come, or one that may have."""
        since, words = sent.showing.get(user, (0, None))
        allowed = {words}
        news = [(self._gets(user, sent, at), words) for at, words in sent.versions if at > since]
        for reaches, words in news:
            if reaches != NEVER:
                # A later edit's record may overtake this one's, which then reaches nobody.
                allowed = {words} if reaches == MUST == news[-1][0] else allowed | {words}
        return allowed

    def _gets(self, user, sent, when):
        """Whether a recipient gets the words that were written then."""
        verdicts = {self._reaches(user, sent.sender, when)}
        if user != sent.sender and when > sent.written:
            # With no record, an edit is timed by when it is found, or taken for a first wording.
            there = self._was_member(sent.room, user, when, max(when, self.repaired_at))
            is_unknown = sent.key in self.timed_by_stamp and self.repaired_at > when
            verdicts.add(MAY if is_unknown and there == NEVER else there)
        return next(verdict for verdict in (NEVER, MAY, MUST) if verdict in verdicts)

    def _reaches(self, user, sender, when):
        """Whether words written then get past a block. Their delivery was at some time since."""
        blocks = [] if user == sender else self.blocks[user, sender]
        if any(start <= when and until == math.inf for start, until in blocks):
            return NEVER
        return MAY if any(until > when for _, until in blocks) else MUST


def stamp_text(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S.%f}Z"
