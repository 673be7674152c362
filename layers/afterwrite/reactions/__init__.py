"""React to writes in your own tables: keep totals, copies and rows, and do things once.

    posts = Items("POSTS_TABLE", key="id")
    likes = Items("LIKES_TABLE", key=("postId", "userId"))
    handler = Reactions(Total("likes", of=likes, onto=posts, by="postId"))

docs/adding-a-reaction.md is the guide.
"""

from afterwrite.core.errors import BadRecord, TryAgain
from afterwrite.core.items import Model
from afterwrite.reactions.copies import Copy
from afterwrite.reactions.effects import Once, client
from afterwrite.reactions.handler import Reactions
from afterwrite.reactions.items import Items
from afterwrite.reactions.rows import Rows
from afterwrite.reactions.rules import BadDeclaration
from afterwrite.reactions.totals import Total

__all__ = [
    "BadDeclaration",
    "BadRecord",
    "Copy",
    "Items",
    "Model",
    "Once",
    "Reactions",
    "Rows",
    "Total",
    "TryAgain",
    "client",
]
