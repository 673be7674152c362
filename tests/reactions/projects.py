"""examples/blog on the model of Lambda: as it is, or with other reactions and two more tables."""

import atexit
import shutil
import tempfile
from collections import defaultdict
from functools import cache
from pathlib import Path
from unittest.mock import patch

from afterwrite.core.telemetry import logger
from afterwrite_cli import project
from afterwrite_cli.ops.backfill import Backfill
from afterwrite_cli.ops.reactions import ask, reaction_report
from afterwrite_prove.deployment.deployment import Deployment
from afterwrite_prove.process.takeover import LOGS
from afterwrite_prove.world import World
from tests.world.ops import Operator

BLOG = project.ROOT / "examples/blog"

PRELUDE = """
import os
from afterwrite.reactions import *

users = Items("USERS_TABLE", key="id")
posts = Items("POSTS_TABLE", key="id")
likes = Items("LIKES_TABLE", key=("postId", "userId"))
tags = Items("TAGS_TABLE", key=("tag", "postId"))
stats = Items("STATS_TABLE", key="id")

def tell(message):
    client("sns").publish(TopicArn=os.environ["WELCOME_TOPIC"], Message=message)
"""

_TABLES = """
Resources:
  Stats: {Type: AWS::Serverless::SimpleTable}
  Tags:
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        [{AttributeName: tag, AttributeType: S}, {AttributeName: postId, AttributeType: S}]
      KeySchema: [{AttributeName: tag, KeyType: HASH}, {AttributeName: postId, KeyType: RANGE}]
"""
_VARIABLES = """        Variables:
          TAGS_TABLE: !Ref Tags
          STATS_TABLE: !Ref Stats
"""
# As the guide lists them for a table that the library fills.
_GRANT = """        - Statement:
            - Effect: Allow
              Action: ["dynamodb:BatchGetItem", "dynamodb:Scan", "dynamodb:PartiQLUpdate",
                       "dynamodb:PartiQLInsert"]
              Resource: [!GetAtt Tags.Arn, !GetAtt Stats.Arn]
"""


@cache
def deployment(code=None, grants=""):
    """Give the blog, or a copy of it whose function is PRELUDE and then `code`."""
    if code is None:
        return Deployment(BLOG / "template.yaml")
    folder = Path(tempfile.mkdtemp(prefix="afterwrite-reactions-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (folder / "function").mkdir()
    (folder / "function/app.py").write_text(PRELUDE + code)
    template = (BLOG / "template.yaml").read_text().replace("\nResources:\n", _TABLES)
    template = template.replace("        Variables:\n", _VARIABLES)
    (folder / "template.yaml").write_text(
        template.replace("        - Statement:\n", _GRANT + grants)
    )
    return Deployment(folder / "template.yaml")


class Blog(World):
    """The model, with what an operator can do to it."""

    def __init__(self, code=None, grants="", **options):
        super().__init__(deployment(code, grants), **options)

    def __enter__(self):
        super().__enter__()
        # The tests imported the library, so its logger was made before the world was.
        self._exit.enter_context(patch.object(logger.registered_handler, "stream", LOGS))
        self._exit.enter_context(patch.object(logger._logger, "propagate", False))
        return self

    @property
    def operator(self):
        operator = Operator(self)
        operator.configurations = defaultdict(dict)
        return operator

    def redeploy(self, code):
        """Replace the function's code. The stack must be at rest."""
        self.deployment = deployment(code)
        self._functions.clear()

    def lose_records(self):
        """Drop every record that is waiting, as a day with the function off does."""
        for mapping in self.streams.values():
            for shard in mapping.busy_shards():
                shard.unread.clear()
            mapping.history.clear()

    def backfill(self, **options):
        """Run a whole backfill, and give what it found."""
        job = Backfill(self.operator, "React", **options)
        drift = [each for progress in job.run(job.bookmark()) for each in progress.checked.drift]
        self.settle()
        return drift

    def needs_attention(self):
        return reaction_report(self.operator).needs_attention

    def unknown_effects(self):
        return ask(self.operator, "React", "state")["unknown"]

    def column(self, table, attribute):
        return {item["id"]: item.get(attribute) for item in self.items(table)}

    def user(self, user_id, name="Ada", **more):
        self.put("Users", {"id": user_id, "name": name, **more})

    def post(self, post_id, author="ada", **more):
        self.put("Posts", {"id": post_id, "authorId": author, "text": "Hello", **more})

    def like(self, post_id, *users, **more):
        for user in users:
            self.put("Likes", {"postId": post_id, "userId": str(user), **more})
