import pytest

from tests.api.gateway import Gateway
from tests.world.world import World


@pytest.fixture
def world():
    with World(EnableApi="true") as world:
        yield world


@pytest.fixture
def api(world):
    return Gateway(world)
