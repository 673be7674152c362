"""The rules that every text is held to, however it raced with the app's writes.

1. True. The model gave those very words, with every amount and date, at some moment of the
   invocation that sent them.
2. Once. Each text has a cause of its own, and is on record as sent or unknown.
3. Never lost. A payment that earns a receipt at the day's end has one, and so does a reminder that
   was due all day. It may be listed as unknown.
4. No reminder or overdue text goes in quiet hours.

Two things cannot be known better by any system, and each case is counted as exempt. Only the
stream tells of other tenants' items, of edits to a status, and of what an unreadable item last
said. So a text may be true but for such a write that is still on its way. And a write that races
with the job may make it pass over a reminder until its next run.
"""

import time
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import chain, islice, product

from tests.proof.landlord.model import Model
from tests.proof.landlord.records import days, read
from tests.proof.landlord.texts import is_deferred, texts_due

_LONGEST_INVOCATION = 120
_MOST_MIXES = 3000


class TextJudge:
    def __init__(self, writes, settings, quiet_hours, exempt):
        self.writes, self.settings, self.exempt = writes, settings, exempt
        self.quiet_hours = quiet_hours
        self.caught_up = [(0, 0)]  # (when, how many writes): the stream had brought them all
        self.model_of = cache(lambda writes: Model(writes, settings))
        self._causes = []  # for each text so far, those that it may have had
        self._heard = 0
        self._last_day = None
        # By tenant, the days on which texts were deferred at some time, and throughout.
        self._partly_deferred, self._deferred = defaultdict(set), defaultdict(set)

    def problems(self, world, today):
        first = self._count_until(self.settings.start_of(today))
        first = max(first, self._count_until(self.settings.adopted_at))
        views = [tuple(self.writes[:count]) for count in range(first, len(self.writes) + 1)]
        self._note_deferrals(views, today)
        published, self._heard = world.services.texts[self._heard :], len(world.services.texts)
        for sms in published:
            yield from self._judge(sms.text, sms.at - _LONGEST_INVOCATION, sms.at, today)
            hour = datetime.fromtimestamp(sms.at, self.settings.zone).hour
            if hour in self.quiet_hours and _chases(sms.text):
                yield f"doubled: {sms.text!r} went in quiet hours"
        yield from self._on_record(world, published, today)
        for number in _unmatched(dict(enumerate(causes for _, causes in self._causes))):
            yield f"doubled: {self._causes[number][0]!r} has no cause that was not already texted"
            self._causes[number] = "", [(number,)]
        yield from self._never_lost(views, today)
        self.model_of.cache_clear()

    def _judge(self, words, since, until, today):
        name, first, last = words.split()[0], self._count_until(since), self._count_until(until)
        views = (tuple(self.writes[:count]) for count in range(first, last + 1))
        causes = {cause for view in views for cause in self._causes_in(view, words, today)}
        if not causes:
            known = max(count for at, count in self.caught_up if at <= since)
            unsure = [w for w in self.writes[known:first] if w.owner != name or w.edit]
            unsure += _hidden_by_an_unreadable_version(self.writes[known:last], name, first - known)
            mixes = _mixes(self.writes[:last], unsure + self.writes[first:last])
            causes = next(filter(None, (self._causes_in(m, words, today) for m in mixes)), ())
            self.exempt["texts that were true but for a write still on its way"] += bool(causes)
        if causes:
            self._causes.append((words, sorted(causes, key=str)))
        else:
            due = texts_due(self.model_of(tuple(self.writes[:last])), name, today)
            yield f"doubled: {words!r} was not true when it went. These were: {[*due.values()]}"

    def _causes_in(self, writes, words, today):
        name = words.split()[0]
        due = texts_due(self.model_of(writes), name, today, self._partly_deferred[name])
        return [cause for cause in due if due[cause] == words]

    def _on_record(self, world, published, today):
        """Judge the Sms table. Its changes are read, since an erasure takes a text's words."""
        outcomes = {}
        for at, _, new in world.services.tables.changes[world.deployment.name("SmsTable")]:
            text = {name: value.get("S") for name, value in (new or {}).items()}
            if text.get("text") and at >= self.settings.start_of(today):
                outcomes[text["id"]] = text["status"], text["text"], at
            elif text.get("status") == "unknown" and text["id"] in outcomes:
                # The write that took its words also recorded that its sender had died.
                outcomes[text["id"]] = "unknown", outcomes[text["id"]][1], at
        on_record = {"sent": Counter(), "unknown": Counter()}
        for status, words, _ in outcomes.values():
            on_record.get(status, Counter())[words] += 1
        said = Counter(sms.text for sms in published)
        for words in on_record["sent"] - said:
            yield f"lost: {words!r} is recorded as sent, but never was"
        for words in (on_record["unknown"] - (said - on_record["sent"])).elements():
            yield from self._judge(words, self.settings.start_of(today), float("inf"), today)
        for text in world.items("SmsTable"):
            is_listed = text.get("unsent") == text.get("status") and text.get("reason")
            if text.get("text") and text["status"] in ("unknown", "failed") and not is_listed:
                yield f"lost: {text['text']!r} is {text['status']}, but is not listed"
            if text.get("status") == "queued" and text["id"] not in outcomes:
                yield f"lost: {text['text']!r} has been queued since an earlier day"

    def _never_lost(self, views, today):
        owed = {
            cause: words
            for name in list(self.model_of(views[-1]).tenants)
            for cause, words in self._due(views[-1], name, today).items()
            if cause[1] == "receipt" or all(cause in self._due(v, name, today) for v in views)
        }
        # A tenancy that is moved to another property is not chased again for the same day.
        texts = {
            cause: [
                n for n, (_, its) in enumerate(self._causes) if cause[:-1] in (c[:-1] for c in its)
            ]
            for cause in owed
        }
        for cause in _unmatched(texts):
            words, mixes = owed[cause], _mixes(views[-1], views[-1][len(views[0]) :])
            mixes = chain(mixes, _with_an_edit_found_now(views[-1], len(views[0])))
            is_chase = cause[1] != "receipt"
            if is_chase and _was_hidden_from_the_job(cause[0], views[-1][len(views[0]) :], today):
                self.exempt["reminders left to the next run, as an old copy hid the tenant"] += 1
            elif not is_chase or all(cause in self._due(m, cause[0], today) for m in mixes):
                yield f"lost: {words!r} never went, and is not listed"
            else:
                self.exempt["reminders left to the next run, as writes raced with the job"] += 1

    def _due(self, writes, name, today):
        return texts_due(self.model_of(writes), name, today, self._deferred[name])

    def _note_deferrals(self, views, today):
        passed = (today - (self._last_day or today - days(1))).days
        for day in (today - days(back) for back in reversed(range(passed))):
            models = [self.model_of(view) for view in (views if day == today else views[:1])]
            for name in list(models[-1].tenants):
                states = [name in m.tenants and is_deferred(m, name, day) for m in models]
                self._partly_deferred[name] |= {day} if any(states) else set()
                self._deferred[name] |= {day} if all(states) else set()
        self._last_day = today

    def _count_until(self, moment):
        return sum(write.at <= moment for write in self.writes)


