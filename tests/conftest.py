import gc
import itertools
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from app.readers.source import Source
from tests.programs import Postgres
from tests.samples import as_file, topic_lines
from tests.servers import Server
from tests.trainers import Trainer, Workshop

hypothesis_settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("quick")
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()  # or every full collection would walk all the peers' imported code


def pytest_collection_modifyitems(items):
    """Two processes share the files. One compiles the kernels while the other needs none, and long files come next."""
    first = [
        "test_word_models",
        "tests/app/readers",
        "test_durability",
        "test_deployment",
        "test_explorer",
        "tests/app/api",
    ]
    items.sort(key=lambda item: next((at for at, part in enumerate(first) if part in item.nodeid), len(first)))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared by the tests that do not disturb it. Each uses model names of its own."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    return server.client


@pytest.fixture(scope="session")
def topics(client):
    return client.upload(as_file(topic_lines()), "topics.txt")


@pytest.fixture(scope="session")
def topic_model(client, topics):
    return client.train(topics, model="topics")


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """Settings for a new, empty catalog."""
    if request.param == "sqlite":
        return {}
    return {"database_url": request.getfixturevalue("postgres").new_database()}


@pytest.fixture
def source(tmp_path):
    numbers = itertools.count()

    def make(content, name="data.txt", **options):
        path = tmp_path / f"source-{next(numbers)}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Source(path, name, **options)

    return make


@pytest.fixture
def trainer(tmp_path):
    return Trainer(tmp_path / "trainer")


@pytest.fixture
def workshop(tmp_path, source):
    return Workshop(tmp_path / "workshop", source)


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]
