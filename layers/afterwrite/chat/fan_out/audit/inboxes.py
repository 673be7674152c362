"""Check the Inbox table's items. Each mend applies only if its item is as it was read."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from afterwrite.chat import formats
from afterwrite.chat.fan_out import keys
from afterwrite.chat.fan_out.audience import pages as audience
from afterwrite.chat.fan_out.delivery import deliver as delivery
from afterwrite.chat.fan_out.delivery import threads, writer
from afterwrite.chat.fan_out.delivery.copies import Copy, Progress
from afterwrite.chat.fan_out.delivery.deliver import Delivery
from afterwrite.chat.fan_out.delivery.writer import ThreadWork
from afterwrite.chat.fan_out.messages import states
from afterwrite.chat.fan_out.reads import Reads
from afterwrite.chat.fan_out.removal import erasure
from afterwrite.chat.inbox import positions, rows
from afterwrite.chat.inbox.reading import Inbox
from afterwrite.chat.items import Ref
from afterwrite.chat.tables import ChatTables
from afterwrite.core import statements
from afterwrite.core.audit import Checked, Drift
from afterwrite.core.batching import in_parallel, packed
from afterwrite.core.items import Item, by_place, key_in, place_of
from afterwrite.core.table import as_read

_READ_BYTES = 10_000_000


def check_copies(tables: ChatTables, refs: Sequence[Ref], repair: bool) -> Iterator[Checked]:
    """Check that every recipient of these messages has the copy that is due."""
    known = states.stored(Reads(tables), refs)
    expected = {ref for ref, state in known.items() if state.message}
    for number, pages in enumerate(audience.walk(tables, list(known.values()), choosing=False)):
        if unfinished := sorted(expected - set(pages)):
            if repair:
                delivery.deliver_to_all_pages(tables, [known[r] for r in unfinished], number)
            drift = [Drift(ref.source_key, "its fan-out never finished") for ref in unfinished]
            yield Checked(0, drift)
        expected = {ref for ref, page in pages.items() if page.next and known[ref].message}
        sizes = {
            ref: len(page.recipients) * (10_000 + known[ref].size) for ref, page in pages.items()
        }
        for some in packed(pages, len(pages), sizes.__getitem__, _READ_BYTES):
            yield _check_pages(tables, [Delivery(known[ref], pages[ref]) for ref in some], repair)


def check_inbox_items(tables: ChatTables, items: Sequence[Item], *, repair: bool) -> list[Checked]:
    """Check that no copy is a stray, and that each thread agrees with its copies."""
    ours = [item for item in items if item["PK"].startswith(("thread#", "inbox#"))]
    live = [item for item in ours if item["PK"].startswith("thread#") and rows.is_live(item)]
    strays = _strays(tables, live)
    if repair:
        in_parallel(
            lambda copy: tables.inbox.delete(key_in(copy), as_read(copy, "changedAt", "revision")),
            strays,
        )
    drift = [Drift(key_in(copy), "no message accounts for this copy") for copy in strays]
    names = {(item["user"], item["chatId"]) for item in ours if {"user", "chatId"} <= set(item)}
    work = [ThreadWork(*name) for name in sorted(names)]
    traces = [
        (i["user"], i["chatId"], i.get("changedAt", ""))
        for i in live
        if {"user", "chatId"} <= set(i)
    ]
    drift += erasure.check(tables, traces, repair)
    writer.read_threads(Reads(tables), work)
    drift += filter(None, in_parallel(lambda each: _check_thread(tables, each, repair), work))
    return [Checked(len(items), drift)]


def _check_pages(tables: ChatTables, deliveries: Sequence[Delivery], repair: bool) -> Checked:
    reads, work = Reads(tables), delivery.work_for(deliveries)
    checked = {each.state.ref: each for each in deliveries}
    writer.read_threads(reads, work)
    writer.read_copies(tables.inbox, work)
    differing = [(each, copy) for each in work for copy in each.copies if _differs(each, copy)]
    # Read after the copies: a message that has changed since is live traffic's to finish.
    current = states.stored(reads, sorted({copy.state.ref for _, copy in differing}))
    delivery.hold_back(reads, [copy for _, copy in differing])
    reads.load({tables.deliveries: [keys.withheld(c.state.ref, c.user) for _, c in differing]})
    drift, mends = [], defaultdict(set)
    for each, copy in differing:
        state = copy.state
        withheld = reads.item(tables.deliveries, keys.withheld(state.ref, copy.user)) or {}
        is_kept_back = copy.is_withheld or withheld.get("revision") == state.revision
        has_changed = current[state.ref].revision != checked[state.ref].state.revision
        if is_kept_back or has_changed or not _differs(each, copy):
            continue
        mends[state.ref].add(copy.user)
        place = copy.place(each.stored)
        if not _was_cleared_with_its_words(each, place):
            how = "wrong" if each.stored[place] else "missing"
            problem = f"{copy.user}'s copy of {state.key} is {how}"
            drift.append(Drift(rows.copy_key(copy.user, state.chat_id, place), problem))
    if repair:
        due = [Delivery(current[ref], checked[ref].page).to(users) for ref, users in mends.items()]
        delivery.mend(tables, due)
    return Checked(sum(len(each.copies) for each in work), drift)


def _differs(work: ThreadWork, copy: Copy) -> bool:
    """A tombstone may have expired, or be of an older revision."""
    copy.progress = Progress.ARRIVED
    writes = copy.step(work.stored, work.thread, time.time()).writes
    place = copy.place(work.stored)
    is_missing = copy.state.message is not None and not work.stored[place]
    return is_missing or any(
        rows.is_live(item) or rows.is_live(work.stored[item["SK"]]) for item in writes
    )


def _was_cleared_with_its_words(work: ThreadWork, place: str) -> bool:
    """A repair empties such a copy, but it is no drift: nobody sees it meanwhile."""
    copy = work.stored[place]
    is_hidden = place <= positions.cleared_through(work.thread)
    return copy is not None and is_hidden and formats.may_keep_cleared_words(copy)


def _check_thread(tables: ChatTables, work: ThreadWork, repair: bool) -> Drift | None:
    inbox, thread = Inbox(tables.inbox, work.user), work.thread
    due = threads.from_all_copies(inbox, work.chat_id, thread)
    if not due["recency"] and "recency" not in thread:
        return None
    names = set(due) - ({"snippet"} if formats.may_have_untidy_snippet(thread) else set())
    if due["recency"]:  # a clear below its newest message has added to `latest`
        thread = thread | {"latest": str(thread.get("latest")).removesuffix(rows.CLEARED)}
    if all(thread.get(name) == due[name] for name in names):
        return None
    if repair:
        due |= dict.fromkeys(("emptyAbove", "emptyThrough"))
        statements.execute([threads.rewriting(inbox, work.chat_id, work.thread, due)])
    return Drift(work.key, f"{work.user}'s thread is {'wrong' if thread else 'missing'}")


def _strays(tables: ChatTables, live: Sequence[Item]) -> list[Item]:
    by_message: dict[Ref, list[Item]] = defaultdict(list)
    for copy in live:
        by_message[Ref(str(copy.get("chatId") or "?"), str(copy.get("key")))].append(copy)
    known = states.stored(Reads(tables), by_message)
    suspects, away = by_place(live), []
    for pages in audience.walk(tables, list(known.values()), choosing=False):
        for ref, page in pages.items():
            recipients, state = set(page.recipients), known[ref]
            for copy in by_message[ref]:
                user = str(copy.get("user"))
                if user not in recipients or copy["PK"] != rows.thread_partition(user, ref.chat_id):
                    continue
                if copy["SK"] in (state.home, *state.former_positions):
                    suspects.pop(place_of(copy), None)
                elif state.home:
                    away.append((copy, rows.copy_key(user, ref.chat_id, state.home)))
    homes = by_place(tables.inbox.get_many(key for _, key in away))
    for copy, key in away:
        pointer = homes.get(place_of(key), {})
        if copy["SK"] in (pointer.get("movedTo"), pointer.get("movedFrom")):
            suspects.pop(place_of(copy), None)
    return list(suspects.values())
