"""What routes are given: the caller, the tables, and the kinds of value that a client sends."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from aws_lambda_powertools.event_handler import Depends, Request
from aws_lambda_powertools.event_handler.openapi.params import Header
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from afterwrite.api.values import stored
from afterwrite.chat.people.directory import Directory
from afterwrite.chat.people.logins import Login
from afterwrite.chat.tables import ChatTables
from afterwrite.core.items import Item
from afterwrite.core.refusals import NotFound

LONGEST_ID_BYTES = 1000  # with its prefix, it still fits a sort key
LONGEST_SUB_BYTES = 255  # OpenID Connect's own limit


def within(most_bytes: int) -> AfterValidator:
    def check(text: str) -> str:
        if not 0 < len(text.encode()) <= most_bytes:
            raise ValueError(f"must be 1 to {most_bytes} bytes")
        return text

    return AfterValidator(check)


def sub_in(event: Mapping[str, Any]) -> str:
    """The caller's `sub`.

    The gateway has checked the token. Without its claims, this fails and nothing is served.
    """
    return str(event["requestContext"]["authorizer"]["jwt"]["claims"]["sub"])


def _sub(request: Request) -> str:
    return sub_in(request.resolved_event)


def _tables() -> ChatTables:
    return ChatTables.load()


Sub = Annotated[str, Depends(_sub)]
Tables = Annotated[ChatTables, Depends(_tables)]


def _login(sub: Sub, tables: Tables) -> Login:
    return Directory(tables).login(sub)


Caller = Annotated[Login, Depends(_login)]


def _username(caller: Caller) -> str:
    if caller.username:
        return caller.username
    raise NotFound("You have no username. Choose one with POST /user.", code="no_username")


Me = Annotated[str, Depends(_username)]

Name = Annotated[str, Field(max_length=500)]
LongText = Annotated[str, Field(max_length=40_000)]
IfMatch = Annotated[
    str | None, Header(alias="If-Match", description="The ETag that you read, or else 412.")
]


class Input(BaseModel):
    """A body. An unknown field is refused, but what was read can be changed and sent back."""

    model_config = ConfigDict(alias_generator=to_camel, strict=True, extra="forbid")
    read_only: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _without_read_only(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        return {name: value for name, value in body.items() if name not in cls.read_only}

    def sent(self) -> Item:
        """The fields that were sent, as a table holds them."""
        return dict(stored(self.model_dump(by_alias=True, exclude_unset=True)))
