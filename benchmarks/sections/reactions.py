"""The library, on examples/blog. Peer is a transaction with a mark, and plain is Powertools."""

import time
from collections import Counter
from pathlib import Path

from afterwrite_cli.ops.backfill import Backfill
from benchmarks.effects import NotDone
from benchmarks.figures import Figure
from tests.reactions.projects import Blog

UNITS = ("requests", "read units", "write units")
SIZES = (10_000, 100_000)

_COUNTERS = (Path(__file__).parents[1] / "peers/counters.py").read_text()
_MAY_ADD = """            - Effect: Allow
              Action: dynamodb:UpdateItem
              Resource: !GetAtt Posts.Arn
"""
SIDES = (
    None,
    f"{_COUNTERS}\nhandler = with_a_transaction",
    f"{_COUNTERS}\nhandler = with_powertools",
)


def measure(_):
    batches, singles = zip(*map(likes, SIDES), strict=True)
    for work, sides in (("100 likes of one post", batches), ("One more like, at 100", singles)):
        yield from (Figure(work, unit, *(used[unit] for used in sides)) for unit in UNITS)
    yield from (Figure("A rename over 10,000 posts", *each) for each in rename(10_000).items())
    for size in SIZES:
        filling, one_more = backfill(size)
        yield from (Figure(f"A backfill of {size:,} likes", *each) for each in filling.items())
        yield from (Figure(f"One more like, at {size:,}", unit, one_more[unit]) for unit in UNITS)


def likes(code=None):
    """Count what 100 likes of one post use in one batch, and then what one more does."""
    with Blog(code, _MAY_ADD if code else "") as blog:
        blog.post("p")
        blog.settle()
        return _liking(blog, range(100), total=100), _liking(blog, ["one more"], total=101)


def rename(posts):
    """Rename the author of that many posts. Meanwhile, another user writes a post."""
    with Blog() as blog:
        for user in ("ada", "bob"):
            blog.user(user, user)
        for number in range(posts):
            blog.post(str(number))
        blog.settle()
        used, began, earlier = blog.meter(), time.time(), len(blog.records["Posts"])
        blog.update("Users", {"id": "ada"}, {"name": "Ada L"})
        while len(blog.records["Posts"]) - earlier < posts // 4 and blog.step():
            pass
        blog.post("other", "bob")
        written = time.time()
        while "authorName" not in blog.get("Posts", {"id": "other"}) and blog.step():
            pass
        waited = time.time() - written
        blog.settle()
        _require(Counter(blog.column("Posts", "authorName").values())["Ada L"] == posts)
        return {
            "posts a request": posts / used["requests"],
            "write units": used["write units"],
            "ms waiting for requests": 1000 * (time.time() - began),
            "ms that another's post waits meanwhile": 1000 * waited,
        }


def backfill(size):
    """Backfill that many likes of one post. Gives what it used, and what one more like does."""
    with Blog() as blog:
        blog.post("p")
        blog.like("p", *range(size))
        blog.lose_records()
        used, largest, before = blog.meter(), 0, 0
        for _ in Backfill(blog.operator, "React", segments=1).run():  # one invocation at a time
            largest, before = max(largest, used["items read"] - before), used["items read"]
        filling = {unit: used[unit] for unit in UNITS} | {"most items in one invocation": largest}
        _liking(blog, ["a warm function"], total=size + 1)
        return filling, _liking(blog, ["one more"], total=size + 2)


def _liking(blog, users, *, total):
    used = blog.meter()
    blog.like("p", *users)
    blog.settle()
    _require(blog.get("Posts", {"id": "p"})["likes"] == total)
    return Counter(used)


def _require(is_done):
    if not is_done:
        raise NotDone("the blog is not as it should be")
