"""What a type checker, and so an editor, makes of the SDK."""

import re
import subprocess
import sys
import tomllib

from app.specs import sdk_settings
from nearword import Comparison, JobResult
from tests.samples import SHOP_COLUMNS, shop_rows, topic_lines, topic_of

PROGRAM = """
from pathlib import Path
from typing import assert_type

import nearword
from nearword import AsyncClient, Client

client = Client()
model = client.train(Path("a.txt"), "m", "cbow", dim=8, init_from=client.model("n"), encoding="cp1252")
client.train({"en": ["a"], "de": "b.txt"}, "m", composition="bigram")
client.tune({"type": "cbow", "model": "m", "dataset": "a.txt"}, {"task": "analogy", "dataset": "q.txt"}, max_trials=3)
assert_type(client.compress(model, "small", max_bytes=10**6), nearword.Model)
assert_type(model.evaluate("pairs.tsv", "similarity")["score"], float)
assert_type(model.compare("m@2")["bands"][0]["overlap"], float)
assert_type(client.run(type="import", model="m", dataset=b"")["model"], str)
assert_type(nearword.load("m.nearword").predict(["a"], k=2)[0].labels[0].probability, float)
assert_type(model.neighbors("a", deny={"b"}, min_score=0.5)[0].word, str)
client.train(3.5, "m")  # wrong
client.train("a.txt", "m", type="skipgrm")  # wrong
client.train("a.txt", "m", epoch=5)  # wrong
client.train("a.txt", "m", epochs="five")  # wrong
client.submit(type="cbow", loss="huffman")  # wrong
model.neighbors("a", topn=3)  # wrong
model.evaluate("pairs.tsv", "similarity")["scor"]  # wrong
model.export("a", "onnx")  # wrong


async def main() -> None:
    awaited = await AsyncClient().train("a.txt", "m", window=3)
    assert_type(await awaited.similarity("a", "b"), float)
    await awaited.embed(["a"], pooling="max")  # wrong
"""


def test_mypy_takes_right_calls_and_refuses_wrong_ones(root, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    done = subprocess.run(
        [sys.executable, "-m", "mypy", tmp_path / "program.py"], cwd=root, capture_output=True, text=True
    )
    refused = {int(number) for number in re.findall(r"program.py:(\d+): error", done.stdout)}
    assert refused == {at for at, line in enumerate(PROGRAM.split("\n"), 1) if line.endswith("# wrong")}, done.stdout


def test_the_settings_are_those_of_the_specs(root):
    line = [sys.executable, "-m", "ruff", "format", "-"]
    expected = subprocess.check_output(line, input=sdk_settings.source(), cwd=root, text=True)
    assert (root / "nearword/client/settings.py").read_text() == expected, "run `make settings`"


def test_results_have_only_the_fields_that_their_types_name(client, topic_model):
    rows = [(line, topic_of(line)) for line in topic_lines(300, 3)]
    classifier = client.train(rows, "typed-results", "classifier", dim=4)
    classifier.evaluate(rows, "classification")
    client.compress(classifier, "typed-results")
    items = client.train(shop_rows(), "typed-results", holdout_last=1, epochs=1, **SHOP_COLUMNS)
    items.evaluate(shop_rows(), "next_item")
    topic_model.evaluate(b"t0w0 t0w1 t1w0 t1w1", "analogy")
    results = [job.result for job in client.jobs("succeeded")]
    assert len(results) >= 6 and {name for result in results for name in result} <= set(JobResult.__annotations__)
    assert set(topic_model.compare(topic_model)) == set(Comparison.__annotations__)


def test_the_library_asks_for_the_versions_that_the_server_does(root):
    server, library = (
        tomllib.loads((root / path).read_text())["project"] for path in ("pyproject.toml", "client/pyproject.toml")
    )
    extras = [name for names in library["optional-dependencies"].values() for name in names if "nearword" not in name]
    assert {*library["dependencies"], *extras} <= set(server["dependencies"]) and library["version"] == server[
        "version"
    ]
