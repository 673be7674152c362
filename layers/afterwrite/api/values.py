"""Convert JSON values to what DynamoDB can hold, and back."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any, TypeVar, cast

from afterwrite.core.items import as_json_value
from afterwrite.core.refusals import Invalid

T = TypeVar("T")

DEEPEST = 16
_LONGEST_NAME_BYTES = 255
_DIGITS = 38
_EXPONENTS = range(-130, 126)


def check_storable(value: object, path: tuple[str, ...] = ()) -> None:
    """Refuse a value that DynamoDB could not store, and name its field."""
    field = ".".join(path) or "body"
    if len(path) > DEEPEST:
        raise Invalid(f"is nested more than {DEEPEST} deep", field)
    if isinstance(value, str):
        _size(value, field)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        number = Decimal(repr(value))
        digits = len(number.as_tuple().digits)
        if not number.is_finite() or digits > _DIGITS or number.adjusted() not in _EXPONENTS:
            raise Invalid(f"must have at most {_DIGITS} digits, between 1e-130 and 1e126", field)
    elif isinstance(value, list):
        for number_in_list, inner in enumerate(value):
            check_storable(inner, (*path, str(number_in_list)))
    elif isinstance(value, dict):
        for name, inner in value.items():
            if not 0 < _size(name, field) <= _LONGEST_NAME_BYTES:
                raise Invalid(f"must have names of 1 to {_LONGEST_NAME_BYTES} bytes", field)
            check_storable(inner, (*path, name))


def stored(value: Any) -> Any:
    """Convert a value for DynamoDB. A float becomes its shortest decimal: 48.8584 stays so."""
    if isinstance(value, dict):
        return {name: stored(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [stored(inner) for inner in value]
    return Decimal(repr(value)) if isinstance(value, float) else value


def shaped(shape: type[T], item: Mapping[str, Any]) -> T:
    """Give an item as a reply. The resolver checks it against `shape`, and drops the rest."""
    return cast(T, as_json_value(item))


def _size(text: str, field: str) -> int:
    try:
        return len(text.encode())
    except UnicodeEncodeError:
        raise Invalid("holds half of a surrogate pair", field) from None
