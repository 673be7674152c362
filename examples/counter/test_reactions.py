"""`deploy` is afterwrite's pytest fixture. It runs template.yaml in this process."""

from afterwrite_prove import faults


def test_a_like_counts_once_through_a_crash_and_a_replay(deploy):
    world = deploy()
    world.put("Posts", {"id": "p1"})
    world.settle()

    crash = world.fail("TransactWriteItems", faults.death_after)
    world.put("Likes", {"postId": "p1", "userId": "ada"})
    world.settle()
    world.redeliver()
    world.settle()

    assert crash.struck
    assert world.get("Posts", {"id": "p1"})["likes"] == 1
