"""Requests, items read and capacity units, by DynamoDB's billing rules."""

from collections import Counter
from math import ceil

from afterwrite_prove.calls import Answer, Call, Reply
from afterwrite_prove.names import Json
from afterwrite_prove.services.tables import Tables, size_of

_READS = {"GetItem", "BatchGetItem", "TransactGetItems", "Query", "Scan"}
_INDEXES = ("GlobalSecondaryIndexes", "LocalSecondaryIndexes")


def measured(tables: Tables, call: Call, answer: Answer) -> tuple[Reply, Counter[str]]:
    """The answer, and what it cost."""
    before = {table: len(changes) for table, changes in tables.changes.items()}
    reply = answer(call)
    used: Counter[str] = Counter()
    if call.service != "dynamodb" or call.operation.endswith(("Table", "Tables")):
        return reply, used
    if call.operation in _READS:
        used.update(_read(tables, call) if reply[0] == 200 else {})
    elif all(action.endswith("Select") for action, _ in call.permissions()):
        items = reply[1].get("Items") or [r.get("Item") for r in reply[1].get("Responses", [])]
        used.update({"items read": sum(map(bool, items)), "read units": max(1, len(items))})
    else:
        used["write units"] = _written(tables, call, before)
    return reply, used


def _read(tables: Tables, call: Call) -> Json:
    request = call.request
    if call.operation in ("Query", "Scan"):
        items = [item for page in tables.pages for item in page]
        index = _index(tables, request["TableName"], request.get("IndexName"))
        size = sum(size_of(_projected(tables, request["TableName"], index, i)) for i in items)
        return {"items read": len(items), "read units": _read_units(size, request)}
    gets = [action["Get"] for action in request.get("TransactItems", [])] or [request]
    if "RequestItems" in request:
        asked = request["RequestItems"].items()
        gets = [its | {"TableName": t, "Key": key} for t, its in asked for key in its["Keys"]]
    found = [tables.stored(get["TableName"], get["Key"]) for get in gets]
    units = sum(_read_units(size_of(item), get) for item, get in zip(found, gets, strict=True))
    factor = 4 if "TransactItems" in request else 1  # twice a consistent read
    return {"items read": sum(map(bool, found)), "read units": units * factor}


def _read_units(size: int, request: Json) -> float:
    return max(1, ceil(size / 4096)) * (1 if request.get("ConsistentRead") else 0.5)


def _written(tables: Tables, call: Call, before: dict[str, int]) -> int:
    request = call.request
    made = [(t, change) for t, its in tables.changes.items() for change in its[before.get(t, 0) :]]
    batch = [write for writes in request.get("RequestItems", {}).values() for write in writes]
    fields = ("Statements", "TransactStatements", "TransactItems")
    actions = next((request[field] for field in fields if field in request), batch or [request])
    in_table = len(actions) - len(made)  # a write that is refused, or changes nothing, costs too
    in_indexes = 0
    for table, (_, old, new) in made:
        in_table += ceil(max(size_of(old), size_of(new)) / 1024)
        for kind in _INDEXES:
            for index in tables.definitions[table].get(kind, []):
                in_indexes += _index_units(tables, table, index, old or {}, new or {})
    return in_table * (2 if "Transact" in call.operation else 1) + in_indexes


def _index_units(tables: Tables, table: str, index: Json, old: Json, new: Json) -> int:
    keys = [[image.get(key["AttributeName"]) for key in index["KeySchema"]] for image in (old, new)]
    entries = [_projected(tables, table, index, image) for image in (old, new)]
    costs = [ceil(size_of(e) / 1024) for e, key in zip(entries, keys, strict=True) if all(key)]
    if keys[0] != keys[1]:
        return sum(costs)
    return max(costs, default=0) if entries[0] != entries[1] else 0


def _index(tables: Tables, table: str, name: str | None) -> Json | None:
    indexes = (index for kind in _INDEXES for index in tables.definitions[table].get(kind, []))
    return next((index for index in indexes if index["IndexName"] == name), None)


def _projected(tables: Tables, table: str, index: Json | None, item: Json) -> Json:
    if index is None or index["Projection"]["ProjectionType"] == "ALL":
        return item
    names = {*tables.key_names(table), *index["Projection"].get("NonKeyAttributes", [])}
    names |= {key["AttributeName"] for key in index["KeySchema"]}
    return {name: value for name, value in item.items() if name in names}
