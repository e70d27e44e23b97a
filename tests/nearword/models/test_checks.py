"""A crafted archive gets a clear error, or gives a model that answers: never a crash, a hang or another path."""

import io
import json
import os
import random
import zipfile

import numpy as np
import pytest
from xxhash import xxh3_128_hexdigest

import nearword
from nearword import InvalidRequest, NearwordError
from nearword.formats import archive
from nearword.models.checks import KNOWN_RULES, rules_digest
from nearword.models.upgrades import format_1_tokenizer
from nearword.text.rules import ITEM_IDS, new_tokenizer, search_tokenizer
from tests.pretrained import as_tar, save_small_table
from tests.questions import ask_everything
from tests.samples import (
    SHOP_COLUMNS,
    as_file,
    as_jsonl,
    as_npz,
    catalogue,
    clustered_vectors,
    labelled,
    shop_items,
    shop_rows,
    topic_lines,
    translated,
)
from tests.trainers import Trainer

TRIES = int(os.environ.get("TRIES", 60))  # for each kind of model
KINDS = ["subwords", "classifier", "cw", "bilingual", "indexed", "compressed", "static", "search", "recommender"]


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    """The files of each kind of model's archive."""
    trainer = Trainer(tmp_path_factory.mktemp("crafted") / "models")
    lines = topic_lines(100, 5, topics=2, words=5)
    small = {"dim": 4, "epochs": 2, "min_count": 1}
    indexed = trainer.run(type="import", dataset=as_npz([f"w{n}" for n in range(5100)], clustered_vectors(5100, 100)))
    table = trainer.run(type="import", dataset=as_tar(save_small_table(tmp_path_factory.mktemp("table"))))
    models = [
        trainer.run(type="cbow", dataset=as_file(lines), subwords=True, loss="hierarchical", **small),
        trainer.run(type="classifier", dataset=labelled(lines), init_from=table, **small),
        trainer.run(type="cw", dataset=as_file(lines), hidden=3, **small),
        trainer.run(type="bilingual", datasets={"a": as_file(lines), "b": as_file(map(translated, lines))}, **small),
        indexed,
        trainer.run(type="compress", source=indexed),
        table,
        trainer.run(type="search", dataset=as_jsonl(catalogue(12)), init_from=table, epochs=1),
        trainer.run(
            type="recommender",
            dataset=as_jsonl(shop_rows(10)),
            items_dataset=as_jsonl(shop_items(3)),
            dim=4,
            **SHOP_COLUMNS,
        ),
    ]
    version = archive.Version(model="m@1", job="job_1", created_at="2027-01-01T00:00:00Z")
    packed = [zipfile.ZipFile(io.BytesIO(b"".join(archive.write(model, version)))) for model in models]
    return {kind: {name: own.read(name) for name in own.namelist()} for kind, own in zip(KINDS, packed, strict=True)}


def pack(files, path, reseal=True):
    """Write an archive whose checksums fit its files, as someone who crafts one would."""
    files = dict(files)
    if reseal:
        checksums = {name: xxh3_128_hexdigest(data) for name, data in files.items() if name != archive.RECORD_NAME}
        files[archive.RECORD_NAME] = json.dumps(json.loads(files[archive.RECORD_NAME]) | {"checksums": checksums})
    path.unlink(missing_ok=True)
    with zipfile.ZipFile(path, "w") as packed:
        for name, data in files.items():
            packed.writestr(name, data)
    return path


def as_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def with_array(name, change):
    return lambda files: files | {name: as_npy(change(np.load(io.BytesIO(files[name]))))}


def with_json(name, path, value):
    def change(files):
        whole = holder = json.loads(files[name])
        for step in path[:-1]:
            holder = holder[step]
        holder[path[-1]] = value
        return files | {name: json.dumps(whole).encode()}

    return change


def with_manifest(*path, value):
    return with_json("manifest.json", path, value)


SPACE = "spaces/0/"
CRAFTS = {
    "a path upwards": ("cw", lambda files: files | {"../../evil.npy": b"x"}, "which no model has"),
    "an absolute path": ("cw", lambda files: files | {"/tmp/evil": b"x"}, "which no model has"),
    "FAISS's own format": ("indexed", lambda files: files | {SPACE + "index.faiss": b"IwPf"}, "which no model has"),
    "a pickle": ("cw", with_array(SPACE + "vectors.npy", lambda a: a.astype(object)), "OBJECT"),
    "a slow pattern": ("cw", with_manifest("spaces", 0, "tokenizer", "ascii_pattern", value="(a+)+$"), "tokenizer"),
    "too few rows": ("indexed", with_array(SPACE + "vectors.npy", lambda a: a[:9]), "wrong shape"),
    "NaN": ("classifier", with_array("heads/label_bias.npy", lambda a: a * np.nan), "NaN"),
    "rows past the end": ("cw", with_array(SPACE + "hash_rows.npy", lambda a: a + 1), "words that it lacks"),
    "lists past the end": ("indexed", with_array(SPACE + "list_sizes.npy", lambda a: a + 64), "lists.bin"),
    "listed rows past the end": (
        "indexed",
        lambda files: files | {SPACE + "lists.bin": b"\x7f" * len(files[SPACE + "lists.bin"])},
        "rows that it lacks",
    ),
    "a tree with a loop": ("subwords", with_array("heads/tree_links.npy", lambda a: a.clip(0)), "loop"),
    "endless subwords": ("subwords", with_manifest("spaces", 0, "subwords", "longest", value=10**9), "subwords"),
    "more labels": ("classifier", with_manifest("head_config", "labels", value=list("abc")), "wrong shape"),
    "no words": ("cw", lambda files: {n: d for n, d in files.items() if "words.bin" not in n}, "lacks 'words.bin'"),
    "a name for a header": ("cw", with_json(archive.RECORD_NAME, ["model"], 'a"\r\nX: y'), "model"),
    "an array that nothing checks": (
        "cw",
        lambda files: files | {SPACE + "extras/importance.npy": as_npy(np.ones(2))},
        "no such model",
    ),
    "codes that unpack to too much": ("compressed", with_manifest("dim", value=500_000), "too many dimensions"),
    "postings past the end": ("search", with_array("documents/words/posting_rows.npy", lambda a: a + 9), "passages"),
    "fields of another type": ("search", with_manifest("documents", "fields", "title", value="list"), "their types"),
    "an unknown stemmer": ("search", with_manifest("spaces", 0, "terms", "stemmer", value="x"), "stemmer"),
    "a newer format": ("cw", with_manifest("format_version", value=99), "newer nearword"),
}


