"""The Lambda handler that runs any number of reactions."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.core.batch import Record
from afterwrite.core.changes import Change
from afterwrite.core.errors import BadRecord, BadSetting, PartlyBad, explain, may_pass
from afterwrite.core.runner import Event, Response, run_queue, run_stream
from afterwrite.core.table import Table
from afterwrite.core.telemetry import invocation
from afterwrite.reactions import effects, requests
from afterwrite.reactions.items import Items, encode
from afterwrite.reactions.kind import BAD_DATA, Job, Kind, facts_table, jobs_queue
from afterwrite.reactions.wiring import in_order

_LATE_SECONDS = 60


@dataclass
class _Work:
    """What one record gives each reaction to do, and the error of any that could not read it."""

    change: Change
    pieces: dict[Kind, list[Any]] = field(default_factory=dict)
    error: Exception | None = None


class Reactions:
    """A Lambda handler for these reactions. Give it the stream of every table that they name.

    It also reads its own queue of jobs, and answers `afterwrite backfill`, `verify` and `status`.
    """

    def __init__(self, *reactions: Kind) -> None:
        self.reactions = {reaction.name: reaction for reaction in in_order(reactions)}
        uses = [use for one in reactions for use in (*one.reads, one.writes) if use]
        self._items = [use.items for use in uses]

    def __call__(self, event: Event, context: LambdaContext) -> Response:
        if requests.FIELD in event:
            with invocation(context):
                return requests.answer(self.reactions, event[requests.FIELD])
        if any("messageId" in record for record in event.get("Records", [])):
            try:
                return run_queue(event, context, _job_in, self._run_job, queue=jobs_queue())
            finally:
                effects.hang_up()
        apply = partial(self._apply, is_redrive=bool(event.get("redrive")))
        return run_stream(event, context, self._parse, apply)

    def _run_job(self, job: Job) -> None:
        if job.reaction not in self.reactions:
            raise BadRecord(f"the function no longer has the reaction {job.reaction}")
        self.reactions[job.reaction].run_job(job)

    def _parse(self, change: Change) -> _Work | None:
        work = self._read(change)
        if isinstance(work.error, BadRecord):
            raise PartlyBad(str(work.error), replace(work, error=None))
        return work if work.pieces or work.error else None

    def _read(self, change: Change) -> _Work:
        """An item that one reaction cannot read still reaches the others."""
        change.require_images()
        work = _Work(replace(change, table=self._table_of(change)))
        for reaction in self.reactions.values():
            pieces: list[Any] = []
            try:
                pieces.extend(reaction.parse(work.change))
            except BAD_DATA as error:
                work.error = work.error or BadRecord(f"{reaction.name}: {explain(error)}")
            except Exception as error:
                if may_pass(error):
                    raise
                work.error, pieces = error, []
            work.pieces |= {reaction: pieces} if pieces else {}
        return work

    def _table_of(self, change: Change) -> str:
        """Name the record's table. A sample event may say Posts for POSTS_TABLE, or nothing."""

        def has_its_keys(items: Items) -> bool:
            return items.key_types.keys() == change.keys.keys()

        named = [items for items in self._items if items.table.name == change.table]
        if wrong := [items.variable for items in named if not has_its_keys(items)]:
            raise BadSetting(f"the key of {wrong[0]} is {', '.join(change.keys)}. Tell its Items.")
        fitting = named or [
            items
            for items in filter(has_its_keys, self._items)
            if change.table is None or _gist(change.table) == _gist(items.variable)
        ]
        if len(tables := {items.table.name for items in fitting}) != 1:
            raise BadRecord("the record's eventSourceARN names no table that a reaction reads")
        return tables.pop()

    def _apply(self, works: Sequence[_Work], *, is_redrive: bool) -> None:
        """Raise what can never succeed only at the end, so that it costs no other its effect."""
        errors = [work.error for work in works if work.error]
        by_reaction: dict[Kind, list[Any]] = defaultdict(list)
        for work in [*works, *self._stand_ins(works, is_redrive)]:
            for reaction, pieces in work.pieces.items():
                by_reaction[reaction] += pieces
        for reaction, pieces in by_reaction.items():
            try:
                reaction.apply(pieces)
            except Exception as error:
                if may_pass(error):
                    raise
                errors.append(error)
        if errors:
            raise errors[0]

    def _stand_ins(self, works: Sequence[_Work], is_redrive: bool) -> list[_Work]:
        """Follow each old record with its item as it is now.

        The records that came after it may have been lost, or read under a rule that has changed
        since. Alone, it could then bring back what was deleted.
        """
        old = [work.change for work in works]
        if not is_redrive:
            old = [change for change in old if time.time() - change.written_at > _LATE_SECONDS]
            backfilled = requests.last_backfill() if old else ""
            old = [change for change in old if change.version < backfilled]
        if not old:
            return []
        now, stand_ins = facts_table().repair_version(requests.LAST_BACKFILL), []
        for table in dict.fromkeys(str(change.table) for change in old):
            changes = [change for change in old if change.table == table]
            items = Table(table).get_many(change.keys for change in changes)
            by_key = {
                encode({name: item[name] for name in changes[0].keys}): item for item in items
            }
            for change in changes:
                version, item = max(now, change.version + "+"), by_key.get(encode(change.keys))
                later = Change(change.keys, change.new, item, version, change.written_at)
                stand_ins.append(self._read(replace(later, table=table, is_stand_in=True)))
        return stand_ins


def _job_in(record: Record) -> Job:
    return Job.model_validate_json(record["body"])


def _gist(name: str) -> str:
    return name.lower().replace("_", "").removesuffix("table")
