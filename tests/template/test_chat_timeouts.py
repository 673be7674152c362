"""Chat's waits are derived from two timeouts, which must be the template's."""

from afterwrite.chat import timeouts
from tests.world.deployment import deployed

WRITERS = ("FanOutMessage", "ContinueFanOut", "EmptyClearedThread", "FanOutStory", "EraseAccount")


def test_no_writer_of_inboxes_runs_longer_than_the_waits_allow_for():
    functions = deployed(EnableApi="true").functions
    longest = max(functions[name]["Timeout"] for name in (*WRITERS, "PushMessage", "PushTrip"))
    assert longest == timeouts.FUNCTION_SECONDS
    assert functions["Api"]["Timeout"] == timeouts.REQUEST_SECONDS