@pytest.mark.parametrize("name", CRAFTS)
def test_a_crafted_archive_is_refused_with_the_cause(members, tmp_path, name):
    kind, craft, cause = CRAFTS[name]
    with pytest.raises(NearwordError, match=cause):
        nearword.load(pack(craft(members[kind]), tmp_path / "a.nearword"))


def test_an_import_runs_the_same_checks_and_writes_nothing_elsewhere(members, workshop, tmp_path):
    unknown_spec = ("cw", with_manifest("spec", "type", value="glove"), "does not know")
    for kind, craft, cause in (CRAFTS["a path upwards"], CRAFTS["listed rows past the end"], unknown_spec):
        with pytest.raises(InvalidRequest, match=cause):
            workshop.run(type="import", dataset=pack(craft(members[kind]), tmp_path / "a").read_bytes())
    assert not list(tmp_path.parent.rglob("evil*")) and not list(tmp_path.glob("workshop/store/models/*"))


def test_any_changed_or_missing_file_is_noticed(members, tmp_path):
    files = members["classifier"]
    for name, data in files.items():
        lacking = {other: content for other, content in files.items() if other != name}
        for changed in (lacking, lacking | {name: data[:-1] + b"\1"}):
            with pytest.raises(InvalidRequest, match="not a whole nearword archive"):
                nearword.load(pack(changed, tmp_path / "a.nearword", reseal=False))


def test_a_file_that_is_no_archive_or_a_bomb_is_refused(tmp_path):
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr(archive.RECORD_NAME, bytes(10_000_000))
    for content in (b"", b"oak 0.5 0.25\n", as_npz(["oak"], np.ones((1, 2))), bomb.getvalue()):
        (tmp_path / "a").write_bytes(content)
        with pytest.raises(InvalidRequest, match="not a whole nearword archive"):
            nearword.load(tmp_path / "a")


def _leaves(value, path=()):
    yield path
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        if key not in ("steps", "stop_words"):
            yield from _leaves(item, (*path, key))


def random_craft(files, chance):
    if chance.random() < 0.5:
        paths = list(_leaves(json.loads(files["manifest.json"])))[1:]
        values = [None, -1, 0, 1, 7, 2**40, 10**30, 1e308, 0.5, True, False, "", "x", "flat", "negative", [], [1], {}]
        return with_json("manifest.json", chance.choice(paths), chance.choice(values))(files)
    name = chance.choice([name for name in files if not name.endswith("json")])
    if name.endswith(".bin") or chance.random() < 0.2:
        data = bytearray(files[name])
        data[chance.randrange(min(len(data), chance.choice([128, 10**9])))] = chance.randrange(256)
        return files | {name: bytes(data)}
    changes = [np.zeros_like, np.ones_like, np.flip, np.ravel, lambda a: a[:0], lambda a: a[1:], lambda a: a[..., :1]]
    changes += [lambda a: a.astype("i8"), lambda a: a.astype("f4"), lambda a: a.astype(a.dtype.newbyteorder())]
    changes += [lambda a: (a * 1e18).astype(a.dtype), lambda a: (a * 1e-30).astype(a.dtype), lambda a: 0 - a]
    return with_array(name, chance.choice(changes))(files)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_whatever_passes_the_checks_can_be_asked_anything(members, tmp_path, kind):
    passed = 0
    for seed in range(TRIES // (3 if kind in ("indexed", "compressed") else 1)):
        path = pack(random_craft(members[kind], random.Random(seed)), tmp_path / "a.nearword")
        try:
            model = nearword.load(path)
        except NearwordError:
            continue
        passed += bool(ask_everything(model))
    assert passed


def test_every_tokenizer_that_a_model_can_have_is_known():
    tokenizers = [new_tokenizer(name, code) for name in ("words", "cased", "whitespace") for code in (None, "tr")]
    tokenizers += [ITEM_IDS, search_tokenizer(), *map(format_1_tokenizer, ("words", "cased", "whitespace"))]
    assert set(map(rules_digest, tokenizers)) <= KNOWN_RULES
