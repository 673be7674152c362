"""Keep a blog's counts and authors' names, and welcome each new user once."""

import os

from afterwrite.reactions import Copy, Items, Model, Once, Reactions, Total, client

users = Items("USERS_TABLE", key="id")
posts = Items("POSTS_TABLE", key="id")
likes = Items("LIKES_TABLE", key=("postId", "userId"))


class NewUser(Model):
    id: str
    name: str | None = None
    email: str | None = None


def welcome(user: NewUser) -> None:
    client("sns").publish(TopicArn=os.environ["WELCOME_TOPIC"], Message=user.model_dump_json())


handler = Reactions(
    Total("likes", of=likes, onto=posts, by="postId"),
    Total("posts", of=posts, onto=users, by="authorId"),
    Copy("authorName", of=users, value="name", onto=posts, by="authorId"),
    Once("welcome", of=users, do=welcome),
)
