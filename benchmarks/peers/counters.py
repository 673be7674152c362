"""Two counters of likes, as teams write them by hand. Each keeps its marks in the table Facts."""

import os
import time

import boto3
from aws_lambda_powertools.utilities.idempotency import (
    DynamoDBPersistenceLayer,
    IdempotencyConfig,
    idempotent_function,
)

dynamodb = boto3.client("dynamodb")
MARKS = os.environ["AFTERWRITE_FACTS_TABLE"]
KEPT_SECONDS = 15 * 86400


def with_a_transaction(event, context):
    """Add to the count, and put a mark for the record, in one transaction."""
    for record in filter(is_like, event["Records"]):
        mark = {"PK": {"S": record["eventID"]}, "SK": {"S": "mark"}}
        mark["expiresAt"] = {"N": str(int(time.time()) + KEPT_SECONDS)}
        put = {"TableName": MARKS, "Item": mark, "ConditionExpression": "attribute_not_exists(PK)"}
        try:
            dynamodb.transact_write_items(TransactItems=[{"Put": put}, {"Update": adding(record)}])
        except dynamodb.exceptions.TransactionCanceledException as error:
            reasons = {reason["Code"] for reason in error.response["CancellationReasons"]}
            if "ConditionalCheckFailed" not in reasons:
                raise


config = IdempotencyConfig(event_key_jmespath="eventID", expires_after_seconds=KEPT_SECONDS)
store = DynamoDBPersistenceLayer(MARKS, key_attr="PK", sort_key_attr="SK", boto3_client=dynamodb)


def with_powertools(event, context):
    """Add to the count under Powertools' idempotency. A crash just after adding counts twice."""
    config.register_lambda_context(context)
    for record in filter(is_like, event["Records"]):
        add_once(record=record)


@idempotent_function(data_keyword_argument="record", persistence_store=store, config=config)
def add_once(record):
    dynamodb.update_item(**adding(record))


def is_like(record):
    return record["eventName"] != "MODIFY" and "postId" in record["dynamodb"]["Keys"]


def adding(record):
    change = "1" if record["eventName"] == "INSERT" else "-1"
    return {
        "TableName": os.environ["POSTS_TABLE"],
        "Key": {"id": record["dynamodb"]["Keys"]["postId"]},
        "UpdateExpression": "ADD likes :change",
        "ConditionExpression": "attribute_exists(id)",
        "ExpressionAttributeValues": {":change": {"N": change}},
    }
