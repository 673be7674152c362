"""A reference client: one device's cache of all that the API shows its user.

It follows docs/push.md step by step, and needs only the standard library. The proof runs it online
and offline, under faults, and requires it to end up equal to a fresh install.
"""

import base64
import json
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

Json = dict[str, Any]
# Takes a method, a path, headers and a body. Gives the status and the reply's body.
Transport = Callable[[str, str, dict[str, str], Json | None], tuple[int, Any]]

START = "0"  # below every position
ATTEMPTS = 5
# What each frame that names no id asks a device to read again.
LISTS = {
    "me": ["me"],
    "friends": ["friends", "stories"],
    "stories": ["stories"],
    "profiles": ["chats", "trips"],
}


class ApiError(Exception):
    def __init__(self, status: int, body: Any) -> None:
        super().__init__(f"{status}: {body}")
        self.status = status


def over_http(url: str, token: str) -> Transport:
    """A transport to the API at `url`."""

    def send(method: str, path: str, headers: dict[str, str], body: Json | None) -> tuple[int, Any]:
        data = None if body is None else json.dumps(body).encode()
        request = Request(url + path, data, headers, method=method)
        request.add_header("Authorization", f"Bearer {token}")
        try:
            with urlopen(request, timeout=35) as reply:
                return reply.status, json.loads(reply.read() or "null")
        except HTTPError as error:
            return error.code, json.loads(error.read() or "null")
        except OSError:  # it may have taken effect, as after any 5xx
            return 503, None

    return send


@dataclass
class Thread:
    """One chat's messages and markers. Frames may come in any order, and more than once."""

    messages: dict[str, Json] = field(default_factory=dict)  # by key; a delete is remembered
    unconfirmed: dict[str, Json] = field(default_factory=dict)  # replies that no frame has matched
    read: str = START
    cleared: str = START
    mute: Json = field(default_factory=lambda: {"at": "", "muted": False, "mutedUntil": None})

    def take_message(self, message: Json) -> None:
        key = message["key"]
        self.messages[key] = max(self.messages.get(key, message), message, key=_age)

    def take_markers(self, shown: Json) -> None:
        """From a chat or a thread that was read."""
        self.read = max(self.read, shown.get("readThrough", START))
        self.cleared = max(self.cleared, shown.get("clearedThrough", START))
        if "mutedAt" in shown:
            self.take_mute(shown | {"at": shown["mutedAt"]})

    def take_mute(self, frame: Json) -> None:
        if frame["at"] >= self.mute["at"]:
            self.mute = {name: frame[name] for name in self.mute}

    def drop_confirmed(self) -> None:
        self.unconfirmed = {
            key: reply
            for key, reply in self.unconfirmed.items()
            if reply["revision"] > self.messages.get(key, {}).get("revision", 0)
        }

    def shown(self) -> list[Json]:
        """Newest first."""
        self.drop_confirmed()
        known = (self.messages | self.unconfirmed).values()
        live = [each for each in known if each.get("position", START) > self.cleared]
        return sorted(live, key=lambda each: each["position"], reverse=True)

    def is_muted(self) -> bool:
        """No frame says that a timed mute has ended."""
        until = self.mute["mutedUntil"]
        has_ended = until and datetime.fromisoformat(until).timestamp() <= time.time()
        return self.mute["muted"] and not has_ended


@dataclass
class Cache:
    """Save it whole or not at all: the cursor is right only beside the rest."""

    cursor: str
    stale: set[tuple[str, ...]]  # what must be read again: a name of `Client._read_*`, and its ids
    me: Json = field(default_factory=dict)
    chats: dict[str, Json] = field(default_factory=dict)  # by id; also those left with messages
    threads: dict[str, Thread] = field(default_factory=dict)
    people: dict[str, list[Json]] = field(default_factory=dict)  # friends, requests and blocks
    stories: list[Json] = field(default_factory=list)
    trips: dict[str, Json] = field(default_factory=dict)
    entries: dict[str, dict[str, Json]] = field(default_factory=dict)  # by trip, then by id


