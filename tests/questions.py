"""Every question that a model can be asked, to see whether two copies of it answer alike."""

import tempfile
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np

from nearword import NearwordError

_PLACE_BOUND = ("model", "live", "job", "created_at", "origin", "bytes")


def _plain(value):
    """Make an answer comparable, with what it carries as attributes."""
    if isinstance(value, NearwordError):
        return [
            value.code,
            value.details.get("suggestions"),
            isinstance(value, KeyError),
            isinstance(value, ValueError),
        ]
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, value.tobytes()]
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [list(map(_plain, value)), getattr(value, "__dict__", None)]
    return value


def _questions(model, language, folder):
    own = {"language": language} if language else {}
    a, b, c = words = list(model.vocabulary(limit=3, **own))
    odd = [a.upper(), f"{a}-{b}", f"{a}x", "§", "", "\ud83d"]
    texts = [" ".join(words), f"<b>{a}</b> &amp; New York, 東京タワー {b}!", f"{c}x", *odd]
    queries = [a, "zzz", {"text": texts[1]}, {"positive": {a: 2, b: 1}, "negative": [c], "method": "mul"}]
    yield from (
        lambda: {name: value for name, value in asdict(model.info()).items() if name not in _PLACE_BOUND},
        lambda: (len(model), a in model, "§" in model, list(model)),
        lambda: model[a],
        lambda: model.vocabulary(a[:2], **own),
        lambda: model.vectors([*words, *odd], missing="nan", **own),
        lambda: model.vectors(["§"], **own),
        lambda: model.similarities([(a, b), (a, "§")], **own),
        lambda: model.neighbors(a, np.int64(4), **own),
        lambda: model.neighbors(f"{a}x", **own),
        lambda: model.neighbors(a, 0, **own),
        lambda: model.neighbors(a, None),
        lambda: model.neighbors("\ud83d"),
        lambda: model.neighbors("§" * 100_000),
        lambda: model.vocabulary("\ud83d", **own),
        lambda: model.neighbors(a, topn=3),
        lambda: model.neighbors(vector=model.vectors([b], **own)[0], deny={a}, exact=True, **own),
        lambda: model.neighbors_batch(queries, 5, **own),
        lambda: [model.neighbors(a, to=to["language"], **own) for to in model.info().languages],
        lambda: model.odd_one_out(words, **own),
        lambda: model.axis([a], [b], [c, "§"], **own),
        lambda: model.contexts(a),
        lambda: model.map(limit=20, **own),
        lambda: model.tokenize(texts, **own),
        lambda: model.embed_with_coverage(texts, **own),
        lambda: model.embed([], **own),
        lambda: model.predict(texts, 2, **own),
        lambda: model.predict(texts, explain=True, **own),
        lambda: model.predict(texts, precision=0.8, **own),
        lambda: model.features(k=3, **own),
        lambda: model.score(texts),
        lambda: model.search_batch([*texts, {"id": "p1"}, {"id": 1}], 3),
        lambda: model.search(a, mode="words", where={"price": {"gt": 1}, "brands": ["Brand 1"], "added": "2024-02-15"}),
        lambda: model.search(a, where={"title": {"gt": 1}}),
        lambda: model.recommend_batch([words, odd, []], 3, explain=True),
        lambda: model.recommend([a], where={"price": {"gt": 1}}, deny=[b]),
        lambda: (model.find_items("mug"), model.neighbors("Mug a1"), model.neighbors("mug")),
        lambda: model.compare(model, **own)["vocabulary"],
        lambda: model.export(folder / "a.npz", limit=50, **own).read_bytes(),
        lambda: model.export(folder / "a.csv", limit=5, **own).read_bytes(),
    )


def ask_everything(model):
    """Give each answer or error, with the number of its warnings."""
    answers = []
    with tempfile.TemporaryDirectory() as folder:
        for language in [own["language"] for own in model.info().languages] or [None]:
            for question in _questions(model, language, Path(folder)):
                with warnings.catch_warnings(record=True, action="always") as warned:
                    # The garbage collector raises these at any moment, for other tests' sockets.
                    warnings.simplefilter("ignore", ResourceWarning)
                    try:
                        answer = question()
                    except NearwordError as error:
                        answer = error
                answers.append([_plain(answer), [warning.category for warning in warned]])
    return answers


def assert_same_answers(model, expected):
    for number, (ours, theirs) in enumerate(zip(ask_everything(model), ask_everything(expected), strict=True)):
        assert ours == theirs, f"{expected.ref}, question {number}: {ours!s:.500} is not {theirs!s:.500}"
