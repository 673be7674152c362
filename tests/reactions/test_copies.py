"""A copy is on every item that refers to its source, and brings none back."""

from afterwrite.reactions import copies
from afterwrite_prove import faults


def names(blog):
    return blog.column("Posts", "authorName")


def test_a_rename_reaches_earlier_and_later_posts_and_brings_back_no_deleted_one(blog):
    blog.user("ada")
    blog.post("kept")
    blog.post("deleted")
    blog.settle()
    blog.delete("Posts", {"id": "deleted"})
    blog.lose_records()  # so that the rename still takes it for a member
    blog.user("ada", "Ada L")
    blog.settle()
    blog.post("later")
    blog.settle()
    blog.redeliver()
    blog.settle()
    assert names(blog) == {"kept": "Ada L", "later": "Ada L"}


def test_a_copy_follows_a_move_a_put_an_edit_and_the_sources_deletion(blog):
    blog.user("bob", "Bob")
    blog.post("p")
    for name in ("A", "B", "Ada"):  # so that Ada's stamp is ahead of Bob's
        blog.user("ada", name)
        blog.settle()
    steps = [
        (lambda: blog.update("Posts", {"id": "p"}, {"authorId": "bob"}), "Bob"),
        (lambda: blog.user("bob", "Rob"), "Rob"),
        (lambda: blog.user("ada", "Not hers"), "Rob"),
        (lambda: blog.post("p", "bob"), "Rob"),
        (lambda: blog.update("Posts", {"id": "p"}, {"authorName": "Forged"}), "Rob"),
        (lambda: blog.update("Posts", {"id": "p"}, {"authorId": None}), None),
        (lambda: blog.update("Posts", {"id": "p"}, {"authorId": "bob"}), "Rob"),
        (lambda: blog.delete("Users", {"id": "bob"}), None),
    ]
    for write, expected in steps:
        write()
        blog.settle()
        assert names(blog) == {"p": expected}


def test_a_rename_does_not_land_on_a_post_whose_move_is_still_in_the_stream(blog):
    blog.user("ada")
    blog.post("p")
    blog.settle()
    blog.update("Posts", {"id": "p"}, {"authorId": "bob"})
    blog.lose_records()
    blog.user("ada", "Ada L")
    blog.settle()
    assert names(blog) == {"p": "Ada"}


def test_a_new_post_gets_the_name_of_a_user_who_is_older_than_the_reaction(blog):
    blog.user("ada")
    blog.lose_records()
    blog.post("p")
    blog.settle()
    assert names(blog) == {"p": "Ada"}


def test_a_long_rename_goes_on_from_its_bookmark(blog, monkeypatch):
    monkeypatch.setattr(copies, "MEMBERS_A_PAGE", 2)
    blog.user("ada")
    for number in range(12):
        blog.post(str(number))
    blog.settle()
    blog.fail("BatchExecuteStatement", faults.short_of_time(20), times=100)
    before = blog.calls["React", "BatchExecuteStatement"]
    blog.update("Users", {"id": "ada"}, {"name": "Ada L"})
    blog.settle()
    assert set(names(blog).values()) == {"Ada L"}
    assert blog.calls["React", "BatchExecuteStatement"] - before == 6


def test_a_post_that_is_too_full_for_the_name_is_stored_and_stops_no_other(blog):
    blog.user("ada")
    blog.post("full", text="x" * 409_000)
    blog.post("other")
    blog.settle()
    blog.update("Users", {"id": "ada"}, {"name": "A" * 2000})
    blog.settle()
    assert names(blog) == {"full": "Ada", "other": "A" * 2000}
    assert len(blog.operator.failures()) == 1


def test_an_item_that_refers_to_nothing_keeps_the_apps_own_value(blog):
    blog.user("ada")
    blog.post("guest", None, authorName="A guest")
    blog.post("orphan")
    blog.settle()
    blog.update("Posts", {"id": "orphan"}, {"authorId": None})
    blog.settle()
    blog.update("Posts", {"id": "orphan"}, {"authorName": "Anonymous"})
    blog.backfill()
    assert names(blog) == {"guest": "A guest", "orphan": "Anonymous"}