class Client:
    """Open the WebSocket, call `catch_up`, and then give each frame to `hear`."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.cache = self._empty_cache()

    def catch_up(self, limit: int = 100) -> None:
        """Call it after each connect, and now and then. After an ApiError, call it again."""
        more = True
        while more:
            try:
                page = self._get("/sync", cursor=self.cache.cursor, limit=limit)
            except ApiError as error:
                if error.status != 410:
                    raise
                self.cache = self._empty_cache()  # deletes since then may have been forgotten
                continue
            for frame in page["items"]:
                self._take(frame)
            self.cache.cursor, more = page["next"], page["more"]
        self._refresh()

    def hear(self, frame: Json) -> None:
        """Take a frame from the WebSocket."""
        if frame.get("truncated"):  # it may have been cut to fit the socket
            self.cache.stale.add(("message", frame["chatId"], frame["key"]))
        else:
            self._take(frame)
        self._refresh()

    def change(self, method: str, path: str, body: Json | None = None) -> Any:
        """Make a request that changes something. However often it is tried, it counts once."""
        return self._call(method, path, body, {"Idempotency-Key": uuid.uuid4().hex})

    def send(self, chat_id: str, text: str) -> Json:
        """Send a message, and show it at once."""
        reply = self.change("POST", _path("chat", chat_id, "message"), {"text": text})
        return self.show_at_once(chat_id, reply)

    def show_at_once(self, chat_id: str, reply: Json) -> Json:
        """Show the reply to a send or an edit until its frame comes."""
        self._thread(chat_id).unconfirmed[reply["key"]] = reply
        return reply

    def screen(self) -> Json:
        """All that the device would draw."""
        cache, chats = self.cache, {}
        for chat_id, chat in cache.chats.items():
            thread = self._thread(chat_id)
            messages, seen = thread.shown(), max(thread.read, thread.cleared)
            others = [each for each in messages if each["sender"] != cache.me["username"]]
            unread = sum(each["position"] > seen for each in others)
            if messages or chat["isMember"]:
                state = {"messages": messages, "unread": unread, "muted": thread.is_muted()}
                chats[chat_id] = chat | state
        return {
            "me": cache.me,
            "chats": chats,
            "stories": [story for story in cache.stories if story["expiresAt"] > time.time()],
            "trips": {
                id: trip | {"entries": cache.entries[id]} for id, trip in cache.trips.items()
            },
        } | cache.people

    def _empty_cache(self) -> Cache:
        """The cursor comes first, so that whatever changes during the reads is sent again."""
        everything = {(name,) for name in ("me", "chats", "inbox", "friends", "stories", "trips")}
        return Cache(self._get("/sync")["next"], everything)

    def _take(self, frame: Json) -> None:
        kind, stale = frame["type"], self.cache.stale
        if kind in ("new", "edited", "deleted"):
            message = {name: v for name, v in frame.items() if name not in ("type", "chatId")}
            self._thread(frame["chatId"]).take_message(message)
        elif kind in ("read", "cleared"):
            self._thread(frame["chatId"]).take_markers({f"{kind}Through": frame["position"]})
        elif kind == "muted":
            self._thread(frame["chatId"]).take_mute(frame)
        elif kind in ("joined", "left", "chat"):
            stale.add(("chat", frame["chatId"]))
        elif kind == "trip" and "entryId" in frame:
            stale.add(("entry", frame["tripId"], frame["entryId"]))
        elif kind == "trip":
            stale.add(("trip", frame["tripId"]))
        else:
            stale.update((name,) for name in LISTS.get(kind, ()))

    def _refresh(self) -> None:
        cache = self.cache
        for chat_id, thread in cache.threads.items():
            if thread.shown() and chat_id not in cache.chats:
                cache.stale.add(("chat", chat_id))
            cache.stale.update(("message", chat_id, key) for key in thread.unconfirmed)
        while cache.stale:
            name, *ids = subject = min(cache.stale)
            getattr(self, f"_read_{name}")(*ids)
            cache.stale.remove(subject)

    def _read_me(self) -> None:
        self.cache.me = self._get("/me")

    def _read_chats(self) -> None:
        mine = {chat["id"]: chat for chat in self._list("/chat")}
        self.cache.stale.update(("chat", chat_id) for chat_id in self.cache.chats.keys() - mine)
        for chat_id, chat in mine.items():
            self._keep_chat(chat_id, chat, is_member=True)

    def _read_chat(self, chat_id: str) -> None:
        if chat := self._find(_path("chat", chat_id)):
            self._keep_chat(chat_id, chat, is_member=True)
        elif thread := self._find(_path("inbox", chat_id)):
            self._keep_chat(chat_id, thread, is_member=False)
        else:
            self.cache.chats.pop(chat_id, None)

    def _read_inbox(self) -> None:
        for thread in self._list("/inbox"):
            chat_id = thread["chatId"]
            if chat_id not in self.cache.chats:
                self._keep_chat(chat_id, thread, is_member=False)
            for message in self._list(_path("chat", chat_id, "message")):
                self._thread(chat_id).take_message(message)

    def _read_message(self, chat_id: str, key: str) -> None:
        thread = self._thread(chat_id)
        if (message := self._find(_path("chat", chat_id, "message", key))) is None:
            thread.unconfirmed.pop(key, None)  # it was deleted before it was delivered
        elif key not in thread.unconfirmed:
            thread.take_message(message)

    def _read_friends(self) -> None:
        paths = {"friends": "/friend", "requests": "/friend-request", "blocks": "/block"}
        self.cache.people = {name: list(self._list(path)) for name, path in paths.items()}

    def _read_stories(self) -> None:
        self.cache.stories = list(self._list("/story"))

    def _read_trips(self) -> None:
        trip_ids = {trip["id"] for trip in self._list("/trip")} | self.cache.trips.keys()
        self.cache.stale.update(("trip", trip_id) for trip_id in trip_ids)

    def _read_trip(self, trip_id: str) -> None:
        if trip := self._find(_path("trip", trip_id)):
            entries = {entry["id"]: entry for entry in self._list(_path("trip", trip_id, "entry"))}
            self.cache.trips[trip_id], self.cache.entries[trip_id] = trip, entries
        else:
            self.cache.trips.pop(trip_id, None)
            self.cache.entries.pop(trip_id, None)

    def _read_entry(self, trip_id: str, entry_id: str) -> None:
        entries = self.cache.entries.get(trip_id, {})
        if entry := self._find(_path("trip", trip_id, "entry", entry_id)):
            entries[entry_id] = entry
        else:
            entries.pop(entry_id, None)

    def _keep_chat(self, chat_id: str, shown: Json, *, is_member: bool) -> None:
        about = {
            name: shown[name] for name in ("type", "name", "partner", "admin") if name in shown
        }
        self.cache.chats[chat_id] = about | {"isMember": is_member}
        self._thread(chat_id).take_markers(shown)

    def _thread(self, chat_id: str) -> Thread:
        return self.cache.threads.setdefault(chat_id, Thread())

    def _list(self, path: str) -> Iterator[Json]:
        """A list that has gone, or whose part of the stack is off, is empty."""
        page = self._find(path, limit=100)
        while page:
            yield from page["items"]
            page = page["next"] and self._find(path, limit=100, cursor=page["next"])

    def _find(self, path: str, **query: object) -> Any:
        try:
            return self._get(path, **query)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _get(self, path: str, **query: object) -> Any:
        return self._call("GET", f"{path}?{urlencode(query)}" if query else path, None, {})

    def _call(self, method: str, path: str, body: Json | None, headers: dict[str, str]) -> Any:
        for attempt in range(ATTEMPTS):
            status, reply = self.transport(method, path, headers, body)
            if status < 500 and status != 429:
                break
            time.sleep(0.2 * 2**attempt)
        if status >= 400:
            raise ApiError(status, reply)
        return reply


def _age(message: Json) -> tuple[int, str]:
    return message["revision"], message.get("position", START)


def _path(*parts: str) -> str:
    """An id that the gateway would cut or split, which only another app can make, is encoded."""

    def spelled(part: str) -> str:
        if set(part) & set("?/%") or part.startswith("base64url:"):
            return "base64url:" + base64.urlsafe_b64encode(part.encode()).decode()
        return quote(part, safe="")

    return "/" + "/".join(map(spelled, parts))
