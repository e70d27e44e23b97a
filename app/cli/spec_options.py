"""Command-line options made from the job specs, so that a new field needs no work here."""

import json
from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

# command: (help, positional arguments, the spec types whose fields are its options)
JOB_COMMANDS: dict[str, tuple[str, list[str], str]] = {
    "train": ("train a model on a file, folder or dataset, or on en=FILE de=FILE", ["data+"], "training"),
    "import": (
        "import a nearword archive, a file of vectors, or a static model's folder or Hugging Face name",
        ["data"],
        "import",
    ),
    "align": ("align two models, given as en=MODEL de=MODEL", ["models+"], "align"),
    "compress": ("make a smaller version of a model", ["source"], "compress"),
    "evaluate": ("score a model on a file or dataset", ["model", "data"], "evaluate"),
    "apply": (
        "add labels or vectors to a table of texts, or recommend for one of events, and save it as CSV; - is a pipe",
        ["model", "data", "path?"],
        "apply",
    ),
    "tune": ("train with the best settings that a search finds", ["data+"], "training"),
}
_FROM_DATA = ("dataset", "datasets")  # given as the positional argument `data`


def _value(text: str) -> Any:
    """Read an option's value as JSON if it looks like that, and otherwise leave it as text.

    The server checks it, and reads numbers from strings.
    """
    return json.loads(text) if text == "null" or text.startswith(("[", "{")) else text


def add_spec_options(command: ArgumentParser, name: str) -> None:
    from app.specs import spec_classes  # slow to import
    from app.specs.model_types import TrainingSpec

    _, positionals, kind = JOB_COMMANDS[name]
    given = [positional.rstrip("+?") for positional in positionals]
    given += _FROM_DATA if "data" in given else ()
    specs = spec_classes(TrainingSpec) if kind == "training" else spec_classes()
    if kind == "training":
        command.add_argument("--type", choices=list(specs), help="default: skipgram, or bilingual for two files")
    else:
        specs = {kind: specs[kind]}
    fields: dict[str, Any] = {}
    for spec in specs.values():
        fields |= {key: field for key, field in spec.model_fields.items() if key not in fields}
    for key, field in fields.items():
        if key in ("type", *given):
            continue
        types = [spec_type for spec_type, spec in specs.items() if key in spec.model_fields]
        help = (field.description or "") + (f" ({', '.join(types)})" if len(types) < len(specs) else "")
        option: dict[str, Any] = {
            "help": help.replace("%", "%%"),
            "required": field.is_required() and len(types) == len(specs),
        }
        if field.annotation in (bool, bool | None):
            option["action"] = BooleanOptionalAction
        elif key in ("text_column", "label_column"):
            option["action"] = "append"
        elif key in ("feature_columns", "fields"):
            option |= {"action": "extend", "nargs": "*", "metavar": "COLUMN"}
        elif key.endswith(("_column", "_separator")):  # a name or a mark may look like JSON
            option["type"] = str
        elif key == "basis":
            option["type"] = lambda text: _value(text) if text.isdigit() or text[:1] == "[" else text.split(",")
        else:
            option["type"] = _value
        short = ["-k"] if key == "k" else []
        command.add_argument(*short, f"--{key.replace('_', '-')}", **option)
    if name == "tune":
        command.add_argument("--task", required=True, help="what to score trials by")
        command.add_argument("--on", required=True, metavar="DATA", help="the evaluation's file or dataset")
        command.add_argument("--budget-seconds", type=float)
        command.add_argument("--space", type=json.loads, help='such as {"window": {"low": 2, "high": 20}}')
