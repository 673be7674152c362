"""A payment changed, or its tenant appeared."""

from functools import partial

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.core.runner import Event, Response, run_stream
from afterwrite.rentals import tenants
from afterwrite.rentals.books import Books
from afterwrite.rentals.news import read_news


def handler(event: Event, context: LambdaContext) -> Response:
    books = Books.load()
    parse = partial(read_news, "tenant", books.policy)
    return run_stream(event, context, parse, partial(tenants.apply_news, books), step=50)
