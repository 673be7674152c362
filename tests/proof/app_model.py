"""What each API request must answer, and who must then see what, from docs/api.md alone.

Each request is sent after the last one's reply, so the manual leaves nothing open and nothing is
exempt. A method changes the model as its request should, and gives the status that is due.
"""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Chat:
    members: list  # the longest-standing first
    pair: tuple = ()  # the two people of a private chat
    admins: set = field(default_factory=set)
    removed: set = field(default_factory=set)
    waiting: set = field(default_factory=set)  # who join the private chat when they unblock


@dataclass
class Message:
    chat: str
    sender: str
    copies: dict  # by user, the words that they have


class Model:
    def __init__(self):
        self.chats, self.messages = {}, {}  # by id
        self.blocks, self.asked, self.friends = set(), set(), set()  # of (user, other)
        self.stories = {}  # by id: its author and its readers
        self.erased = set()

    def open_group(self, chat_id, user, others):
        """Those who join in one request are of equal standing, which their names decide."""
        joined = sorted([user, *(other for other in others if (other, user) not in self.blocks)])
        self.chats[chat_id] = Chat(joined, admins={user})

    def open_private(self, chat_id, user, other):
        status = 200 if chat_id in self.chats else 201
        chat = self.chats.setdefault(chat_id, Chat([], (user, other)))
        chat.members += [user] * (user not in chat.members)
        self._bring_back(chat, user)
        return status

    def may_send(self, user, chat_id):
        chat = self.chats[chat_id]
        return 404 if user not in chat.members else 409 if self.erased & set(chat.pair) else 201

    def send(self, message_id, user, chat_id, words):
        chat = self.chats[chat_id]
        if chat.pair:
            self._bring_back(chat, user)
        copies = dict.fromkeys(self._listeners(chat, user), words)
        self.messages[message_id] = Message(chat_id, user, copies)

    def edit(self, user, message_id, words):
        message = self.messages[message_id]
        chat = self.chats[message.chat]
        if user != message.sender or user not in chat.members:
            return 404
        message.copies |= dict.fromkeys(self._listeners(chat, user) & message.copies.keys(), words)
        return 200

    def delete(self, user, message_id):
        message = self.messages[message_id]
        if user != message.sender and user not in self.chats[message.chat].admins:
            return 404
        del self.messages[message_id]
        return 204

    def clear(self, user, chat_id):
        for message in self.messages.values():
            if message.chat == chat_id:
                message.copies.pop(user, None)

    def add(self, user, chat_id, other):
        chat = self.chats[chat_id]
        if user not in chat.members:
            return 404
        if other in chat.removed and user not in chat.admins:
            return 403
        chat.removed.discard(other)
        if other not in chat.members and (other, user) not in self.blocks:
            chat.members.append(other)
        return 204

    def remove(self, user, chat_id, member):
        chat = self.chats[chat_id]
        if user != member and (refusal := self.as_admin(user, chat_id)):
            return refusal
        chat.members.remove(member)
        chat.removed |= {member} - {user}
        if member in chat.admins:
            chat.admins = chat.admins - {member} or set(chat.members[:1])
        return 204

    def set_admin(self, user, chat_id, member, wanted):
        chat = self.chats[chat_id]
        if refusal := self.as_admin(user, chat_id):
            return refusal
        if not wanted and chat.admins == {member}:
            return 409
        chat.admins = chat.admins | {member} if wanted else chat.admins - {member}
        return 204

    def as_admin(self, user, chat_id):
        """The refusal that is due to one who is none."""
        chat = self.chats[chat_id]
        return 404 if user not in chat.members else 403 if user not in chat.admins else None

    def block(self, user, other):
        self.blocks.add((user, other))
        return self.unfriend(user, other)

    def unblock(self, user, other):
        self.blocks.discard((user, other))
        for chat in self.chats.values():
            if user in chat.waiting and other in chat.pair:
                chat.waiting.remove(user)
                chat.members += [user] * (user not in chat.members)
        return 204

    def befriend(self, user, other):
        if (user, other) in self.blocks:
            return 409
        if (other, user) in self.asked:
            self.asked.remove((other, user))
            self.friends |= {(user, other), (other, user)}
        elif (user, other) not in self.friends and (other, user) not in self.blocks:
            self.asked.add((user, other))
        return 200

    def unfriend(self, user, other):
        both_ways = {(user, other), (other, user)}
        self.friends, self.asked = self.friends - both_ways, self.asked - both_ways
        for author, readers in self.stories.values():
            readers -= {reader for one, reader in both_ways if one == author}
        return 204

    def post_story(self, story_id, user):
        self.stories[story_id] = user, {user, *(b for a, b in self.friends if a == user)}

    def erase(self, user):
        self.erased.add(user)
        for chat_id, chat in self.chats.items():
            if user in chat.members:
                self.remove(user, chat_id, user)
        self.messages = {id: each for id, each in self.messages.items() if each.sender != user}
        self.stories = {id: each for id, each in self.stories.items() if each[0] != user}
        self.friends, self.asked = (
            {pair for pair in pairs if user not in pair} for pairs in (self.friends, self.asked)
        )
        return 204

    def seen_by(self, user):
        words = defaultdict(dict)
        for message_id, message in self.messages.items():
            if user in message.copies:
                words[message.chat][message_id] = message.copies[user]
        return {
            "messages": dict(words),
            "roles": {id: user in c.admins for id, c in self.chats.items() if user in c.members},
            "friends": {other for one, other in self.friends if one == user},
            "requests": {one for one, other in self.asked if other == user},
            "stories": {id for id, (_, readers) in self.stories.items() if user in readers},
        }

    def _listeners(self, chat, sender):
        return {member for member in chat.members if (member, sender) not in self.blocks}

    def _bring_back(self, chat, user):
        (partner,) = set(chat.pair) - {user}
        if partner not in chat.members and (partner, user) in self.blocks:
            chat.waiting.add(partner)
        elif partner not in chat.members:
            chat.members.append(partner)
