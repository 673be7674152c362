"""Histories of stories, and a model of who sees each."""

from collections import Counter

from afterwrite.chat.people import story_fan_out
from afterwrite.chat.people.stories import Stories
from afterwrite.chat.tables import ChatTables
from tests.proof.history import FIRST_DAY, Day, delete, put

FUNCTIONS = ("FanOutStory",)
PEOPLE = ("a", "a#b", "b", "c", "d")


def in_a_key(name):
    return name.replace("#", "%23")


class History:
    def __init__(self, random):
        self.parameters = {"EnableApi": "true"}
        self.patches = {story_fan_out: {"FRIENDS_A_PAGE": 2}}
        self.exempt = Counter()
        self.days = [Day(FIRST_DAY).after(2 * number) for number in range(2)]
        self.ties, self.due = set(), {}
        for day in self.days:
            for _ in range(14):
                self._change_a_tie(random, day)
            self.due[day.start], self.deletes = set(), []
            for number in range(random.randint(3, 6)):
                self._post(day, number, random.choice(PEOPLE), is_deleted=random.random() < 0.3)
            day.writes += self.deletes

    def judge(self, world, day):
        """The day before's stories have expired, and no replay may bring them back."""
        feeds = [item for item in world.items("InboxTable") if item["PK"].startswith("stories#")]
        found = {(i["PK"], i["SK"], i["author"], i["text"]) for i in feeds}
        yield from (f"lost: the story {copy}" for copy in sorted(self.due[day.start] - found))
        yield from (f"doubled: the story {copy}" for copy in sorted(found - self.due[day.start]))
        yield from (f"lost: {failure.reason}" for failure in day.failures)

    def _change_a_tie(self, random, day):
        user, other = random.sample(PEOPLE, 2)
        kind = random.choice(["friend"] * 6 + ["block"])
        key = {"PartitionKey": user, "SortKey": f"{kind}_{other}"}
        if random.random() < 0.8:
            self.ties.add((user, kind, other))
            day.calm.append(put("UsersTable", key))
        else:
            self.ties.discard((user, kind, other))
            day.calm.append(delete("UsersTable", key))

    def _post(self, day, number, author, is_deleted):
        posted = f"{day.start:%Y-%m-%dT%H:%M:%S.%f}Z"
        story = {"id": f"{posted}{number}", "author": author, "text": f"private words {number}"}
        times = {"postedAt": posted, "expiresAt": int(day.start.timestamp()) + 86400}
        key = {"PK": f"story#{in_a_key(author)}", "SK": story["id"]}
        day.writes.append(put("AccountsTable", key | story | times))
        if is_deleted:
            stories = Stories(ChatTables.load(), author)
            self.deletes.append(lambda _: stories.delete(story["id"]))
            return
        for reader in PEOPLE:
            blocks = {(reader, "block", author), (author, "block", reader)} & self.ties
            if reader == author or ((author, "friend", reader) in self.ties and not blocks):
                self.due[day.start].add((f"stories#{in_a_key(reader)}", *story.values()))
