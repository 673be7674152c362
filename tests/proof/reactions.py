"""Histories of a blog with all four kinds of reaction, and a model that recomputes from its items.

Some items are older than the function. On the second day every rule changes. Each day has a
backfill among its writes.
"""

from collections import Counter
from contextlib import suppress
from functools import partial

from botocore.exceptions import BotoCoreError, ClientError

from afterwrite.core.errors import TryAgain
from afterwrite.reactions import copies, totals
from afterwrite_cli.ops import backfill
from afterwrite_cli.output import Refusal
from afterwrite_prove.process.tasks import Died, Task
from afterwrite_prove.services.values import plain
from tests.proof.history import FIRST_DAY, Day
from tests.reactions.projects import Blog

FUNCTIONS = ("React",)
USERS, POSTS, TAGS = "abc", "pqrs", ("Tea", "tea", "Jam")
FORGED = 99  # what the app writes over one of our attributes

CODE = """
class User(Model):
    id: str
    name: str | None = None
class Post(Model):
    id: str
    tags: list[str] = []
class Like(Model):
    weight: int = 1
def spelled(text): return SPELLING(text)
def weight(like: Like): return WEIGHT(like.weight)
def name(user: User): return user.name and spelled(user.name)
def tag_rows(post: Post): return [{"tag": spelled(tag), "postId": post.id} for tag in post.tags]
def topic(post: Post): return spelled(post.tags[0]) if post.tags else None
def welcome(user: User): tell(f"welcome {user.id}")
def announce(post: Post, key: str): tell(f"announce {post.id} {key}")
def archive(post: Post, key: str): tell(f"archive {post.id} {key}")
handler = Reactions(
    Total("likes", of=likes, onto=posts, by="postId", add=weight),
    Total("score", of=posts, onto=users, by="authorId", add="likes"),
    Total("posts", of=posts, onto=stats, by=topic, create=True),
    Copy("authorName", of=users, value=name, onto=posts, by="authorId"),
    Rows("byTag", of=posts, into=tags, rule=tag_rows),
    Once("welcome", of=users, do=welcome),
    Once("announce", of=posts, when="public", do=announce, at_least_once=True),
    Once("archive", of=posts, on="expiry", do=archive, at_least_once=True),
)
"""
FIRST_RULES = CODE.replace("SPELLING", "str").replace("WEIGHT", "int")
SECOND_RULES = CODE.replace("SPELLING", "str.lower").replace("WEIGHT", "abs")
_DEPLOY_SECONDS = 120


