"""Commands for models."""

import os
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from app.cli.jobs import Printed
from app.cli.output import as_json, client_command, shortened, shown, table
from app.cli.standard_input import STANDARD_STREAM, path_or_piped
from nearword import Client, InvalidRequest, UnknownWord, limits
from nearword.client.datasets import is_dataset_id
from nearword.client.notices import warn_of_unknown, warn_of_vocabulary
from nearword.client.records import Label
from nearword.client.settings import READING_FIELDS

_SHOWN_EVIDENCE = 5
_SHOWN_NUMBERS = 10
_DATA_FILE = re.compile(r"\S+\.(csv|tsv|txt|jsonl?|parquet|xlsx)")


def _texts(options: dict[str, Any]) -> list[str]:
    """Take out of the options those that give the texts: arguments, a file, or else standard input."""
    texts: list[str] = options.pop("texts", None) or []
    file = options.pop("file", None)
    reading = {name: options.pop(name) for name in ("text_column", *READING_FIELDS) if name in options}
    if texts in ([], [STANDARD_STREAM]):
        with path_or_piped(file or STANDARD_STREAM) as path:
            return _texts_in(Path(path), reading) if file or os.path.getsize(path) else []
    if file or reading:
        raise InvalidRequest("Give either texts, or a file and the options that say how to read it.")
    # It is not opened: a text that happens to name a file must never send that file.
    if name := next((text for text in texts if os.path.isfile(text) or _DATA_FILE.fullmatch(text)), None):
        raise InvalidRequest(
            f"{name!r} names a file, but arguments are texts. To read it, write --file before it. "
            "To ask about the name itself, send it on standard input."
        )
    return texts


def _texts_in(path: Path, reading: dict[str, Any]) -> list[str]:
    from app.readers.headers import GUESSED_HEADER  # slow to import
    from app.readers.source import Report, Source
    from app.readers.text_tables import TextTable
    from app.specs.uploads import UploadOptions

    columns = reading.pop("text_column", [])
    source = Source(path, **UploadOptions(name=path.name, **reading).model_dump())
    parts = TextTable(source, columns, [], report := Report()).parts(limits.BATCH)
    texts = [text for part in parts for text in part.texts]
    if GUESSED_HEADER in report.dropped:  # each answer would stand beside the wrong row
        raise InvalidRequest(
            f"The first row of {path.name} may be a header or a text. Give --text-column the header's name, "
            "or 1 if there is none. For lines of plain text, give --format text."
        )
    return texts


def _nulls(values: Any) -> list[Any]:
    return [None if np.isnan(value).any() else value for value in values]


@client_command
def models(client: Client, model: str | None = None) -> Printed:
    if model:
        return (info := client.model(model).info()), as_json(info)
    found = client.models()
    return found, table(
        [m.model, "live" if m.live else "", m.type, f"{m.vocabulary_size:,} x {m.dim}", m.created_at[:19]]
        for m in found
    )


@client_command
def promote(client: Client, model: str) -> Printed:
    return (info := client.model(model).promote()), f"{info.model} is live."


@client_command
def delete(client: Client, target: str) -> Printed:
    if is_dataset_id(target):
        client.delete_dataset(target)
    else:
        client.model(target).delete()
    return {"deleted": target}, f"{target} is deleted."


@client_command
def compare(client: Client, model: str, other: str) -> Printed:
    return (answer := client.model(model).compare(other)), as_json(answer)


@client_command
def neighbors(
    client: Client, model: str, words: list[str] | None = None, minus: list[str] | None = None, **options: Any
) -> Printed:
    query: dict[str, Any] = (
        {"word": words[0]} if words and len(words) == 1 and not minus else {"positive": words, "negative": minus}
    )
    found = client.model(model).neighbors(**query, **options)
    warn_of_vocabulary(found.unknown, found.parts)
    data = [neighbor._asdict() | ({"fields": neighbor.fields} if neighbor.fields else {}) for neighbor in found]
    return data, table([*neighbor, *map(shortened, neighbor.fields.values())] for neighbor in found)


@client_command
def recommend(client: Client, model: str, items: list[str] | None = None, **options: Any) -> Printed:
    if path := next((item for item in items or [] if _DATA_FILE.fullmatch(item) and os.path.isfile(item)), None):
        raise InvalidRequest(
            f"{path!r} names a file, but arguments are items. For a table of them, use nearword apply."
        )
    found = client.model(model).recommend(items or [], **options)
    if found.note:
        warnings.warn(found.note, stacklevel=1)
    data = [hit._asdict() | ({"evidence": dict(hit.evidence)} if "explain" in options else {}) for hit in found]
    rows = []
    for hit in found:
        reasons = [f"after {', '.join(hit.evidence)}"] if hit.evidence else []
        rows.append([hit.id, hit.score, *map(shortened, hit.fields.values()), *reasons])
    return data, table(rows)


