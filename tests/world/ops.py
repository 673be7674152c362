"""The world as the ops commands see a stack."""

from itertools import chain

from afterwrite_cli.ops import failures, verify
from afterwrite_cli.ops.reactions import functions_with_reactions
from afterwrite_cli.ops.redrive import redrive
from afterwrite_cli.parts import parts_among
from afterwrite_cli.places import FailurePlaces, Route
from afterwrite_cli.stack import Invocation
from afterwrite_prove.engine import on_failure
from afterwrite_prove.names import last_name, queue_url


class Operator:
    emulator = True  # so that a backfill is not paced

    def __init__(self, world):
        self.world = world
        self.settings = world.environment
        self.functions = {name: world.deployment.name(name) for name in world.deployment.functions}
        self.queues = {name: queue_url(queue.name) for name, queue in world.services.queues.items()}
        self.parts = parts_among(self.functions)

    @property
    def failure_places(self):
        queues = {}
        for function, mapping in self.world.queue_mappings.items():
            policy = mapping.queue.settings.get("RedrivePolicy", {})
            queues[policy.get("deadLetterTargetArn")] = [Route(function, mapping.queue.arn)]
        for function, settings in self.world.deployment.async_settings.items():
            queues[on_failure(settings)] = [Route(function)]
        by_url = {queue_url(last_name(arn)): routes for arn, routes in queues.items() if arn}
        return FailurePlaces([self.settings["FAILURE_BUCKET"]], by_url)

    def invoke(self, function, event):
        response, error = self.world.invoke(function, event)
        return Invocation(response, error is not None, "")

    def mappings(self, function):
        stack = self.world.deployment
        streams = (stream.settings for stream in self.world.streams.values())
        return [its for its in streams if stack.reader_of(its) == function]

    def environment(self, function):
        return self.world.deployment.functions[function].get("Environment", {}).get("Variables", {})

    def failures(self):
        with failures.opened(self) as found:
            return list(found)

    def redrive(self):
        """The failures that are left."""
        with failures.opened(self) as found:
            return [failure for failure in found if not redrive(self, failure).cleared]

    def verify(self, *, repair=False):
        pages = chain(
            verify.audit(self.settings, self.parts, repair=repair),
            verify.audit_reactions(self, functions_with_reactions(self), repair=repair),
        )
        return [drift for _, page in pages for drift in page.drift]
