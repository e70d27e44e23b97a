"""Two ways to make models without a server. In both, bytes and sources in a spec become datasets."""

import hashlib
import itertools
import shutil
from dataclasses import replace

from app.readers.source import Source
from app.settings import Settings
from app.specs import parse_spec
from app.storage import Storage
from nearword.models.model import MappedModel
from workers.apply import apply
from workers.evaluation import evaluate
from workers.models import model_type
from workers.runtime.assignments import Assignment, StoredDataset
from workers.runtime.execution import execute
from workers.training.callbacks import Callbacks
from workers.training.drafts import Provenance
from workers.training.inputs import LocalInputs


class _WithIds:
    def stored(self, value):
        """Put an id in place of each piece of data, and a ref in place of each model."""
        if isinstance(value, dict):
            return {name: self.stored(item) for name, item in value.items()}
        if isinstance(value, bytes | Source):
            dataset_id = f"ds_{next(self._numbers)}"
            self._add_dataset(dataset_id, value if isinstance(value, Source) else self._source(value))
            return dataset_id
        return value.ref if isinstance(value, MappedModel) else value


class Trainer(_WithIds, Callbacks):
    """Calls `resolve` and `fit` directly. It then has that run's spec, config, result, history and stages."""

    def __init__(self, folder):
        folder.mkdir()
        self._folder = folder
        self._numbers = itertools.count()
        self.sources = {}
        self._models = {}
        self._inputs = LocalInputs(folder, self.sources, self._models)

    def _add_dataset(self, dataset_id, source):
        self.sources[dataset_id] = source

    def _source(self, content):
        path = self._folder / f"data-{next(self._numbers)}"
        path.write_bytes(content)
        return Source(path, "data.txt")

    def progress(self, stage, fraction):
        self.stages.add(stage)

    def run(self, **fields):
        Callbacks.__init__(self)
        self.stages = set()
        spec = parse_spec(self.stored({"model": "m", **fields}))
        if spec.type == "evaluate":
            return evaluate(spec, self._models[spec.model], self._inputs, self)
        if spec.type == "apply":
            apply(spec, self._models[spec.model], self._inputs, self, path := self._folder / "output.csv")
            return path
        resolved = model_type(spec.type).resolve(spec, self._inputs, self)
        self.config = resolved.config
        self.spec = resolved.completed(spec).model_dump(mode="json")
        draft = model_type(spec.type).fit(resolved.config, resolved.data, self)
        ref = f"m@{next(self._numbers)}"
        (self._folder / ref).mkdir()
        draft.write(self._folder / ref, Provenance(self.spec, self.spec.get("init_from")))
        self._models[ref] = MappedModel.of_folder(self._folder / ref, ref)
        return self._models[ref]


class Workshop(_WithIds):
    """Runs jobs in this process, as the runner does."""

    def __init__(self, folder, source):
        self.settings = Settings(data_dir=folder)
        self._source = source
        self.storage = Storage(self.settings)
        self.storage.prepare()
        self._numbers = itertools.count()
        self._datasets = {}
        self._models = {}

    def _add_dataset(self, dataset_id, source):
        key = f"datasets/{dataset_id}"
        with self.storage.staging.folder() as folder:
            shutil.copy(source.path, folder / "data")
            self.storage.put(folder, key)
        kept = replace(source, path=self.storage.local(key).folder / "data")
        self._datasets[dataset_id] = StoredDataset(key, kept, hashlib.sha256(source.path.read_bytes()).hexdigest())

    def adopt(self, ref, folder):
        """Let jobs start from a model that was stored elsewhere."""
        self._models[ref] = "models/adopted"
        self.storage.put(shutil.copytree(folder, self.settings.data_dir / "adopted"), self._models[ref])

    def run(self, send=lambda **_: None, checkpoint_key=None, result=None, **spec):
        name = f"m@{next(self._numbers)}"
        assignment = Assignment(
            name,
            self.stored({"model": "m", **spec}),
            self._datasets,
            self._models,
            f"models/{name}",
            "checkpoints",
            checkpoint_key,
            result,
        )
        self.outcome = execute(assignment, self.settings, send)
        if not self.outcome.manifest:
            return self.outcome.result
        self._models[name] = assignment.output_key
        return MappedModel.of_folder(self.storage.local(assignment.output_key).folder, name)
