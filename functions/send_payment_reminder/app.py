"""The schedule fired, or a run that was cut short has come back."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.core.runner import Event, Response
from afterwrite.rentals.reminders.legs import send_reminders


def handler(event: Event, context: LambdaContext) -> Response:
    return send_reminders(event, context)
