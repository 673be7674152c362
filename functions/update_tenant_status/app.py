"""A payment, Lease, Charge, tenant or property changed. This keeps each tenant's status."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from afterwrite.core.runner import Event, Response
from afterwrite.rentals.stream import update_statuses


def handler(event: Event, context: LambdaContext) -> Response:
    return update_statuses("tenant", event, context)
