"""Keep the AWS clients of one test, or one command, from the next."""

from contextlib import contextmanager
from unittest.mock import patch

import boto3

from afterwrite.core import aws


@contextmanager
def new_aws_clients():
    """Start with no session and no client, as a new process does. Each is made when first used."""
    with patch.object(boto3, "DEFAULT_SESSION", None), patch.object(aws, "_clients", {}):
        yield
