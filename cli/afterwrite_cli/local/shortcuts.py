"""Work that ministack's DynamoDB does over and over, done once. No reply changes."""

from functools import lru_cache
from typing import Any

from ministack.services import _dynamodb_keywords, dynamodb


def install() -> None:
    remember = lru_cache(maxsize=1000)
    dynamodb._tokenize = remember(dynamodb._tokenize)
    dynamodb._condition_syntax_error = remember(dynamodb._condition_syntax_error)
    _dynamodb_keywords._tokenize = remember(_dynamodb_keywords._tokenize)
    _parse_each_statement_once()
    _compare_partitions_directly()


def _parse_each_statement_once() -> None:
    """A statement in a batch is parsed to be checked, and at once again to be run."""
    parse = dynamodb._parse_partiql
    last: tuple[Any, Any, Any] = (None, None, None)

    def parse_once(statement: str, parameters: Any) -> Any:
        nonlocal last
        known = last
        if known[0] is not statement or known[1] is not parameters:
            last = known = (statement, parameters, parse(statement, parameters))
        return known[2]

    dynamodb._parse_partiql = parse_once


def _compare_partitions_directly() -> None:
    """A query runs its key condition through an interpreter for each item in the partition."""
    evaluate = dynamodb._evaluate_condition

    def evaluate_quickly(expression: str, item: Any, values: Any, names: Any, **slot: str) -> Any:
        is_plain = expression == "#n0 = :v0" and names.get("#n0") in item
        if is_plain and item[names["#n0"]] == values.get(":v0"):
            return True
        return evaluate(expression, item, values, names, **slot)

    dynamodb._evaluate_condition = evaluate_quickly
