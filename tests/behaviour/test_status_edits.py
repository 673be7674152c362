"""What the app means by editing a status does not depend on crashes, or on when the job runs.

Each test begins on 4 January 2027.
"""

import pytest

from tests.behaviour.rentals_app import LET, OFF_THE_MARKET, VACANT, App
from tests.world.ops import Operator

# For a tenant who is paid until 4 February: two reminders, and two overdue texts.
TEXT_DAYS = ("2027-01-28", "2027-02-04", "2027-02-07", "2027-02-14")
STATUS_FUNCTIONS = ("UpdatePropertyStatus", "UpdateTenantStatus")


@pytest.fixture
def app(world):
    app = App(world)
    app.add()
    yield app
    assert [drift for drift in Operator(world).verify() if drift.repairable] == []


@pytest.mark.parametrize("function", STATUS_FUNCTIONS)
def test_a_crash_during_an_earlier_refund_does_not_undo_a_release(app, function):
    app.pay(1, "2027-02-04")
    app.dies_after_its_next_write(function)
    app.refund(1)
    app.world.intercept = None
    app.pay(2, "2027-02-04")
    app.set_home("Available")
    app.set_tenant("NotActive")
    assert (app.run_job("2027-01-04", *TEXT_DAYS), app.statuses()) == ([], VACANT)


@pytest.mark.parametrize("function", STATUS_FUNCTIONS)
def test_a_crash_during_an_earlier_payment_does_not_put_a_withdrawn_flat_back(app, function):
    app.dies_after_its_next_write(function)
    app.pay(1, "2027-02-04")
    app.world.intercept = None
    app.refund(1)
    app.set_home("NotAvailable")
    app.run_job("2027-01-05", "2027-01-06")
    assert app.statuses() == OFF_THE_MARKET


def test_a_flat_is_released_and_then_withdrawn_with_no_job_between(app):
    app.pay(1, "2027-02-04")
    app.go_to("2027-02-06")
    app.set_home("Available")
    app.world.wait(3600)
    app.set_home("NotAvailable")
    assert (app.run_job(*TEXT_DAYS[2:]), app.statuses()) == ([], OFF_THE_MARKET)


@pytest.mark.parametrize("order", [1, -1], ids=["the property first", "the tenant first"])
def test_the_job_may_run_between_the_two_edits_of_a_release(app, order):
    edits = [lambda: app.set_home("Available"), lambda: app.set_tenant("NotActive")]
    first, second = edits[::order]
    app.pay(1, "2027-02-04")
    app.go_to("2027-01-10")
    first()
    app.run_job()
    app.world.wait(3600)
    second()
    assert app.statuses() == VACANT
    assert (app.run_job(*TEXT_DAYS), app.statuses()) == ([], VACANT)


def test_a_former_tenant_is_not_chased_after_a_relet_while_the_property_function_is_off(app):
    app.add("bo", home=None)
    app.pay(1, "2027-02-04")
    app.go_to("2027-02-05")
    app.world.streams["UpdatePropertyStatus"].enabled = False
    app.pay(2, "2027-03-05", "bo")
    assert (app.run_job("2027-02-07"), app.statuses()) == ([], OFF_THE_MARKET)
    app.world.streams["UpdatePropertyStatus"].enabled = True
    app.world.settle()


@pytest.mark.parametrize(
    "edit",
    [lambda app: app.set_home("Available"), lambda app: app.set_tenant("NotActive")],
    ids=["only the property", "only the tenant"],
)
def test_a_tenant_who_may_have_left_is_listed_and_not_chased_until_they_pay(app, edit):
    app.pay(1, "2027-02-04")
    assert "ada" not in app.status()
    app.go_to("2027-01-20")
    edit(app)
    assert app.statuses() == LET
    assert "ada" in app.status()
    assert app.run_job(*TEXT_DAYS) == []

    app.pay(2, "2027-03-04")
    assert "ada" not in app.status()
    assert ["4 Mar 2027" in text for text in app.run_job("2027-02-25")] == [True]


def test_an_edit_just_after_a_payment_defers_nothing(app):
    app.pay(1, "2027-02-04")
    app.set_tenant("NotActive")
    assert (len(app.run_job(*TEXT_DAYS)), app.statuses()) == (4, LET)


def test_moving_an_old_payment_to_a_released_flat_does_not_take_it_again(app):
    app.add(home="elm")
    app.pay(1, "2027-01-12", imported=True)
    app.pay(2, "2027-01-08", home="elm")
    app.run_job()
    app.go_to("2027-02-13")
    app.set_home("Available")
    app.set_tenant("NotActive")
    app.pay(2, "2027-01-08", home="elm", paidOn="2027-01-04", status="mislaid")
    app.pay(1, "2027-01-12", paidOn="2027-01-04", status="mislaid", imported=True)
    app.run_job()
    app.pay(2, "2027-01-08", paidOn="2027-01-04", amount=1100)
    assert (app.statuses(), app.statuses(home="elm")) == (VACANT, VACANT)
    app.run_job("2027-03-08")
    assert app.statuses() == VACANT
