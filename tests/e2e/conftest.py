import pytest

from tests.e2e.local_stack import running


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """One stack for every test that can keep to ids of its own."""
    with running(tmp_path_factory.mktemp("stack")) as stack:
        yield stack
