"""A story was posted or deleted."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.chat.people.story_fan_out import StoryFanOut, read_story
from afterwrite.chat.tables import ChatTables
from afterwrite.core.runner import Event, Response, run_stream


def handler(event: Event, context: LambdaContext) -> Response:
    stories = StoryFanOut(ChatTables.load())
    return run_stream(event, context, read_story, stories.apply, step=16, erased=stories.is_erased)
