import os

from afterwrite.core import aws


def test_the_empty_endpoint_that_the_template_sets_on_aws_is_no_endpoint():
    """Making a client sends nothing."""
    os.environ["AWS_ENDPOINT_URL"] = ""
    empty = aws.client("dynamodb").meta.endpoint_url
    del os.environ["AWS_ENDPOINT_URL"]
    aws.reconnect()
    assert empty == aws.client("dynamodb").meta.endpoint_url
    assert empty.endswith(".amazonaws.com")


def test_a_set_endpoint_takes_every_service():
    endpoints = {aws.client(name).meta.endpoint_url for name in ("dynamodb", "s3", "sns", "sqs")}
    assert endpoints == {os.environ["AWS_ENDPOINT_URL"]}


def test_a_client_for_unrepeatable_calls_is_not_the_retrying_one():
    clients = aws.client("sns"), aws.client("sns", attempts=1)
    assert [client.meta.config.retries["total_max_attempts"] for client in clients] == [3, 1]
