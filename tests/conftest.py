import hashlib
import itertools
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from app.embeddings.model import Model
from app.readers.source import Source
from app.settings import Settings
from app.storage import Storage
from tests.programs import Postgres
from tests.samples import as_file, topic_lines
from tests.servers import Server
from workers.execution import execute
from workers.orders import Order, StoredDataset

hypothesis_settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """Two processes share the files. One compiles the kernels while the other needs none, and long files come next."""
    first = ["test_word_models", "tests/readers", "test_durability", "test_deployment", "test_explorer", "tests/api"]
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


class Workshop:
    """Runs jobs in this process, as the runner does. Bytes and sources in a spec become datasets."""

    def __init__(self, folder, source):
        self.settings, self._source = Settings(data_dir=folder), source
        self.storage = Storage(self.settings)
        self.storage.prepare()
        self._numbers, self._datasets, self._models = itertools.count(), {}, {}

    def stored(self, value):
        if isinstance(value, dict):
            return {name: self.stored(item) for name, item in value.items()}
        if isinstance(value, bytes | Source):
            dataset_id = f"ds_{next(self._numbers)}"
            source = value if isinstance(value, Source) else self._source(value)
            with self.storage.staging.folder() as folder:
                shutil.copy(source.path, folder / "data")
                self.storage.put(folder, key := f"datasets/{dataset_id}")
            sha256 = hashlib.sha256(source.path.read_bytes()).hexdigest()
            kept = replace(source, path=self.storage.local(key).folder / "data")
            self._datasets[dataset_id] = StoredDataset(key, kept, sha256)
            return dataset_id
        return value.ref if isinstance(value, Model) else value

    def adopt(self, ref, folder):
        """Let jobs start from a model that was stored elsewhere."""
        self._models[ref] = "models/adopted"
        self.storage.put(shutil.copytree(folder, self.settings.data_dir / "adopted"), self._models[ref])

    def run(self, send=lambda **_: None, checkpoint_key=None, result=None, **spec):
        name = f"m@{next(self._numbers)}"
        order = Order(
            name,
            self.stored({"model": "m", **spec}),
            self._datasets,
            self._models,
            f"models/{name}",
            "checkpoints",
            checkpoint_key,
            result,
        )
        self.outcome = execute(order, self.settings, send)
        if not self.outcome.manifest:
            return self.outcome.result
        self._models[name] = order.output_key
        return Model(self.storage.local(order.output_key).folder, name)


@pytest.fixture
def workshop(tmp_path, source):
    return Workshop(tmp_path / "workshop", source)


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]
