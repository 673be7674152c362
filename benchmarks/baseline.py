"""The usual way: Powertools' batch processor and parser, and one boto3 call for each write.

It keeps no versions, tombstones or send records, and checks no blocks, so it does less than ours.
"""

import os
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache, partial

import boto3
from aws_lambda_powertools.utilities.batch import (
    BatchProcessor,
    EventType,
    process_partial_response,
)
from aws_lambda_powertools.utilities.parser import parse
from boto3.dynamodb.conditions import Key
from dateutil.relativedelta import relativedelta
from pydantic import BaseModel, Field


class Message(BaseModel):
    chat: str = Field(alias="PartitionKey")
    key: str = Field(alias="SortKey")
    sender: str
    text: str


class Payment(BaseModel):
    tenant: str = Field(alias="tenantId")
    home: str = Field(alias="propertyId")
    amount: Decimal
    expires_on: int = Field(alias="expiresOn")


@cache
def table(name):
    return boto3.resource("dynamodb").Table(os.environ[name])


@cache
def sns():
    return boto3.client("sns")


def fan_out(record):
    message, inbox = parse(record.dynamodb.new_image, Message), table("INBOX_TABLE")
    members = Key("PartitionKey").eq(message.chat) & Key("SortKey").begins_with("member_")
    for member in table("CHATS_TABLE").query(KeyConditionExpression=members)["Items"]:
        user = member["SortKey"].removeprefix("member_")
        copy = {"sender": message.sender, "text": message.text}
        inbox.put_item(Item={"PK": f"plain#{user}#{message.chat}", "SK": message.key} | copy)
        inbox.update_item(
            Key={"PK": f"plain#{user}", "SK": message.chat},
            UpdateExpression="SET snippet = :snippet, recency = :key ADD unseen :one",
            ExpressionAttributeValues={
                ":snippet": message.text[:40],
                ":key": message.key,
                ":one": 1,
            },
        )


def take_property(record):
    key = f"property#id={parse(record.dynamodb.new_image, Payment).home}"
    table("TENANTS_TABLE").update_item(
        Key={"PK": key, "SK": key},
        UpdateExpression="SET #status = :status",
        ExpressionAttributeNames={"#status": "status"},
        ExpressionAttributeValues={":status": "NotAvailable"},
    )


def activate_tenant(record):
    payment = parse(record.dynamodb.new_image, Payment)
    end = datetime.fromtimestamp(payment.expires_on, UTC)
    notify_on = int((end - relativedelta(months=1)).timestamp())
    tenant = table("TENANTS_TABLE").update_item(
        Key={"PK": f"tenant#id={payment.tenant}", "SK": f"profile#id={payment.tenant}"},
        UpdateExpression="SET #status = :status, notifyOn = :day",
        ExpressionAttributeNames={"#status": "status"},
        ExpressionAttributeValues={":status": "Active", ":day": notify_on},
        ReturnValues="ALL_NEW",
    )["Attributes"]
    receipt = f"Hi {tenant['name']}, we received {payment.amount}. It covers you until {end:%F}."
    sns().publish(PhoneNumber=tenant["phone"], Message=receipt)


def _handler(record_handler, event, context):
    processor = BatchProcessor(EventType.DynamoDBStreams)
    return process_partial_response(event, record_handler, processor, context)


HANDLERS = {
    "FanOutMessage": partial(_handler, fan_out),
    "UpdatePropertyStatus": partial(_handler, take_property),
    "UpdateTenantStatus": partial(_handler, activate_tenant),
}
