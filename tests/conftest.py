import gc
import os
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import botocore.session
import pytest
from hypothesis import settings

from tests.clients import new_aws_clients

CORPUS = Path(__file__).parents[2] / "shared" / "corpus"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Each test makes new AWS clients. With one loader, they read each service's model only once.
botocore.session.create_loader = cache(botocore.session.create_loader)


def pytest_configure(config):
    """Make a folder for what the workers of one run share. They inherit the variable."""
    gc.set_threshold(50_000)
    if not hasattr(config, "workerinput"):
        folder = TemporaryDirectory(prefix="afterwrite-tests-")
        config.add_cleanup(folder.cleanup)
        os.environ["TEST_RUN_FOLDER"] = str(Path(folder.name).resolve())


def pytest_collection_modifyitems(items):
    """Put the folders with long files first, so that the workers finish together."""
    items.sort(key=lambda item: item.path.parent.name not in ("e2e", "proof"))


def pytest_collection_finish():
    """Spare the garbage collector from going through every imported library, time after time."""
    gc.freeze()


@pytest.fixture(autouse=True)
def _away_from_aws():
    """Each test starts with dummy credentials and no profile, and leaves no variable behind."""
    before = dict(os.environ)
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_ENDPOINT_URL="http://127.0.0.1:9",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_ACCESS_KEY_ID="test",
        AWS_SECRET_ACCESS_KEY="test",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
    )
    with new_aws_clients():
        yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(scope="session")
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("the public test data is not in ../shared/corpus")
    return CORPUS
