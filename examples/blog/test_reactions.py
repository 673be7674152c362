"""`deploy` is afterwrite's pytest fixture. It runs template.yaml in this process."""

from afterwrite_prove import faults


def test_counts_names_and_welcomes_are_right_after_a_crash_and_a_replay(deploy):
    world = deploy()
    crash = world.fail("TransactWriteItems", faults.death_after)
    world.put("Users", {"id": "ada", "name": "Ada", "email": "ada@example.com"})
    world.put("Posts", {"id": "p1", "authorId": "ada", "text": "Hello"})
    world.put("Likes", {"postId": "p1", "userId": "bob"})
    world.settle()
    world.update("Users", {"id": "ada"}, {"name": "Ada L"})
    world.redeliver()
    world.settle()

    post, user = world.get("Posts", {"id": "p1"}), world.get("Users", {"id": "ada"})
    assert crash.struck
    assert (post["likes"], post["authorName"], user["posts"]) == (1, "Ada L", 1)
    assert len(world.sent("WelcomeTopic")) == 1
