"""Chats, their members and their admins."""

from contextlib import suppress
from functools import partial
from typing import Annotated, Any, NotRequired

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.params import Header, Query
from aws_lambda_powertools.event_handler.router import APIGatewayHttpRouter
from pydantic import Field
from typing_extensions import TypedDict

from afterwrite.api.erasure import jobs
from afterwrite.api.ids import Id, Uncut
from afterwrite.api.inputs import LONGEST_ID_BYTES, Input, Me, Name, Tables, within
from afterwrite.api.paging import PAGE, Cursor, Limit, Page, Paging
from afterwrite.api.repeats import First
from afterwrite.api.routes.users import Person, with_profiles
from afterwrite.api.values import shaped
from afterwrite.chat.people.admins import Admin
from afterwrite.chat.people.chats import Chats, Kind
from afterwrite.chat.people.directory import Directory
from afterwrite.chat.people.invitations import Invitations
from afterwrite.chat.people.membership import Membership
from afterwrite.chat.people.threads import completed
from afterwrite.chat.tables import ChatTables
from afterwrite.core.items import Item
from afterwrite.core.refusals import Invalid, NotFound
from afterwrite.trips.etags import etag_of, matches

router = APIGatewayHttpRouter()


class NewChat(Input):
    type: Kind
    members: list[Annotated[str, within(LONGEST_ID_BYTES)]] = Field([], max_length=1000)
    name: Name | None = None


class ChatFields(Input):
    read_only = (
        *("id", "type", "admin", "partner", "readThrough", "clearedThrough"),
        *("muted", "mutedUntil", "mutedAt"),
    )

    name: Name | None = None


class Chat(TypedDict):
    """`admin` is there if you are one, and `partner` for a private chat.

    The rest are your own markers, once you have set them.
    """

    id: str
    type: Kind
    name: NotRequired[str]
    admin: NotRequired[bool]
    partner: NotRequired[Person]
    readThrough: NotRequired[str]
    clearedThrough: NotRequired[str]
    muted: NotRequired[bool]
    mutedUntil: NotRequired[str | None]
    mutedAt: NotRequired[str]


class Member(Person):
    """A public profile, with `admin` if they are one."""

    admin: NotRequired[bool]


IfNoneMatch = Annotated[
    str | None, Header(alias="If-None-Match", description="The ETag that you have, for a 304.")
]
_A_CHAT: Any = {"application/json": {"schema": {"$ref": "#/components/schemas/Chat"}}}


@router.post(
    "/chat",
    summary="Open a chat",
    status_code=201,
    responses={
        200: {"description": "The private chat that you two already have", "content": _A_CHAT},
        201: {"description": "A new chat", "content": _A_CHAT},
    },
)
def create_chat(body: NewChat, me: Me, tables: Tables, first: First) -> Response[Chat]:
    if first is None:
        chat_id, is_new = _open(body, me, tables)
    else:
        chat_id, is_new = first["id"], first.get("isNew", True)
    chat = _chat_or({"id": chat_id, "type": body.type}, me, tables)
    return Response(201 if is_new else 200, "application/json", chat)


@router.get("/chat", summary="The chats that you are in")
def list_chats(
    me: Me, tables: Tables, paging: Paging, limit: Limit = PAGE, cursor: Cursor = None
) -> Page[Chat]:
    complete = partial(completed, tables, me)
    return paging.of_items(Membership(tables, me).chats, limit, cursor, complete=complete)


@router.get("/chat/<id>", summary="One chat")
def get_chat(id: Id, me: Me, tables: Tables) -> Chat:
    (chat,) = completed(tables, me, [Membership(tables, me).chat(id)])
    return shaped(Chat, chat)


@router.put("/chat/<id>", summary="Rename a group, as its admin")
def update_chat(id: Id, body: ChatFields, me: Me, tables: Tables, first: First) -> Chat:
    if first is None:
        admin, name = Admin(tables, me, id), body.name or None
        chat = admin.chat()
        # Sending back the name that one sees changes nothing, as a block may show others another.
        if "name" in body.model_fields_set and name != chat.get("name"):
            admin.rename(name)
    return _chat_or({"id": id, "type": "group"}, me, tables)


