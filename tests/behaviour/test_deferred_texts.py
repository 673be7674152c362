"""Which overdue text goes after a deferral follows from its days, and not from when we looked."""

import pytest

from tests.behaviour.landlord_items import TABLE, home_item, tenant_item, tenant_key
from tests.behaviour.rentals_app import App, lease
from tests.world.world import World

# Rent falls due on 1 May, so overdue texts are for 4 and 11 May.
OVERDUE = ["Hi ada, your account is overdue. Please pay 1,200."]


@pytest.fixture
def app():
    with World(EnableApi="false") as world:
        app = App(world)
        app.go_to("2031-05-01")
        yield app


def pause(app, until):
    app.put(app.world.get(TABLE, tenant_key("ada")) | {"pausedUntil": until})


@pytest.mark.parametrize(("run_on", "texts"), [("2031-05-19", OVERDUE), ("2031-05-20", [])])
def test_a_pause_ends_on_its_day_though_no_job_runs_then(app, run_on, texts):
    app.add(pausedUntil="2031-05-15")
    app.put(lease("2031-05-01"))
    assert app.run_job("2031-05-11", run_on) == texts


def test_a_deferral_ends_with_its_tenancy_though_the_tenant_is_yet_to_be_added(app):
    app.put(home_item("oak"), lease("2031-05-01", endsOn="2031-05-12"))
    app.set_home("Available")  # they may have left
    app.run_job("2031-05-13", "2031-06-20")
    app.put(tenant_item("ada"))
    assert app.run_job() == []


@pytest.mark.parametrize(
    ("paused_again_on", "texts"),
    [("2031-05-16", OVERDUE), ("2031-05-19", OVERDUE), ("2031-05-20", [])],
)
def test_two_deferrals_with_no_run_between_them_both_count(app, paused_again_on, texts):
    app.add(pausedUntil="2031-06-30")
    app.put(lease("2031-05-01"))
    app.go_to("2031-05-16")
    pause(app, "2031-05-15")
    app.go_to(paused_again_on)
    pause(app, "2031-05-21")
    assert app.run_job("2031-05-22") == texts
