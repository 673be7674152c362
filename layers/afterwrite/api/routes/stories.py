"""Stories."""

from typing import Annotated

from aws_lambda_powertools.event_handler.router import APIGatewayHttpRouter
from pydantic import Field
from typing_extensions import TypedDict

from afterwrite.api.ids import Id
from afterwrite.api.inputs import Input, LongText, Me, Tables
from afterwrite.api.paging import PAGE, Cursor, Limit, Page, Paging
from afterwrite.api.repeats import First
from afterwrite.api.values import shaped
from afterwrite.chat.people.stories import Stories

router = APIGatewayHttpRouter()


class NewStory(Input):
    text: Annotated[LongText, Field(min_length=1)]


class Story(TypedDict):
    id: str
    author: str
    text: str
    postedAt: str
    expiresAt: int


@router.post("/story", summary="Show a story to your friends for 24 hours", status_code=201)
def post_story(body: NewStory, me: Me, tables: Tables, first: First) -> Story:
    stories = Stories(tables, me)
    story = stories.as_posted(first["id"], body.text) if first else stories.post(body.text)
    return shaped(Story, story.to_item())


@router.delete("/story/<id>", summary="Delete your story", status_code=204)
def delete_story(id: Id, me: Me, tables: Tables) -> None:
    Stories(tables, me).delete(id)


@router.get("/story", summary="Your own and your friends' stories, newest first")
def list_stories(
    me: Me, tables: Tables, paging: Paging, limit: Limit = PAGE, cursor: Cursor = None
) -> Page[Story]:
    return paging.of_items(Stories(tables, me).feed, limit, cursor)
