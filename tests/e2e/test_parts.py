"""Each part alone, and the steps of docs/operations.md for turning parts off and restoring."""

import json
import re
import time

import pytest

from tests.e2e import writes
from tests.e2e.api_client import Client, user
from tests.e2e.local_stack import running
from tests.e2e.writes import home, payment, put, statuses, tenant

pytestmark = pytest.mark.slow

LET = ("Active", "NotAvailable", "2091-02-15")
RENTALS = r"(?i)tenant|ledger|sms|payment|property|remind|schedule|texts|double"
CHAT = r"(?i)chat|inbox|fan_?out|deliveries"
EVERYTHING = ["Tenants", "Ledger", "Sms", "Chats", "Inbox", "Deliveries", "Trips"]
EVERYTHING += ["Users", "Accounts", "UserPool"]


def holdings(stack):
    """The names of its resources and variables, what its roles allow, and what commands say."""
    pages = stack.client("cloudformation").get_paginator("list_stack_resources")
    resources = list(pages.paginate(StackName="afterwrite").search("StackResourceSummaries"))
    iam, words = stack.client("iam"), [its["LogicalResourceId"] for its in resources]
    for function in stack.client("lambda").list_functions()["Functions"]:
        variables = function["Environment"]["Variables"].items()
        words += [name for name, value in variables if value not in ("", "false")]
        role = function["Role"].rpartition("/")[2]
        for name in iam.list_role_policies(RoleName=role)["PolicyNames"]:
            policy = iam.get_role_policy(RoleName=role, PolicyName=name)["PolicyDocument"]
            words.append(json.dumps(policy))
    words += [stack.run(*command).stdout for command in (["status"], ["status", "--json"], ["env"])]
    return "\n".join(words)


def fails_and_is_redriven(stack, table, bad, good):
    put(stack, bad, table=table)
    assert {failure["kind"] for failure in stack.json("failures", "list")} == {"bad data"}
    stack.run("status", expect=1)
    put(stack, good, table=table)
    stack.run("failures", "redrive")
    assert stack.json("verify")["checked"] > 0


def listen(stack):
    """Put a rule on the stack's bus. Gives a function that says which events have come."""
    sqs, events = stack.client("sqs"), stack.client("events")
    url = sqs.create_queue(QueueName="heard")["QueueUrl"]
    arn = "arn:aws:sqs:us-east-1:000000000000:heard"
    allowed = {"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": arn}
    policy = {"Statement": [allowed | {"Principal": {"Service": "events.amazonaws.com"}}]}
    sqs.set_queue_attributes(QueueUrl=url, Attributes={"Policy": json.dumps(policy)})
    events.put_rule(Name="all", EventBusName="office", EventPattern='{"source": ["afterwrite"]}')
    events.put_targets(Rule="all", EventBusName="office", Targets=[{"Id": "1", "Arn": arn}])

    def heard():
        reply = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10, WaitTimeSeconds=5)
        return {json.loads(message["Body"])["detail-type"] for message in reply.get("Messages", [])}

    return heard


def test_rentals_alone(tmp_path):
    with running(tmp_path, EnableChat="false", EnableTrips="False", EventBusName="office") as stack:
        heard = listen(stack)
        assert (set(stack.env["tables"]), stack.env["api_url"]) == ({"tenants"}, None)
        assert re.findall(f"{CHAT}|trip|users|accounts", holdings(stack)) == []
        put(stack, tenant("Ada", "+13035550100"), home("Elm"))
        good = payment("Ada", "Elm")
        fails_and_is_redriven(stack, "tenants", good | {"expiresOn": "soon"}, good)
        assert (statuses(stack, "Ada", "Elm"), len(stack.emulator.texts())) == (LET, 1)
        assert heard() == {"PaymentReceived"}
        assert "has no chat. EnableChat" in stack.run("inbox", "ada", expect=1).stderr
        stack.run("seed")


