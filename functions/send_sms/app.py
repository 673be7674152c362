"""A text is waiting in the queue."""

from functools import partial

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.core.runner import Event, Response, run_queue
from afterwrite.rentals.books import Books
from afterwrite.rentals.recipients import phone_for
from afterwrite.sms.sender import Sender, parse_delivery
from afterwrite.sms.settings import Sending


def handler(event: Event, context: LambdaContext) -> Response:
    books = Books.load()
    sender = Sender(books.outbox, Sending.load(), partial(phone_for, books))
    return run_queue(event, context, parse_delivery, sender.send)
