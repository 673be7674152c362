"""A collaborator's copy of a trip, or one of its entries, changed."""

from functools import partial

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.api.trip_notices import read_change, tell
from afterwrite.chat.tables import ChatTables
from afterwrite.core.runner import Event, Response, run_stream
from afterwrite.trips.tables import trips_table


def handler(event: Event, context: LambdaContext) -> Response:
    apply = partial(tell, ChatTables.load(), trips_table())
    return run_stream(event, context, read_change, apply, step=250)