class History:
    world = staticmethod(partial(Blog, FIRST_RULES))

    def __init__(self, random):
        self.random, self.exempt = random, Counter()
        self.patches = {
            copies: {"MEMBERS_A_PAGE": 2},
            totals: {"SMALL_TABLE": random.choice([1, 100])},
            backfill: {"LARGEST_PAGE": random.choice([2, 100])},
        }
        self.owed, self.has_new_rules, self.is_backfilled = Counter(), False, False
        self.days = [Day(FIRST_DAY), Day(FIRST_DAY).after(2)]
        self.days[0].calm = [self._any_write() for _ in range(random.choice([0, 8]))]
        self.days[0].calm.append(self._start_function)
        self.days[1].calm.append(self._change_rules)
        for day in self.days:
            day.writes = [self._any_write() for _ in range(16)]
            day.writes.insert(random.randrange(12), self._start_backfill)

    def _any_write(self):
        pick = self.random.choice
        user, post = {"id": pick(USERS)}, {"id": pick(POSTS)}
        like = {"postId": post["id"], "userId": pick(USERS)}
        edit = {"authorId": pick(USERS), "tags": self.random.sample(TAGS, pick([0, 1, 2]))}
        edit["public"] = pick([True, False])
        forged = {pick(["likes", "authorName"]): FORGED}
        writes = [
            *[("put", "Users", user | {"name": pick(["Ada", "Bo", None])})] * 3,
            *[("put", "Posts", post | edit)] * 2,
            *[("update", "Posts", post, edit)] * 2,
            *[("put", "Likes", like | {"weight": pick([1, 1, -2, 5])})] * 5,
            ("update", "Posts", post, forged),
            ("delete", "Users", user),
            (pick(["delete", "expire"]), "Posts", post),
            *[(pick(["delete", "expire"]), "Likes", like)] * 2,
        ]
        others = [partial(self._put_back, self.random.random()), partial(self._replay, pick(POSTS))]
        return pick(others) if self.random.random() < 0.2 else partial(self._write, *pick(writes))

    def _write(self, how, table, item, *rest):
        """Make a write, and note the effect that it earns."""
        *values, world = rest
        key = {"id": item["id"]} if "id" in item else None
        old = key and world.get(table, key)
        getattr(world, how)(table, item, *values)
        new = key and world.get(table, key)
        if table == "Users" and new and not old:
            self.owed["welcome", item["id"]] += 1
        if table == "Posts" and (new or {}).get("public") and not (old or {}).get("public"):
            self.owed["announce", item["id"]] += 1
        if table == "Posts" and how == "expire" and old:
            self.owed["archive", item["id"]] += 1

    def _put_back(self, share, world):
        """The app puts back a post that it read earlier, with our attributes as they were then."""
        images = [r["dynamodb"]["NewImage"] for r in world.records["Posts"] if _has_image(r)]
        if images:
            self._write("put", "Posts", plain(images[int(share * len(images))]), world)

    def _replay(self, post, world):
        for stream in world.streams.values():
            stream.replay([r for r in stream.history if {"S": post} in _keys(r)][::-2])

    def _start_function(self, world):
        world.lose_records()
        self.owed.clear()
        for stream in world.streams.values():  # a batch has many calls, so it takes many tries
            stream.longest_pause = 60

    def _change_rules(self, world):
        world.wait(_DEPLOY_SECONDS)
        world.redeploy(SECOND_RULES)
        self.has_new_rules, self.is_backfilled = True, False

    def _start_backfill(self, world):
        def keep_trying():
            for _ in range(3):
                with suppress(ClientError, BotoCoreError, TryAgain, Refusal):
                    return self._backfill(world)
            return None

        def finished(_, error):
            if error and not isinstance(error, Died):
                raise error

        world.tasks.append(Task(keep_trying, finished))

    def _backfill(self, world):
        job = backfill.Backfill(world.operator, "React", segments=2)
        list(job.run(job.bookmark()))
        self.is_backfilled = True

    def judge(self, world, day):
        if not self.is_backfilled:  # faults stopped it, so the operator has it go on
            self._backfill(world)
            world.settle()
        expected = recomputed(world, *((str.lower, abs) if self.has_new_rules else (str, int)))
        found = stored(world)
        for place in sorted(expected.keys() | found.keys()):
            if expected.get(place) != found.get(place):
                yield f"lost: {place} is {found.get(place)}, and should be {expected.get(place)}"
        yield from self._judge_effects(world)

    def _judge_effects(self, world):
        messages = [message.split() for message in world.sent("WelcomeTopic")]
        keyed = {tuple(message) for message in messages if len(message) == 3}
        had = Counter(tuple(m[:2]) for m in [*keyed, *(m for m in messages if len(m) == 2)])
        unknown = Counter((e["reaction"], e["keys"]["id"]) for e in world.unknown_effects())
        self.exempt["effects listed as unknown"] = unknown.total()
        for effect in had - self.owed:
            yield f"doubled: {effect} happened {had[effect]} times, and not {self.owed[effect]}"
        for effect in self.owed - had - unknown:
            yield f"lost: {effect} happened {had[effect]} times, and not {self.owed[effect]}"


def recomputed(world, spelled, weighed):
    """What the derived attributes should be. A count of none is left out."""
    users = {user["id"]: user for user in world.items("Users")}
    counts, others = Counter(), {}
    for post in world.items("Posts"):
        its_likes = (like for like in world.items("Likes") if like["postId"] == post["id"])
        likes = counts["Posts", post["id"], "likes"] = sum(weighed(x["weight"]) for x in its_likes)
        if author := users.get(post.get("authorId")):
            counts["Users", author["id"], "score"] += likes
            others["Posts", post["id"], "authorName"] = author["name"] and spelled(author["name"])
        elif "authorId" not in post and post.get("authorName") == FORGED:
            others["Posts", post["id"], "authorName"] = FORGED  # with no author, it is the app's
        tags = [spelled(tag) for tag in post.get("tags", [])]
        counts.update(("Stats", tag, "posts") for tag in tags[:1])
        others |= {("Tags", tag, post["id"]): True for tag in tags}
    return {place: value for place, value in (dict(counts) | others).items() if value}


def stored(world):
    kept = {"Posts": ("likes", "authorName"), "Users": ("score",), "Stats": ("posts",)}
    values = {
        (table, item["id"], attribute): item.get(attribute)
        for table, attributes in kept.items()
        for item in world.items(table)
        for attribute in attributes
    }
    values |= {("Tags", r["tag"], r["postId"]): "deleted" not in r for r in world.items("Tags")}
    return {place: value for place, value in values.items() if value}


def _has_image(record):
    return "NewImage" in record["dynamodb"]


def _keys(record):
    return record["dynamodb"]["Keys"].values()
