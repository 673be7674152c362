"""Items as other programs write them: by plain boto3, with none of our code.

Leases end in the 2090s, so that they hold on any day that the tests run.
"""

from datetime import UTC, datetime


def epoch(day):
    return int(datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp())


def tenant_key(name):
    return {"PK": f"tenant#id={name}", "SK": f"profile#id={name}"}


def property_key(name):
    return {"PK": f"property#id={name}", "SK": f"property#id={name}"}


def payment_key(tenant, name="1"):
    return {"PK": f"tenant#id={tenant}", "SK": f"payment#id={name}"}


def tenant(name, phone, **others):
    indexed = {"GSI1PK": f"tenant#id={name}", "GSI2PK": "type#Tenant"}
    details = {"id": name, "name": name, "phone": phone, "status": "NotActive"}
    return tenant_key(name) | indexed | {"Type": "Tenant"} | details | others


def home(name, **others):
    details = {"id": name, "address": f"{name} Street", "status": "Available"}
    return property_key(name) | {"GSI1PK": "type#Property", "Type": "Property"} | details | others


def payment(tenant, home, name="1", paid=None, until="2091-03-15", **others):
    paid = paid or str(datetime.now(UTC).date())
    item = payment_key(tenant, name) | {"GSI1PK": f"tenant#id={tenant}", "Type": "Payment"}
    item |= {"tenantId": tenant, "amount": 1200, "paidOn": epoch(paid), "expiresOn": epoch(until)}
    return item | ({"propertyId": home} if home else {}) | others


def put(stack, *items, table="tenants"):
    """And wait for the effects."""
    with stack.table(table).batch_writer() as batch:
        for item in items:
            batch.put_item(item)
    stack.settle()


def read(stack, key):
    return stack.table("tenants").get_item(Key=key)["Item"]


def statuses(stack, tenant, home):
    """The tenant's status, the property's status, and notifyOn."""
    profile = read(stack, tenant_key(tenant))
    seconds = profile.get("notifyOn")
    notify_on = seconds and datetime.fromtimestamp(int(seconds), UTC).date().isoformat()
    return profile["status"], read(stack, property_key(home))["status"], notify_on


def chat_items(chat_id, *members):
    config = {"PartitionKey": chat_id, "SortKey": "config", "type": "group"}
    return [config, *({"PartitionKey": chat_id, "SortKey": f"member_{m}"} for m in members)]


def message_item(chat_id, second, sender, text):
    key = f"message_2026-01-15T10:00:{second:02}.000Zid"
    return {"PartitionKey": chat_id, "SortKey": key, "sender": sender, "text": text}


def chat(stack, chat_id, *members):
    put(stack, *chat_items(chat_id, *members), table="chats")


def message(stack, *details):
    put(stack, message_item(*details), table="chats")


def inbox(stack, user):
    return [(t["chatId"], t["snippet"], t["unread"]) for t in stack.json("inbox", user)]


def thread(stack, user, chat_id):
    return [copy["text"] for copy in stack.json("inbox", user, "--chat", chat_id)]
