"""An account or a deleted chat is to be erased, or a profile's change is to be told."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.api.erasure.jobs import erase_queue, read_job
from afterwrite.api.erasure.steps import Eraser
from afterwrite.api.settings import Parts
from afterwrite.chat.tables import ChatTables
from afterwrite.core.runner import Event, Response, run_queue


def handler(event: Event, context: LambdaContext) -> Response:
    tables = ChatTables.load()
    eraser = Eraser(tables, Parts.load())
    return run_queue(event, context, read_job, eraser.apply, queue=erase_queue(tables))
