"""Work out the parameters that point a stack at given tables, and prepare restored ones."""

from collections.abc import Mapping
from typing import Any

from afterwrite.core import aws
from afterwrite_cli import project
from afterwrite_cli.output import Refusal
from afterwrite_cli.stack import Stack

USER_POOL = "UserPool"

# These tables remember what happened in the app's table. If that alone went back in time, they
# would go on acting on writes that it no longer holds, such as a deletion.
_RESTORED_WITH = {"Tenants": ("Ledger",), "Chats": ("Inbox", "Deliveries")}


def names() -> list[str]:
    """List what can be pinned: each table, such as Ledger, and the user pool."""
    declared = project.template()["Parameters"]
    tables = (name for name in declared if name.startswith("Existing") and name.endswith("Table"))
    return [*(name.removeprefix("Existing").removesuffix("Table") for name in tables), USER_POOL]


def pin(stack: Stack, chosen: Mapping[str, str | None]) -> dict[str, str]:
    """Give the parameters for each chosen name: its restored table, or with None the present one.

    A restored table is given its stream, expiry and backups. It is refused, before any is changed,
    if the tables that go with it are not restored too.
    """
    _refuse_partial_restore(stack, chosen)
    return {
        parameter: value
        for name, restored in chosen.items()
        for parameter, value in _parameters(stack, name, restored).items()
    }


def _refuse_partial_restore(stack: Stack, chosen: Mapping[str, str | None]) -> None:
    def is_replaced(name: str) -> bool:
        return chosen.get(name) not in (None, stack.outputs.get(f"{name}Table"))

    for source, others in _RESTORED_WITH.items():
        # A part that is off has no tables, and gets empty ones for those that are not named.
        is_on = f"{source}Table" in stack.outputs
        if is_on and is_replaced(source) and not all(map(is_replaced, others)):
            together = " ".join(f"{name}=TABLE" for name in (source, *others))
            raise Refusal(
                f"{source} must be restored together with {' and '.join(others)}, or the stack "
                f"would still act on writes that {source} no longer holds. Restore them all to "
                f"the same moment, then run: afterwrite pin {together}"
            )


def _parameters(stack: Stack, name: str, restored: str | None) -> dict[str, str]:
    if name == USER_POOL:
        outputs = ("UserPoolId", "UserPoolClientId")
        return {f"Existing{output}": _output(stack, output) for output in outputs}
    table = restored or _output(stack, f"{name}Table")
    if restored:
        _ready(restored, name, project.template()["Resources"][f"{name}Table"]["Properties"])
    pins = {f"Existing{name}Table": table}
    if (stream := f"Existing{name}StreamArn") in project.template()["Parameters"]:
        pins[stream] = _describe(table)["LatestStreamArn"]
    if name == "Users" and not stack.parameters.get("ExistingUsersTable"):
        pins["ProfileFields"] = "*"  # or it would be taken for another app's, with private fields
    return pins


def _ready(table: str, name: str, declared: Mapping[str, Any]) -> None:
    """Turn on the stream, expiry and backups, which DynamoDB leaves off in a restored table."""
    dynamodb, found = aws.client("dynamodb"), _describe(table)
    if found["TableStatus"] != "ACTIVE":
        raise Refusal(f"{table} is {found['TableStatus']}. Run this again once it is ACTIVE.")
    if not _shape(found) >= _shape(declared):
        raise Refusal(f"{table} does not have the keys and indexes of the {name} table.")
    has_stream = found.get("StreamSpecification", {}).get("StreamEnabled")
    if "StreamSpecification" in declared and not has_stream:
        stream = declared["StreamSpecification"] | {"StreamEnabled": True}
        dynamodb.update_table(TableName=table, StreamSpecification=stream)
        dynamodb.get_waiter("table_exists").wait(
            TableName=table, WaiterConfig={"Delay": 2, "MaxAttempts": 150}
        )
    expiry = dynamodb.describe_time_to_live(TableName=table)["TimeToLiveDescription"]
    if (ttl := declared.get("TimeToLiveSpecification")) and expiry[
        "TimeToLiveStatus"
    ] == "DISABLED":
        dynamodb.update_time_to_live(TableName=table, TimeToLiveSpecification=ttl)
    if backups := declared.get("PointInTimeRecoverySpecification"):
        dynamodb.update_continuous_backups(
            TableName=table, PointInTimeRecoverySpecification=backups
        )


def _shape(table: Mapping[str, Any]) -> set[tuple[str, ...]]:
    """The key attributes of the table and of each index."""
    keyed = [table, *table.get("GlobalSecondaryIndexes", [])]
    return {tuple(key["AttributeName"] for key in its["KeySchema"]) for its in keyed}


def _describe(table: str) -> dict[str, Any]:
    return dict(aws.client("dynamodb").describe_table(TableName=table)["Table"])


def _output(stack: Stack, name: str) -> str:
    if name not in stack.outputs:
        raise Refusal(f"The stack {stack.name} has no {name}. Pin it before turning it off.")
    return stack.outputs[name]
