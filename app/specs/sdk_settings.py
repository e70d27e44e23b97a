"""`make settings` writes nearword/client/settings.py from the specs, with this.

The SDK is installed without the server, and editors read types rather than run them. So its settings are generated.
"""

import textwrap
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from app.specs import SubmittedSpec, spec_classes
from app.specs.assessment import ApplySpec, Evaluation, TuneSpec
from app.specs.base import DATASET_PATTERN, REF_PATTERN
from app.specs.model_types import TrainingSpec
from app.specs.task_models import AlignSpec, CompressSpec, ImportSpec
from app.specs.uploads import PreviewQuery, UploadOptions
from nearword.models.queries import requests
from nearword.validation import Strict

_HEAD = '''"""The settings that the SDK's methods take. Do not edit this: `make settings` writes it from the specs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from nearword.client.data import Data, ModelRef, Word
'''
_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_BY_PATTERN = {DATASET_PATTERN: "Data", REF_PATTERN: "ModelRef"}
# Where the SDK takes more than the server does, or has a type of its own.
_BY_NAME = {
    **{name: ["Any"] for name in ("queries", "pairs", "positive", "negative")},  # the methods' own arguments
    "allow": ["Iterable[Word]", "None"],
    "deny": ["Iterable[Word]", "None"],
    "where": ["Mapping[str, Any]", "None"],
    "spec": ["TrainingFields"],
    "objective": ["EvaluationFields"],
    "space": ["Mapping[str, Any]", "None"],
}
_NOT_OF_READING = ("name", "tokenizer")


def _alternatives(schema: dict[str, Any]) -> list[str]:
    """Spell a JSON schema as the members of a Python union."""
    if "anyOf" in schema:
        return [member for option in schema["anyOf"] for member in _alternatives(option)]
    if "enum" in schema or "const" in schema:
        return [_literal(schema.get("enum") or [schema["const"]])]
    if schema["type"] == "array":
        return [f"Sequence[{_union(_alternatives(schema['items']))}]"]
    if schema["type"] == "object":
        [values] = schema["patternProperties"].values()
        return [f"Mapping[str, {_union(_alternatives(values))}]"]
    return [_BY_PATTERN.get(schema.get("pattern", ""), _SCALARS[schema["type"]])]


def _literal(values: Iterable[str]) -> str:
    return f"Literal[{', '.join(map(repr, values))}]"


def _union(members: Iterable[str]) -> str:
    return " | ".join(sorted(dict.fromkeys(members), key="None".__eq__))


def _fields(models: Iterable[type[Strict]]) -> dict[str, tuple[str, str]]:
    """Give each field's type over all the models, and its first description."""
    types: dict[str, list[str]] = {}
    descriptions: dict[str, str] = {}
    models = list(models)
    for model in models:
        for name, schema in model.model_json_schema()["properties"].items():
            types.setdefault(name, []).extend(_BY_NAME.get(name) or _alternatives(schema))
            descriptions[name] = descriptions.get(name) or schema.get("description", "").replace("\n", " ")
    if "type" in types:
        types["type"] = [_literal(name for model in models for name in spec_classes(model))]
    return {name: (_union(members), descriptions[name]) for name, members in types.items()}


def _typed_dict(name: str, models: Iterable[type[Strict]], without: Iterable[str] = (), base: str = "TypedDict") -> str:
    lines = [f"class {name}({base}, total=False):"]
    for field, (annotation, description) in _fields(models).items():
        if field not in without:
            lines.append(f"    {field}: {annotation}")
            if description:
                lines.append(
                    textwrap.fill(f'"""{description}"""', 116, initial_indent="    ", subsequent_indent="    ")
                )
    return "\n".join(lines)


def _definitions() -> Iterator[str]:
    training = spec_classes(TrainingSpec)
    submitted = spec_classes(SubmittedSpec)
    given = ("type", "model", "dataset", "datasets")  # as the methods' own arguments
    reading = tuple(name for name in UploadOptions.model_fields if name not in _NOT_OF_READING)
    datasets = tuple(name for name, (kind, _) in _fields(submitted.values()).items() if "Data" in kind)
    yield f"READING_FIELDS = {reading}"
    yield f"DATASET_FIELDS = {datasets}"
    yield f"TYPES_THAT_READ_CELLS = {tuple(name for name, spec in submitted.items() if spec.reads_cells)}"
    yield f"TrainingType = {_literal(training)}"
    yield f"EvaluationTask = {_literal(get_args(Evaluation.model_fields['task'].annotation))}"
    yield _typed_dict("ReadingOptions", [UploadOptions], _NOT_OF_READING)
    yield _typed_dict("UploadOptions", [UploadOptions], ["name", *reading], "ReadingOptions")
    yield _typed_dict("PreviewOptions", [PreviewQuery])
    for name, models, without in [
        ("TrainingSettings", training.values(), given),
        ("ImportSettings", [ImportSpec], given),
        ("AlignSettings", [AlignSpec], [*given, "models", "dictionary"]),
        ("CompressSettings", [CompressSpec], ["type", "model", "source"]),
        ("EvaluationSettings", [Evaluation], [*given, "task"]),
        ("ApplySettings", [ApplySpec], given),
        ("TuneSettings", [TuneSpec], [*given, "spec", "objective"]),
    ]:
        yield _typed_dict(name, models, without, "ReadingOptions")  # type: ignore[arg-type]
    yield _typed_dict(
        "TrainingFields", training.values(), _fields(training.values()).keys() - given, "TrainingSettings"
    )
    yield _typed_dict(
        "EvaluationFields", [Evaluation], _fields([Evaluation]).keys() - {"task", "dataset"}, "EvaluationSettings"
    )
    yield _typed_dict("JobFields", submitted.values(), (), "ReadingOptions")
    yield _typed_dict("LanguageOption", [requests.InLanguage])
    yield _typed_dict("NeighborOptions", [requests.NeighborSearch], ["queries", "k"])
    yield _typed_dict("SearchOptions", [requests.DocumentSearch], ["queries", "k"])
    yield _typed_dict("RecommendOptions", [requests.RecommendRequest], ["histories", "k"])
    yield _typed_dict("SimilarityOptions", [requests.SimilarityRequest], ["pairs"])
    yield _typed_dict("AxisOptions", [requests.AxisRequest], ["positive", "negative", "words"])
    yield _typed_dict("EmbedOptions", [requests.EmbedRequest], ["texts"])
    yield _typed_dict("PredictOptions", [requests.PredictRequest], ["texts", "k", "threshold"])
    yield _typed_dict("ExportOptions", [requests.ExportRequest], ["format"])


def source() -> str:
    return "\n".join([_HEAD, *_definitions(), ""])


if __name__ == "__main__":
    print(source())
