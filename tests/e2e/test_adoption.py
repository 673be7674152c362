"""The stack is pointed at tables that were made and filled without it."""

from datetime import date, timedelta

import pytest

from tests.e2e import writes
from tests.e2e.local_stack import running
from tests.e2e.writes import epoch, home, payment, payment_key, put, statuses, tenant

pytestmark = pytest.mark.slow

MONTHS = range(1, 13)


def phone(month, kind):
    return f"+1{ {'paid': 212, 'bare': 213}[kind] }55501{month:02}"


def first_of(month):
    """Month 1 is January 2091."""
    return str(date(2091 + (month - 1) // 12, (month - 1) % 12 + 1, 1))


def weekday_nearest(first):
    """cron's 1W."""
    day = date.fromisoformat(first)
    return day + timedelta(days={5: 2, 6: 1}.get(day.weekday(), 0))


def old_rentals():
    for month in MONTHS:
        name, due = f"paid-{month}", {"status": "Active", "notifyOn": epoch(first_of(month))}
        yield tenant(name, phone(month, "paid"), **due)
        yield home(name, status="Not Available")
        yield payment(name, name, paid=first_of(month - 11), until=first_of(month + 1))
        yield tenant(f"bare-{month}", phone(month, "bare"), **due)
    yield tenant("idle", "+13035550100", status="Inactive")
    yield home("withdrawn", status="Not Available")
    yield tenant("stayer", "+13035550101", status="Active", notifyOn=epoch("2095-05-01"))
    yield home("stayer", status="Not Available")
    yield payment("stayer", "stayer", until="2095-06-01")


def create(stack, name, keys, indexes, items):
    def schema(names):
        kinds = zip(names, ("HASH", "RANGE"), strict=False)
        return [{"AttributeName": name, "KeyType": kind} for name, kind in kinds]

    names = {*keys, *(key for its in indexes.values() for key in its)}
    table = stack.session.resource("dynamodb", endpoint_url=stack.env["endpoint"]).create_table(
        TableName=name,
        BillingMode="PAY_PER_REQUEST",
        AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in names],
        KeySchema=schema(keys),
        GlobalSecondaryIndexes=[
            {"IndexName": index, "KeySchema": schema(its), "Projection": {"ProjectionType": "ALL"}}
            for index, its in indexes.items()
        ],
    )
    with table.batch_writer() as batch:
        for item in items:
            batch.put_item(item)
    # Only now, as the history of an old table has long left its stream.
    table.update(
        StreamSpecification={"StreamEnabled": True, "StreamViewType": "NEW_AND_OLD_IMAGES"}
    )
    table.reload()
    return table.latest_stream_arn


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with running(tmp_path_factory.mktemp("adoption")) as stack:
        indexes = {"GSI1": ["GSI1PK"], "GSI2": ["GSI2PK"]}
        tenants = create(stack, "old-tenants", ["PK", "SK"], indexes, old_rentals())
        keys = ["PartitionKey", "SortKey"]
        history = writes.chat_items("flat", "ada", "bo", "cy")
        history.append(writes.message_item("flat", 1, "bo", "From before the stack"))
        chats = create(stack, "old-chats", keys, {"Inverted": keys[::-1]}, history)
        block = {"PartitionKey": "cy", "SortKey": "block_ada"}
        create(stack, "old-users", keys, {"Inverted": keys[::-1]}, [block])
        stack.up(
            ExistingTenantsTable="old-tenants",
            ExistingTenantsStreamArn=tenants,
            GraceDays="31",
            AdoptedAt="2020-01-01T00:00:00Z",
            ExistingChatsTable="old-chats",
            ExistingChatsStreamArn=chats,
            ExistingUsersTable="old-users",
            ChatsIndex="Inverted",
            UsersIndex="Inverted",
        )
        assert {"old-tenants", "old-chats", "old-users"} <= set(stack.env["tables"].values())
        yield stack


def test_twelve_monthly_runs_remind_every_old_tenant_and_end_their_leases(stack):
    for month in MONTHS:
        stack.run("reminders", "--on", weekday_nearest(first_of(month)))
        end = date.fromisoformat(first_of(month + 1))
        for kind in ("paid", "bare"):
            (text,) = stack.messages_to(phone(month, kind))
            assert f"a reminder that your rent is paid until 1 {end:%b %Y}" in text
    assert statuses(stack, "paid-1", "paid-1")[:2] == ("NotActive", "Available")
    assert statuses(stack, "bare-1", "withdrawn")[:2] == ("NotActive", "Not Available")
    assert statuses(stack, "paid-12", "paid-12")[:2] == ("Active", "Not Available")
    assert statuses(stack, "idle", "withdrawn") == ("Inactive", "Not Available", None)
    assert stack.texts_to("+13035550100") == []


def test_refunding_a_new_payment_falls_back_to_the_old_lease(stack):
    put(stack, payment("stayer", "stayer", "new", until="2096-06-01"))
    assert statuses(stack, "stayer", "stayer") == ("Active", "Not Available", "2096-05-01")
    stack.table("tenants").delete_item(Key=payment_key("stayer", "new"))
    stack.settle()
    assert statuses(stack, "stayer", "stayer") == ("Active", "Not Available", "2095-05-01")
    (receipt,) = stack.messages_to("+13035550101")
    assert "1 Jun 2096" in receipt


def test_new_messages_heed_old_blocks_and_repair_delivers_the_history(stack):
    writes.message(stack, "flat", 2, "ada", "From after the switch")
    assert writes.thread(stack, "bo", "flat") == ["From after the switch"]
    assert writes.thread(stack, "cy", "flat") == []
    texts = stack.emulator.texts()
    stack.run("verify", "--repair")
    assert writes.thread(stack, "bo", "flat") == ["From after the switch", "From before the stack"]
    assert writes.thread(stack, "cy", "flat") == ["From before the stack"]
    assert stack.emulator.texts() == texts


def test_status_sees_that_the_owner_has_replaced_the_stream(stack):
    def states():
        rows = stack.json("status", expect=None)["functions"]
        return {row["function"]: row["state"] for row in rows}

    assert states()["FanOutMessage"] == "Enabled"
    stack.table("chats").update(StreamSpecification={"StreamEnabled": False})
    assert states()["FanOutMessage"] == "on a stream that has ended"