@client_command
def items(client: Client, model: str, words: list[str], **options: Any) -> Printed:
    found = client.model(model).find_items(" ".join(words), **options)
    rows = ([item.id, item.events, *map(shortened, item.fields.values())] for item in found)
    return [item._asdict() for item in found], table(rows)


@client_command
def search(client: Client, model: str, words: list[str] | None = None, **options: Any) -> Printed:
    if bool(words) == ("id" in options):
        raise InvalidRequest("Give either the words to search for, or --id.")
    found = client.model(model).search(" ".join(words) if words else None, **options)
    if found.note:
        warnings.warn(found.note, stacklevel=1)
    rows = ([hit.id, hit.score, *map(shortened, hit.fields.values())] for hit in found)
    return [hit._asdict() for hit in found], table(rows)


@client_command
def similarity(client: Client, model: str, first: str, second: str, **options: Any) -> Printed:
    return (score := client.model(model).similarity(first, second, **options)), f"{score:.4f}"


@client_command
def contexts(client: Client, model: str, word: str, **options: Any) -> Printed:
    return (found := client.model(model).contexts(word, **options)), table(found.items())


@client_command
def vectors(client: Client, model: str, words: list[str], **options: Any) -> Printed:
    found = client.model(model).vectors(words, missing="nan", **options)
    if unknown := [word for word, row in zip(words, found, strict=True) if np.isnan(row[0])]:
        raise UnknownWord(f"{model} lacks {', '.join(map(repr, unknown))}. Leave such words out.", "unknown_word")
    return found, table([word, " ".join(map(str, row))] for word, row in zip(words, found, strict=True))


@client_command
def embed(client: Client, model: str, **options: Any) -> Printed:
    texts = _texts(options)
    found = _nulls(client.model(model).embed(texts, missing="nan", **options))
    return found, "\n".join("" if row is None else " ".join(map(str, row)) for row in found)


@client_command
def score(client: Client, model: str, **options: Any) -> Printed:
    found = _nulls(client.model(model).score(_texts(options)).tolist())
    return found, table([value] for value in found)


@client_command
def predict(client: Client, model: str, **options: Any) -> Printed:
    texts = _texts(options)
    found = client.model(model).predict(texts, **options)
    warn_of_unknown(p.unknown for p in found)
    if unfamiliar := [str(number) for number, p in enumerate(found, 1) if p.unfamiliar and p.coverage]:
        more = f" and {len(unfamiliar) - _SHOWN_NUMBERS:,} more" if len(unfamiliar) > _SHOWN_NUMBERS else ""
        warnings.warn(f"Unlike the training texts: text {', '.join(unfamiliar[:_SHOWN_NUMBERS])}{more}.", stacklevel=1)
    data = [
        {"labels": [label._asdict() | vars(label) for label in p.labels], "coverage": p.coverage, **vars(p)}
        for p in found
    ]
    if "explain" in options:
        return data, "\n\n".join("\n".join(map(_explained, p.labels)) or "No label." for p in found)
    return data, table([cell for label in p.labels for cell in label] for p in found)


def _explained(label: Label) -> str:
    lines = [f"{shown(label.label)}  {label.probability:.4f}"]
    for side, sign in (("for", 1), ("against", -1)):
        if weighty := [(text, weight) for text, weight in label.evidence.items() if sign * weight > 0]:
            lines.append(f"  {side}: {_weighed(weighty[:_SHOWN_EVIDENCE])}")
    return "\n".join(lines)


def _weighed(phrases: Iterable[tuple[str, float]]) -> str:
    return shown(", ".join(f"{text} ({weight:+.2f})" for text, weight in phrases))


@client_command
def features(client: Client, model: str, label: str | None = None, **options: Any) -> Printed:
    found = client.model(model).features(label, **options)
    if label is not None:
        return found, table(found[label].items())
    return found, table([name, ", ".join(own)] for name, own in found.items())


@client_command
def export(client: Client, model: str, path: str = ".", **options: Any) -> Printed:
    saved = client.model(model).export(path, **options)
    return {"path": str(saved)}, f"Saved {saved}."
