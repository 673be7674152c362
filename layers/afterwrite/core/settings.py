"""Settings from a function's environment. A wrong one fails under its parameter's name."""

import os
from collections.abc import Mapping
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.alias_generators import to_pascal

from afterwrite.core.errors import BadSetting, explain


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not an IANA time zone such as Africa/Lagos") from None


TimeZone = Annotated[ZoneInfo, BeforeValidator(_zone)]


class Settings(BaseModel):
    """The field `time_zone` is the variable TIME_ZONE, set by the parameter TimeZone."""

    model_config = ConfigDict(
        alias_generator=to_pascal, validate_by_name=True, frozen=True, defer_build=True
    )

    @classmethod
    def load(cls, environment: Mapping[str, str] = os.environ) -> Self:
        names = cls.model_fields
        return cls.from_parameters(
            {to_pascal(name): environment.get(name.upper()) for name in names}
        )

    @classmethod
    def from_parameters(cls, given: Mapping[str, str | None]) -> Self:
        """An empty value is an unset one, as CloudFormation has no other way to say so."""
        try:
            return cls.model_validate({name: value for name, value in given.items() if value})
        except ValidationError as error:
            raise BadSetting(explain(error)) from None
