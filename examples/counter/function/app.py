"""Keep a count of its likes on each post."""

from afterwrite.reactions import Items, Reactions, Total

posts = Items("POSTS_TABLE", key="id")
likes = Items("LIKES_TABLE", key=("postId", "userId"))

handler = Reactions(
    Total("likes", of=likes, onto=posts, by="postId"),
)