@router.delete("/chat/<id>", summary="Delete a group for everyone, as its admin", status_code=204)
def delete_chat(id: Id, me: Me, tables: Tables, _uncut: Uncut) -> None:
    admin = Admin(tables, me, id)
    admin.chat()  # only an admin may queue the job
    jobs.erase_chat_once_deleted(tables, id)
    admin.delete_config()


@router.get("/chat/<id>/member", summary="Who is in a chat")
def list_members(
    id: Id,
    me: Me,
    tables: Tables,
    paging: Paging,
    limit: Limit = PAGE,
    cursor: Cursor = None,
    if_none_match: IfNoneMatch = None,
) -> Response[Page[Member]]:
    members = partial(Membership(tables, me).members, id)
    complete = partial(with_profiles, tables, me)
    page = paging.of_items(members, limit, cursor, by="username", complete=complete)
    status = 304 if if_none_match and matches(if_none_match, dict(page)) else 200
    return Response(status, "application/json", page, {"ETag": etag_of(dict(page))})


@router.put("/chat/<id>/member/<username>", summary="Add someone to a group", status_code=204)
def add_member(id: Id, username: Id, me: Me, tables: Tables) -> None:
    Invitations(tables, me).invite(id, Directory(tables).existing(username))


@router.delete(
    "/chat/<id>/member/<username>",
    summary="Leave a chat or, as its admin, remove someone",
    status_code=204,
)
def remove_member(
    id: Id,
    username: Id,
    me: Me,
    tables: Tables,
    for_good: Annotated[bool, Query(alias="doNotInvite", description="Stay out.")] = False,
) -> None:
    member = _member_named(tables, id, username)
    if member == me:
        Invitations(tables, me).leave(id, for_good=for_good)
    else:
        Admin(tables, me, id).remove(member)


@router.put("/chat/<id>/admin/<username>", summary="Make a member an admin", status_code=204)
def add_admin(id: Id, username: Id, me: Me, tables: Tables) -> None:
    Admin(tables, me, id).set_admin(_member_named(tables, id, username), True)


@router.delete("/chat/<id>/admin/<username>", summary="Make an admin a member", status_code=204)
def remove_admin(id: Id, username: Id, me: Me, tables: Tables) -> None:
    Admin(tables, me, id).set_admin(_member_named(tables, id, username), False)


@router.put("/chat/<id>/do-not-invite", summary="Let nobody add you to a chat", status_code=204)
def refuse_invites(id: Id, me: Me, tables: Tables) -> None:
    Invitations(tables, me).set_do_not_invite(id, True)


@router.delete("/chat/<id>/do-not-invite", summary="Let others add you again", status_code=204)
def allow_invites(id: Id, me: Me, tables: Tables) -> None:
    Invitations(tables, me).set_do_not_invite(id, False)


def _open(body: NewChat, me: str, tables: ChatTables) -> tuple[str, bool]:
    """The chat's id, and whether it is new."""
    others = set()
    for number, user in enumerate(Directory(tables).find_all(body.members)):
        if user is None or user == me:
            raise Invalid("must be an existing user other than you", f"members.{number}")
        others.add(user)
    if body.type == "group":
        return Invitations(tables, me).open_group(body.name, sorted(others)), True
    if len(others) != 1:
        raise Invalid("must name exactly one other person for a private chat", "members")
    return Invitations(tables, me).open_private(body.name, others.pop())


def _chat_or(bare: Item, me: str, tables: ChatTables) -> Chat:
    """The chat as it is now. A repeat may come from someone who is no longer in it."""
    with suppress(NotFound):
        return get_chat(bare["id"], me, tables)
    return shaped(Chat, bare)


def _member_named(tables: ChatTables, chat_id: str, typed: str) -> str:
    """A member whom another app wrote may have no profile."""
    if Chats(tables.chats).is_member(chat_id, typed):
        return typed
    return Directory(tables).find(typed) or typed
