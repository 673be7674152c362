"""The shipped World, on our own template and held to three rules of our own."""

from contextlib import ExitStack
from unittest.mock import patch

from afterwrite.core.telemetry import logger
from afterwrite_prove import world
from afterwrite_prove.engine import START
from afterwrite_prove.errors import Broken, NotModelled
from afterwrite_prove.process.takeover import LOGS
from afterwrite_prove.process.tasks import current_task
from tests.world import privacy
from tests.world.deployment import deployed

__all__ = ["START", "Broken", "World"]


class World(world.World):
    """No function triggers itself, no call gets a stub, and no log line holds anything private."""

    def __init__(self, *, seed=0, start=START, shards=1, **parameters):
        super().__init__(deployed(**parameters), seed=seed, start=start, shards=shards)

    def __enter__(self):
        super().__enter__()
        self.services.bucket = self.services.buckets["FailureBucket"]
        # The tests imported the layer, so its logger was made before the world was.
        self._logging = ExitStack()
        self._logging.enter_context(patch.object(logger.registered_handler, "stream", LOGS))
        self._logging.enter_context(patch.object(logger._logger, "propagate", False))
        return self

    def __exit__(self, kind, *_):
        with self._logging:
            super().__exit__()
        if kind is None:
            privacy.check(self.logs.getvalue(), self.records, self.services.texts)

    def _answer(self, call, task):
        if not self.services.is_modelled(call):
            raise NotModelled(f"{call.service} {call.operation} is not modelled.")
        return super()._answer(call, task)

    def on_record(self, table, record):
        task = current_task()
        own = self.streams.get(task.function) if task else None
        if own and own.table == table and own.accepts(record) and not _raises_a_stamp(record):
            raise Broken(f"a write of {task.function} passes its own filter, with no new stamp")
        super().on_record(table, record)


def _raises_a_stamp(record):
    """A function knows its own patch by this, and does nothing for its record."""
    old, new = (record["dynamodb"].get(image, {}) for image in ("OldImage", "NewImage"))
    return any(
        int(value["N"]) > int(old.get(name, {}).get("N", 0))
        for name, value in new.items()
        if name.startswith("afterwrite") and "N" in value
    )
