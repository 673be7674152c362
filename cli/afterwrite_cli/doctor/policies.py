"""Read a resource's own policy, which no AWS call will evaluate for us."""

from fnmatch import fnmatchcase
from typing import Any

from afterwrite.core.items import Item


def allows(policy: Item, principal: tuple[str, str], action: str) -> bool:
    """Say whether a statement allows the action and none denies it. Conditions are taken to hold.

    `principal` is a kind and a name, such as ("Service", "sns.amazonaws.com").
    """
    kind, name = principal

    def is_about_it(statement: Item) -> bool:
        whom = statement.get("Principal", {})
        names = _many(whom if whom == "*" else whom.get(kind, []))
        actions = (pattern.lower() for pattern in _many(statement.get("Action", [])))
        return bool({name, "*"} & set(names)) and any(
            fnmatchcase(action.lower(), pattern) for pattern in actions
        )

    statements = filter(is_about_it, _many(policy.get("Statement", [])))
    return {statement["Effect"] for statement in statements} == {"Allow"}


def _many(one_or_many: Any) -> list[Any]:
    return one_or_many if isinstance(one_or_many, list) else [one_or_many]