def _chases(words):
    return " must " in words or " owes " in words


def _hidden_by_an_unreadable_version(writes, name, count):
    """Of the first `count`: the last good version counts, and the table no longer shows it."""
    theirs = [w for w in writes if w.owner == name and w.key not in ("tenant", "property")]
    spoilt = {write.key: write for write in theirs if write.new and not read(write.key, write.new)}
    return [w for w in writes[:count] if w in theirs and w.at < spoilt.get(w.key, w).at]


def _was_hidden_from_the_job(name, writes, today):
    """Whether the app put back an old afterwriteDue that lets the job pass over the tenant."""
    own = (w for w in writes if (w.owner, w.key) == (name, "tenant") and w.old and w.new)
    marks = ((w.old.get("afterwriteDue"), w.new.get("afterwriteDue", "")) for w in own)
    return any(old != new and new.partition(" ")[0] > str(today) for old, new in marks)


def _mixes(writes, unsure):
    """Yield the writes with some of `unsure` left out. Each item's own writes arrive in order."""
    by_item = defaultdict(list)
    for write in unsure:
        by_item[write.owner, write.key].append(write)
    tails = [[its[count:] for count in range(len(its), -1, -1)] for its in by_item.values()]
    choices = sorted(islice(product(*tails), 100 * _MOST_MIXES), key=lambda c: sum(map(len, c)))
    for choice in choices[:_MOST_MIXES]:
        missing = {write for tail in choice for write in tail}
        yield tuple(write for write in writes if write not in missing)


def _with_an_edit_found_now(writes, first):
    """The table shows a status before the stream tells when it was set, so it seems to be new."""
    for edit in (write for write in writes[first:] if write.edit):
        yield (*(each for each in writes if each is not edit), replace(edit, at=time.time()))


def _unmatched(choices):
    """Give each key one of its choices, and no choice to two keys. Return the keys left over."""
    holders = {}

    def place(key, tried):
        for choice in choices[key]:
            if choice not in tried:
                tried.add(choice)
                if choice not in holders or place(holders[choice], tried):
                    holders[choice] = key
                    return True
        return False

    return [key for key in choices if not place(key, set())]
