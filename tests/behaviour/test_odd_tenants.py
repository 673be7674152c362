"""Huge items, strange names, erased tenants and forgotten texts. Each begins on 4 January 2027."""

import unicodedata
from unittest.mock import patch

import pytest

from tests.behaviour.desk import Desk
from tests.behaviour.landlord_items import key_of
from tests.behaviour.rentals_app import LET, App, in_days, lease
from tests.world import faults
from tests.world.ops import Operator


@pytest.fixture
def app(world):
    return App(world)


def test_a_charge_with_a_huge_note_stops_no_status_and_no_text(app):
    app.add()
    charge = {"propertyId": "oak", "amount": 25, "dueOn": "2027-01-04", "note": "n" * 409_400}
    app.put(key_of("ada", "charge#id=1") | charge, lease("2027-01-04"))
    app.pay(1, None, amount=1000)
    assert (app.statuses(), Operator(app.world).failures()) == (LET, [])
    assert ["owe 225" in text for text in app.texts()] == [True]


@pytest.mark.parametrize("name", [{"a": {"b": 1}}, ["Ada", "Obi"], True, b"Ada"])
def test_a_name_that_is_no_text_gives_a_plain_greeting(app, name):
    app.add("ada", name=name)
    app.add("bo", "elm", name=None)
    app.pay(1, "2027-02-04")
    app.pay(2, "2027-02-04", "bo", "elm")
    odd, nameless = app.texts()
    assert odd == nameless
    assert "None" not in nameless


def test_no_control_mark_in_a_name_is_sent(app):
    app.add(name="Ada\u202e Obi\u2066\x07")
    app.pay(1, "2027-02-04")
    (text,) = app.texts()
    assert "Ada Obi" in text
    assert not [mark for mark in text if unicodedata.category(mark) in ("Cc", "Cf")]


def test_an_old_sheet_does_not_bring_back_an_erased_tenant_who_was_added_by_hand(app, tmp_path):
    desk, sheet = Desk(app.world), tmp_path / "old.csv"
    sheet.write_text(
        "tenant,phone,property,amount,paid on,expires on\n"
        "Ada Obi,+12025550143,7 Birch Lane,1200,2027-01-01,2027-01-11\n"
    )
    desk("add-tenant", "Ada Obi", "--phone", "+1 202 555 0143", "--id", "ada")
    desk("erase", "ada", "--yes")
    assert "row 2: left out, as this tenant was erased" in desk("import", sheet).stderr
    assert (desk.stored("Tenant"), app.run_job()) == ([], [])


def refuse_a_receipt_until_it_is_a_dead_letter(app, tenant):
    queues = app.world.services.queues
    app.add(tenant)
    few_tries = queues["SmsQueue"].settings["RedrivePolicy"] | {"maxReceiveCount": 1}
    with patch.dict(queues["SmsQueue"].settings, RedrivePolicy=few_tries):
        app.world.fail("Publish", faults.throttled)
        app.pay(1, "2028-01-04", tenant)
    assert (app.texts(), len(queues["SmsDeadLetters"].messages)) == ([], 1)


def test_no_dead_letter_keeps_an_erased_tenants_id(app):
    refuse_a_receipt_until_it_is_a_dead_letter(app, "zelda-quist")
    Desk(app.world)("erase", "zelda-quist", "--yes")
    letters = [m.body for queue in app.world.services.queues.values() for m in queue.messages]
    assert "zelda" not in str(letters)


def test_a_text_whose_dead_letter_expired_goes_or_fails(app):
    refuse_a_receipt_until_it_is_a_dead_letter(app, "ada")
    app.go_to(in_days(15))
    app.world.services.queues["SmsDeadLetters"].messages.clear()  # SQS keeps them for 14 days
    app.run_job(in_days(1), in_days(2))
    statuses = [item["status"] for item in app.world.items("SmsTable") if item.get("text")]
    assert (statuses, len(app.texts())) in [(["sent"], 1), (["failed"], 0)]
