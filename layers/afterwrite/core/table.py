"""One DynamoDB table, in plain values. Reads are consistent unless they go through an index."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import partial, reduce
from itertools import chain
from operator import and_, attrgetter
from typing import Any

from boto3.dynamodb.conditions import Attr, ConditionBase, ConditionExpressionBuilder
from botocore.exceptions import ClientError

from afterwrite.core import aws
from afterwrite.core.batching import Unfinished, chunked, in_parallel, until_done
from afterwrite.core.changes import version_at
from afterwrite.core.errors import BadRecord, error_code
from afterwrite.core.items import Item, from_wire, to_wire

Action = dict[str, Any]

_KEYS_A_REQUEST = 100


@dataclass(frozen=True)
class Page:
    items: list[Item]
    next: Item | None


def as_read(item: Item, *names: str) -> ConditionBase:
    """These attributes are still as in `item`: equal, or still absent."""
    tests = (
        Attr(name).eq(item[name]) if name in item else Attr(name).not_exists() for name in names
    )
    return reduce(and_, tests)


def call_dynamodb(operation: str, **request: Any) -> Any:
    return getattr(aws.client("dynamodb"), operation)(**request)


@dataclass(frozen=True)
class Table:
    """Conditional writes return whether they applied.

    False can also mean that this very write applied, its reply was lost, and the SDK repeated it.
    """

    name: str

    def get(self, key: Item) -> Item | None:
        reply = self._get(key)
        return from_wire(reply["Item"]) if "Item" in reply else None

    def get_many(self, keys: Iterable[Item]) -> list[Item]:
        """Those that exist, in no order."""
        return get_across({self: keys})[self]

    def pages(
        self,
        match: ConditionBase | None = None,
        *,
        where: ConditionBase | None = None,
        index: str | None = None,
        after: Item | None = None,
        page_size: int | None = None,
        descending: bool = False,
        segment: Sequence[int] = (),  # of a parallel scan: its number, and how many there are
    ) -> Iterator[Page]:
        """Query, or scan when there is no key to `match`. A page may be empty and not the last."""
        request = self._request(KeyConditionExpression=match, FilterExpression=where)
        request |= {"IndexName": index} if index else {"ConsistentRead": True}
        if page_size:
            request["Limit"] = page_size
        if descending:
            request["ScanIndexForward"] = False
        if segment:
            request["Segment"], request["TotalSegments"] = segment
        while True:
            if after:
                request["ExclusiveStartKey"] = to_wire(after)
            page = _page(call_dynamodb("scan" if match is None else "query", **request))
            after = page.next
            yield page
            del page  # so that two pages are never in memory together
            if after is None:
                return

    def items(self, match: ConditionBase | None = None, **options: Any) -> Iterator[Item]:
        """The items of `pages`, fetched as they are needed."""
        return chain.from_iterable(map(attrgetter("items"), self.pages(match, **options)))

    def put(self, item: Item, when: ConditionBase | None = None) -> bool:
        return _applied("put_item", self.putting(item, when)["Put"])

    def update(
        self,
        key: Item,
        values: Mapping[str, Any],
        when: ConditionBase | None = None,
    ) -> bool:
        """Set each of `values`, removing those that are None. Creates the item if `when` allows."""
        return _applied("update_item", self.updating(key, values, when)["Update"])

    def add(self, key: Item, attribute: str, amount: int) -> int:
        """The new total. A repeated call adds twice, so use it only where that does no harm."""
        request = {"TableName": self.name, "Key": to_wire(key), "UpdateExpression": "ADD #n :n"}
        _with_placeholders(request, {"#n": attribute}, {":n": amount})
        reply = call_dynamodb("update_item", ReturnValues="UPDATED_NEW", **request)
        return int(from_wire(reply["Attributes"])[attribute])

    def delete(self, key: Item, when: ConditionBase | None = None) -> bool:
        return _applied("delete_item", self.deleting(key, when)["Delete"])

    def put_many(self, items: Iterable[Item]) -> None:
        self._write_many({"PutRequest": {"Item": to_wire(item)}} for item in items)

    def delete_many(self, keys: Iterable[Item]) -> None:
        self._write_many({"DeleteRequest": {"Key": to_wire(key)}} for key in keys)

    def repair_version(self, any_key: Item) -> str:
        """A version for what is read next: below every later write, by DynamoDB's own clock."""
        now = parsedate_to_datetime(self._get(any_key)["ResponseMetadata"]["HTTPHeaders"]["date"])
        return version_at(int(now.timestamp()) - 1)  # a record's creation time is approximate

    # The same writes, as actions for `transact`.

    def putting(self, item: Item, when: ConditionBase | None = None) -> Action:
        return {"Put": self._request(ConditionExpression=when) | {"Item": to_wire(item)}}

    def updating(
        self, key: Item, values: Mapping[str, Any], when: ConditionBase | None = None
    ) -> Action:
        request = self._request(ConditionExpression=when) | {"Key": to_wire(key)}
        numbered = list(enumerate(values.items()))
        names = {f"#u{n}": name for n, (name, _) in numbered}
        kept = {f":u{n}": value for n, (_, value) in numbered if value is not None}
        clauses = {
            "SET": [f"#u{n} = :u{n}" for n, (_, value) in numbered if value is not None],
            "REMOVE": [f"#u{n}" for n, (_, value) in numbered if value is None],
        }
        request["UpdateExpression"] = " ".join(
            f"{verb} {', '.join(parts)}" for verb, parts in clauses.items() if parts
        )
        return {"Update": _with_placeholders(request, names, kept)}

    def deleting(self, key: Item, when: ConditionBase | None = None) -> Action:
        return {"Delete": self._request(ConditionExpression=when) | {"Key": to_wire(key)}}

    def checking(self, key: Item, when: ConditionBase) -> Action:
        return {"ConditionCheck": self._request(ConditionExpression=when) | {"Key": to_wire(key)}}

    def _get(self, key: Item) -> Any:
        return call_dynamodb("get_item", TableName=self.name, Key=to_wire(key), ConsistentRead=True)

    def _write_many(self, writes: Iterable[Item]) -> None:
        def send(pending: Sequence[Item]) -> Sequence[Item]:
            reply = call_dynamodb("batch_write_item", RequestItems={self.name: list(pending)})
            return list(reply.get("UnprocessedItems", {}).get(self.name, []))

        in_parallel(lambda chunk: until_done(send, chunk), chunked(writes, 25))

    def _request(self, **conditions: ConditionBase | None) -> dict[str, Any]:
        request: dict[str, Any] = {"TableName": self.name}
        builder = ConditionExpressionBuilder()
        for field, condition in conditions.items():
            if condition is not None:
                built = builder.build_expression(condition, field == "KeyConditionExpression")
                request[field] = built.condition_expression
                _with_placeholders(
                    request, built.attribute_name_placeholders, built.attribute_value_placeholders
                )
        return request


