"""Write as the app would, and print the post's count after each write."""

import os
import time

import boto3

# `afterwrite env` sets these. Without them, this stops before it calls anything.
dynamodb = boto3.resource("dynamodb", endpoint_url=os.environ["AWS_ENDPOINT_URL"])
posts = dynamodb.Table(os.environ["POSTS_TABLE"])
likes = dynamodb.Table(os.environ["LIKES_TABLE"])


def show(what: str, *, once_it_is: int) -> None:
    give_up = time.monotonic() + 60
    while (count := posts.get_item(Key={"id": "p1"})["Item"].get("likes")) != once_it_is:
        if time.monotonic() > give_up:
            break
        time.sleep(0.2)  # the reaction runs a moment after the write
    print(f"{what}: {count}")


posts.put_item(Item={"id": "p1", "text": "Hello"})
for user, stars in (("ada", 5), ("bob", 3), ("cy", 4)):
    likes.put_item(Item={"postId": "p1", "userId": user, "stars": stars})
show("after three likes", once_it_is=3)

likes.delete_item(Key={"postId": "p1", "userId": "bob"})
show("after one is deleted", once_it_is=2)

posts.put_item(Item={"id": "p1", "text": "Hello again"})  # this wipes the count
show("after the post is replaced", once_it_is=2)
