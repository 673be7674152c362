"""A user's rule, and the attributes that it reads.

Knowing those lets the library skip a record that changes none of them, and refuse a cycle.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import AliasChoices, AliasPath, BaseModel

from afterwrite.core.items import Item

Spec = str | Sequence[str] | Callable[..., Any]  # an attribute's name, several, or a function


class BadDeclaration(Exception):
    """A reaction is declared wrongly. The message says what to change."""


class Rule(NamedTuple):
    reads: frozenset[str]
    apply: Callable[[Item], Any]


def rule_from(spec: Spec, argument: str) -> Rule:
    """Make a rule of what the user gave for this argument."""
    if callable(spec):
        reading = reader_for(spec, argument)
        return Rule(reading.reads, lambda item: spec(reading.apply(item)))
    if isinstance(spec, str):
        return Rule(frozenset([spec]), lambda item: item.get(spec))
    if isinstance(spec, Sequence) and spec and all(isinstance(name, str) for name in spec):
        return Rule(frozenset(spec), lambda item: tuple(map(item.get, spec)))
    raise BadDeclaration(f"`{argument}` is {spec!r}. Give an attribute's name, or a function.")


def reader_for(function: Callable[..., Any], argument: str) -> Rule:
    """Make a rule that turns an item into the model which `function` takes."""
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise BadDeclaration(
            f"The function for `{argument}` is async, and nothing would await it. "
            "Make it a plain `def`, which may call asyncio.run."
        )
    first = next(iter(inspect.signature(function, eval_str=True).parameters.values()), None)
    model = first.annotation if first else None
    if not (isinstance(model, type) and issubclass(model, BaseModel)):
        raise BadDeclaration(
            f"The function for `{argument}` must say which attributes it reads. Annotate its first "
            "parameter with a pydantic model, as in `def rule(post: Post)`, not a lambda."
        )
    names = frozenset(_attributes_of(model))
    return Rule(names, lambda item: model.model_validate(only(names, item)))


def only(names: frozenset[str], item: Item) -> Item:
    """Give the item's attributes that have these names."""
    return {name: value for name, value in item.items() if name in names}


def _attributes_of(model: type[BaseModel]) -> Iterator[str]:
    model.model_rebuild()  # a deferred model has yet to generate its aliases
    for name, field in model.model_fields.items():
        alias = field.validation_alias or name
        for choice in alias.choices if isinstance(alias, AliasChoices) else [alias]:
            yield str(choice.path[0]) if isinstance(choice, AliasPath) else choice
        if model.model_config.get("validate_by_name"):
            yield name