def test_chat_alone(tmp_path):
    with running(
        tmp_path, EnableRentals="false", EnableTrips="false", EventBusName="office"
    ) as stack:
        heard = listen(stack)
        assert set(stack.env["tables"]) == {"chats", "users", "inbox"}
        assert re.findall(f"{RENTALS}|trip", holdings(stack)) == []
        writes.chat(stack, "flat", "ada", "bo")
        good = writes.message_item("flat", 1, "ada", "Only chat is here")
        good["SortKey"] = f"message_{int(time.time() * 1000)}now"  # history earns no event
        fails_and_is_redriven(stack, "chats", good | {"sender": 7, "text": {}}, good)
        assert writes.inbox(stack, "bo") == [("flat", "Only chat is here", 1)]
        assert heard() == {"MessageDelivered"}
        assert "has no rentals" in stack.run("rentals", "list", expect=1).stderr


@pytest.fixture(scope="module")
def lived_in(tmp_path_factory):
    """A stack, and a check that its data, its users and its effects are all there."""
    with running(tmp_path_factory.mktemp("lived-in")) as stack:
        put(stack, tenant("Ada", "+13035550100"), home("Elm"), payment("Ada", "Elm"))
        di, ed = user(stack, "di"), user(stack, "ed")
        chat, trip = di.group(ed), di.post("/trip", {"name": "Paris"})["id"]
        said = [di.say(chat, "Sent at the start")["text"]]
        stack.settle()

        def check(number):
            again = Client(stack, di.token)
            assert again.get(f"/trip/{trip}")["name"] == "Paris"
            said.insert(0, again.say(chat, f"Sent after step {number}")["text"])
            put(stack, payment("Ada", "Elm", f"after-{number}"))
            assert Client(stack, ed.token).texts(chat) == said
            assert (statuses(stack, "Ada", "Elm"), len(stack.emulator.texts())) == (LET, len(said))
            stack.run("verify")
            stack.run("status")

        yield stack, check


def test_parts_and_the_api_come_back_with_their_data_and_users(lived_in):
    stack, check = lived_in
    pins = stack.json("pin", *EVERYTHING)
    stack.up(EnableChat="false", EnableTrips="false", **pins)
    assert "Pin it before" in stack.run("pin", "inbox", expect=1).stderr
    stack.up(EnableRentals="false", EnableTrips="true", EnableApi="false")
    assert set(stack.env["tables"]) == {"trips", "users"}
    stack.up(EnableRentals="true", EnableChat="true", EnableApi="true")
    stack.run("verify", "--repair")
    check(1)


def test_restored_tables_take_the_place_of_damaged_ones(lived_in):
    stack, check = lived_in
    dynamodb, restored = stack.client("dynamodb"), []
    for name in ("tenants", "ledger", "chats", "inbox", "deliveries", "trips"):
        (table,) = (t for t in dynamodb.list_tables()["TableNames"] if f"{name.title()}Table" in t)
        backup = dynamodb.create_backup(TableName=table, BackupName=name)
        arn = backup["BackupDetails"]["BackupArn"]
        dynamodb.restore_table_from_backup(TargetTableName=f"{name}-2", BackupArn=arn)
        restored.append(f"{name}={name}-2")
    stack.table("tenants").delete_item(Key=writes.payment_key("Ada"))
    stack.settle()

    assert "keys and indexes" in stack.run("pin", "Trips=chats-2", expect=1).stderr
    stack.up(**stack.json("pin", *restored, "Sms"))
    stack.run("verify", "--repair")
    assert stack.env["tables"]["inbox"] == "inbox-2"
    expiry = dynamodb.describe_time_to_live(TableName="inbox-2")["TimeToLiveDescription"]
    assert expiry["TimeToLiveStatus"] == "ENABLED"
    assert writes.read(stack, writes.payment_key("Ada"))["amount"] == 1200
    check(2)
