"""The world as the ops commands see a stack."""

from afterwrite_cli.ops import failures, verify
from afterwrite_cli.stack import Invocation
from tests.world.deployment import ACCOUNT, ENDPOINT, STACK


class Operator:
    def __init__(self, world):
        self.world = world
        self.settings = world.environment
        self.functions = {name: f"{STACK}-{name}" for name in world.deployment.functions}
        self.queues = {name: f"{ENDPOINT}/{ACCOUNT}/{name}" for name in world.deployment.queues}

    def invoke(self, function, event):
        response, error = self.world.invoke(function, event)
        return Invocation(response, error is not None, "")

    def mappings(self, function):
        return [{"EventSourceArn": self.world.streams[function].settings["Stream"]}]

    def failures(self):
        with failures.opened(self) as found:
            return list(found)

    def redrive(self):
        """The entries that are left."""
        with failures.opened(self) as found:
            return [failure for failure in found if not failures.redrive(self, failure).cleared]

    def verify(self, *, repair=False):
        return [d for _, page in verify.audit(self.settings, repair=repair) for d in page.drift]