def get_across(wanted: Mapping[Table, Iterable[Item]]) -> dict[Table, list[Item]]:
    """The items that exist, in no order. One request reads from all the tables."""
    found: dict[str, list[Item]] = {table.name: [] for table in wanted}
    fetch = partial(_fetch_into, found)
    in_parallel(partial(until_done, fetch), chunked(_named_keys(wanted), _KEYS_A_REQUEST))
    return {table: found[table.name] for table in wanted}


def _named_keys(wanted: Mapping[Table, Iterable[Item]]) -> list[tuple[str, Item]]:
    distinct = {
        (table.name, frozenset(key.items())): (table.name, to_wire(key))
        for table, keys in wanted.items()
        for key in keys
    }
    return list(distinct.values())


def _fetch_into(
    found: Mapping[str, list[Item]], keys: Sequence[tuple[str, Item]]
) -> list[tuple[str, Item]]:
    """Gives the keys that DynamoDB left unread."""
    request: dict[str, Item] = {}
    for name, key in keys:
        request.setdefault(name, {"Keys": [], "ConsistentRead": True})["Keys"].append(key)
    reply = call_dynamodb("batch_get_item", RequestItems=request)
    for name, items in reply.get("Responses", {}).items():
        found[name].extend(map(from_wire, items))
    left = reply.get("UnprocessedKeys", {})
    return [(name, key) for name, its in left.items() for key in its.get("Keys", [])]


def transact(*actions: Action) -> bool:
    """All of the actions or none. False if a condition failed."""
    if len(actions) == 1 and "Put" in actions[0]:  # the same, at half the price
        return _applied("put_item", actions[0]["Put"])
    try:
        call_dynamodb("transact_write_items", TransactItems=list(actions))
    except ClientError as error:
        if error_code(error) != "TransactionCanceledException":
            raise
        reasons: Any = error.response.get("CancellationReasons", [])
        codes = {reason.get("Code") for reason in reasons}
        if "ConditionalCheckFailed" in codes:
            return False
        if "ValidationError" in codes:
            raise BadRecord("DynamoDB refused a write of the transaction as invalid") from error
        raise Unfinished("the transaction met another write, or was throttled") from error
    return True


def _page(reply: Item) -> Page:
    after = from_wire(reply["LastEvaluatedKey"]) if "LastEvaluatedKey" in reply else None
    return Page([from_wire(item) for item in reply["Items"]], after)


def _applied(operation: str, request: Mapping[str, Any]) -> bool:
    try:
        call_dynamodb(operation, **request)
    except ClientError as error:
        if error_code(error) == "ConditionalCheckFailedException":
            return False
        raise
    return True


def _with_placeholders(
    request: dict[str, Any], names: Mapping[str, str], values: Mapping[str, Any]
) -> dict[str, Any]:
    request.setdefault("ExpressionAttributeNames", {}).update(names)
    if values:  # DynamoDB refuses an empty map
        request.setdefault("ExpressionAttributeValues", {}).update(to_wire(values))
    return request
