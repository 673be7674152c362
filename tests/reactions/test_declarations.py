"""A wrong declaration is refused with its cure, and a rule can be tested with no AWS."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import AliasPath, BaseModel, Field

from afterwrite.reactions import BadDeclaration, Copy, Items, Model, Once, Reactions, Rows, Total
from afterwrite.reactions.items import decode, encode

users = Items("USERS_TABLE", key="id")
posts = Items("POSTS_TABLE", key="id")


class Post(Model):
    author_id: str
    draft: bool = False


def author_if_public(post: Post):
    return None if post.draft else post.author_id


async def never_awaited(post: Post):
    return post


def never_iterated(post: Post):
    yield post


def count(attribute="posts", **changed):
    return Total(attribute, **{"of": posts, "onto": users, "by": "authorId"} | changed)


def once(**changed):
    return Once("tell", **{"of": posts, "do": author_if_public} | changed)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: Items("my-posts", key="id"), "variable that holds the table's name"),
        (lambda: Items("POSTS", key=("a", "b", "c")), "one or two"),
        (lambda: Items("POSTS", key="id", where=lambda item: True), "is a dict"),
        (lambda: count(of="Posts"), "`of` of posts must be an Items"),
        (lambda: count(by=lambda post: post["authorId"]), "not a lambda"),
        (lambda: count(add=2), "Give an attribute's name, or a function"),
        (lambda: count("my posts"), "cannot name a reaction"),
        (lambda: once(do=never_awaited), "is async"),
        (lambda: once(when=never_awaited), "is async"),
        (lambda: once(do=never_iterated), "has a yield"),
        (lambda: once(on="insert"), "is one of: write, delete"),
        (lambda: once(at_least_once=True), "must take a second parameter"),
        (lambda: Reactions([count()]), "takes Total, Copy, Rows and Once"),
        (lambda: Reactions(count("id")), "as that is a key"),
        (lambda: Reactions(count(), count(onto=posts)), "Two reactions are named posts"),
        (lambda: Reactions(count(), count(name="other")), "undo each other's writes"),
        (lambda: Reactions(count(onto=posts, add="posts")), "posts feeds posts"),
        (lambda: Reactions(Rows("r", of=posts, into=posts, rule=author_if_public)), "r feeds r"),
        (
            lambda: Reactions(
                count("score", add="rank"),
                Copy("rank", of=users, value="score", onto=posts, by="authorId"),
            ),
            "without end: score feeds rank feeds score",
        ),
    ],
)
def test_it_is_refused(declare, message):
    with pytest.raises(BadDeclaration, match=message):
        declare()


def test_kinds_of_item_in_one_table_are_no_cycle_and_feeders_come_first():
    comments, articles, authors = (
        Items("APP_TABLE", key=("PK", "SK"), where={"SK": kind})
        for kind in ("COMMENT#*", "article", "author")
    )
    handler = Reactions(
        Total("n", name="second", of=articles, onto=authors, by=("author", "kind"), add="n"),
        Total("n", name="first", of=comments, onto=articles, by=("PK", "kind"), add="n"),
    )
    assert list(handler.reactions) == ["first", "second"]


def test_a_rule_reads_its_models_aliases():
    class Nested(BaseModel):
        author: str = Field(validation_alias=AliasPath("meta", "author"))

    def author(post: Nested):
        return post.author

    assert count(by=author).of_items([{"meta": {"author": "ada"}}]) == {"ada": 1}


def test_rules_can_be_tested_with_no_aws_and_no_variables():
    items = [{"authorId": "ada"}, {"authorId": "ada", "draft": True}, {"authorId": "bob"}]
    assert count(by=author_if_public).of_items(items) == {"ada": 1, "bob": 1}
    public, draft, _ = items
    assert once(when=author_if_public).fires(draft, public)
    assert not once(when=author_if_public).fires(public, public)
    assert once(on="expiry").fires(public, None, expired=True)
    assert not once(on="expiry").fires(public, None)


@given(st.text('é#%"\\ a') | st.binary() | st.integers(-(10**37), 10**37).map(Decimal))
def test_a_key_is_encoded_without_loss(value):
    assert decode(encode({"id": value})) == {"id": value}


def test_equal_numbers_are_one_key():
    assert encode({"id": Decimal("100.0")}) == encode({"id": Decimal("1E2")})
