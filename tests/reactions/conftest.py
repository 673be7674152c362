import pytest

from tests.reactions.projects import Blog


@pytest.fixture
def blog():
    with Blog() as world:
        yield world
