"""Hold one worker just before a call, so that a test can come between its read and its write."""

import math
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

from aws_lambda_powertools.event_handler.api_gateway import BaseRouter

from afterwrite.api.app import resolver_for
from tests.world.tasks import Task, current_task

WRITES = "TransactWriteItems PutItem UpdateItem DeleteItem BatchExecuteStatement"


@contextmanager
def held(world, work, before=WRITES, having="", then=None):
    """Start `work`, run the block just before one of its calls, and then let it finish.

    That is its first call of an operation in `before` whose request has the text `having`.
    The call then meets the fault `then`, if one is given.
    The block is given an object that has the work's `result` afterwards.

        with held(world, lambda: ada.call("PUT", route, {"name": "late"})) as slow:
            ada.delete(route)
        assert slow.result.status_code == 404
    """
    slow, waiting, ended = SimpleNamespace(), [], []

    def hold(call, answer):
        if call.operation in before.split() and having in str(call.request):
            world.intercept = None
            waiting.append(current_task())
            current_task().pause(math.inf)
            if then:
                return then(call, answer)
        return answer(call)

    world.intercept = hold
    world.tasks.append(Task(work, lambda *outcome: ended.append(outcome)))
    while not waiting:
        assert not ended, f"it made no such call, and gave {ended}"
        world.step()
    with _request_put_aside(waiting[0]):
        yield slow
    assert not ended, f"it ended during the block, with {ended}"
    waiting[0].wake()
    while not ended:
        world.step()
    slow.result, error = ended[0]
    if error:
        raise error


@contextmanager
def _request_put_aside(task):
    """On AWS each request has a process to itself. Here they share the resolver and its state."""
    if task.function != "Api":
        yield
        return
    context = resolver_for(chat=True, trips=True).context
    with patch.object(BaseRouter, "current_event"), patch.dict(context, clear=True):
        yield
