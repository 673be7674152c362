"""A worker that was slow cannot undo what was written after its read."""

import pytest

from afterwrite.core.bookmarks import Bookmark
from afterwrite.core.once import Claim, Stale
from afterwrite.core.table import Table
from tests.api.gateway import Gateway
from tests.behaviour.landlord_items import TABLE, tenant_key
from tests.behaviour.rentals_app import App

KEY = {"PK": "a", "SK": "1"}


def just_before(world, operation, function, act, on=None):
    """Do that once, just before the function's next such call."""

    def overtaken(call, answer):
        act()
        return answer(call)

    return world.fail(operation, overtaken, function=function, on=on)


@pytest.mark.usefixtures("world")
def test_work_that_is_done_stays_done():
    bookmark = Bookmark(Table("LedgerTable"), KEY)
    bookmark.save(done=True)
    bookmark.save(done=False, after=KEY)
    assert bookmark.read()["done"] is True


@pytest.mark.usefixtures("world")
def test_a_worker_who_has_lost_its_claim_stores_no_result():
    table = Table("LedgerTable")
    table.put(KEY | {"status": "queued"})
    slow = Claim(table, KEY)
    slow.take({"status": "queued"})
    table.put(KEY | {"status": "dismissed"})
    slow.settle({"status": "queued"})
    assert table.get(KEY)["status"] == "dismissed"


@pytest.mark.usefixtures("world")
def test_only_one_worker_gets_a_claim():
    table = Table("LedgerTable")
    table.put(KEY | {"status": "queued"})
    Claim(table, KEY).take({"status": "queued"})
    with pytest.raises(Stale):
        Claim(table, KEY).take({"status": "queued"})


def test_an_old_record_does_not_put_a_trips_old_name_back(world):
    ada, _ = Gateway(world).users("ada bo")
    route = f"/trip/{ada.post('/trip')['id']}"
    ada.put(f"{route}/collaborator/bo")
    for name in ("old", "new"):
        ada.put(route, {"name": name})
    world.settle()
    stream, copies = world.streams["PropagateTrip"], world.items("TripsTable")
    stream.replay(stream.history[:-1])
    world.settle()
    assert world.items("TripsTable") == copies


def test_forgetting_a_texts_words_does_not_undo_a_change_made_meanwhile(world):
    app = App(world)
    app.add()
    world.queue_mappings["SendSms"].paused_until = float("inf")
    app.pay(1, "2027-02-04")
    (text,) = (item for item in world.items("SmsTable") if item.get("text"))
    sent = text | {"status": "sent", "claim": "another"}
    spell = just_before(world, "UpdateItem", None, lambda: world.put("SmsTable", sent), "SmsTable")
    world.delete(TABLE, tenant_key("ada"))
    world.settle()
    stored = world.get("SmsTable", {"id": text["id"]})
    assert (spell.struck, stored["status"], stored.get("text", "")) == (1, "sent", "")


def test_an_old_removal_takes_no_trip_from_one_who_was_added_again(world):
    ada, bo = Gateway(world).users("ada bo")
    route = f"/trip/{ada.post('/trip')['id']}"
    ada.put(f"{route}/collaborator/bo")
    ada.delete(f"{route}/collaborator/bo")
    ada.put(f"{route}/collaborator/bo")
    world.settle()
    stream = world.streams["PropagateTrip"]
    stream.replay(stream.history[:-1])
    world.settle()
    assert len(bo.every("/trip", "id")) == 1
