"""Keep a reminder run going, over as many invocations (legs) as it needs.

A scheduled run keeps a bookmark, and goes on through its queue like any long job. Lambda puts it
there too, if it crashes three times. Only while SQS is down does it invoke itself.
"""

import json
import time
import uuid
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.core import aws
from afterwrite.core.batch import Record
from afterwrite.core.bookmarks import Bookmark
from afterwrite.core.deadline import overtime, pause
from afterwrite.core.errors import FAULTS, OutOfTime, TryAgain, error_code, may_pass
from afterwrite.core.items import compose_key
from afterwrite.core.queue import Queue
from afterwrite.core.runner import Event, Response, run_queue
from afterwrite.core.settings import Settings
from afterwrite.core.telemetry import count, invocation, log_fault, logger
from afterwrite.rentals.reminders.job import Job, Position, Run
from afterwrite.rentals.tables import Rentals

_MANUAL_LEG = 2000  # items, which keeps the reply small and the progress visible
_PATIENCE_SECONDS = 86400
_SECONDS_BETWEEN_SENDS = 60


class _Resources(Settings):
    reminder_queue: str


def send_reminders(event: Event, context: LambdaContext) -> Response:
    """Handle the schedule's event, a person's request, or a run that comes from the queue."""
    rentals, queue = Rentals.load(), Queue(_Resources.load().reminder_queue)
    if "Records" in event:
        return run_queue(
            event, context, _from_the_queue, partial(_finish, rentals, context), queue=queue
        )
    with invocation(context):
        try:
            job = Job(rentals, Run.model_validate(event), context.function_name)
            if job.run.manual or job.run.only:
                return _for_a_caller(job)
            return _scheduled(job, context, queue)
        except Exception as error:
            log_fault("the run failed", error)
            # Lambda logs what a handler raises, and the original's message may hold data.
            raise TryAgain(f"the reminder run failed: {error_code(error)}") from None


def _for_a_caller(job: Job) -> Response:
    """Do one leg. The reply says where the caller should resume."""
    reached = None
    try:
        for reached in job.steps(job.run.resume):
            if job.totals["tenants"] + job.totals["properties"] >= _MANUAL_LEG:
                return job.reply(reached)
    except FAULTS:
        if reached is None:
            raise
        return job.reply(reached)
    return job.reply(None)


def _scheduled(job: Job, context: LambdaContext, queue: Queue) -> Response:
    run = job.run
    if run.id is None:  # the same for Lambda's retries of this event
        begun = {"id": run.time or context.aws_request_id, "started_at": int(time.time())}
        run = run.model_copy(update=begun)
    try:
        return _finish(job.rentals, context, run)
    except Exception as error:
        if not may_pass(error) or time.time() - (run.started_at or 0) > _PATIENCE_SECONDS:
            raise
        log_fault("leg cut short", error)
        count("Retried", not isinstance(error, OutOfTime))
    _hand_over(run, context, queue)
    return job.reply(run.resume)


def _finish(rentals: Rentals, context: LambdaContext, run: Run) -> Response:
    """Go on from the run's bookmark to its end."""
    job = Job(rentals, run, context.function_name)
    bookmark = Bookmark(
        rentals.ledger,
        {"PK": compose_key("reminders", run.id or "", str(job.today)), "SK": "place"},
    )
    saved = bookmark.read()
    # An Invoke whose reply was lost leaves two legs. The one that finds itself overtaken stops.
    if (saved.get("leg", 0), saved.get("holder", "")) > (run.leg, run.holder):
        return job.reply(None)
    start = Position.model_validate(saved.get("place") or run.resume)
    for reached in chain([start] if run.leg else [], job.steps(start)):
        bookmark.save(place=reached.to_item(), leg=run.leg, holder=run.holder)
        saved = bookmark.key
    if saved:
        rentals.ledger.delete(bookmark.key)
    logger.info("run done", extra=job.totals)
    return job.reply(None)


def _hand_over(run: Run, context: LambdaContext, queue: Queue) -> None:
    """Queue the rest of the run. If SQS is down until the time is up, invoke the next leg."""
    with suppress(OutOfTime):
        while True:
            with suppress(*FAULTS), overtime():
                queue.send([run])
                return
            pause(_SECONDS_BETWEEN_SENDS)
    following = run.model_copy(update={"leg": run.leg + 1, "holder": uuid.uuid4().hex})
    with overtime():  # if this fails, Lambda's own retry goes on instead
        aws.client("lambda", attempts=1).invoke(
            FunctionName=context.function_name,
            InvocationType="Event",
            Payload=following.model_dump_json(by_alias=True, exclude_none=True),
        )


def _from_the_queue(record: Record) -> Run:
    """Our own hand-over, or an event that Lambda or the schedule gave up on."""
    body: dict[str, Any] = json.loads(record["body"])
    request_id = body.get("requestContext", {}).get("requestId") or record["messageId"]
    run = Run.model_validate(body.get("requestPayload", body))
    return run.model_copy(update={"id": run.id or run.time or request_id})
