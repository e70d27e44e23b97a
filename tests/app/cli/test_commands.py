"""The command line, on a real server."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.samples import as_file, topic_lines, topic_of
from tests.servers import command, free_port


@pytest.fixture
def run(server):
    def run(*arguments, **options):
        done = command(*arguments, url=server.url, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_the_command_line(run, tmp_path):
    (corpus := tmp_path / "corpus.txt").write_bytes(as_file(f"{line} \x1b[2J" for line in topic_lines(1000)))
    assert run("preview", corpus, "--rows", 1, "--tokenizer", "whitespace").endswith(" \\x1b[2J\n")
    assert "typed@1 is live" in run("train", corpus, "--model", "typed", "--dim", 16, "--no-dynamic-window")
    assert "nearword promote typed@2" in run(
        "train", corpus, "--model", "typed", "--type", "count", "--dim", "null", "--basis", 50
    )
    assert [topic_of(line.split("\t")[0]) for line in run("neighbors", "typed", "t3w1", "-k", 3).splitlines()] == [
        "t3"
    ] * 3
    assert run("promote", "typed@2") == "typed@2 is live.\n" and "typed@2\tlive\tcount" in run("models")
    assert [job["spec"]["dim"] for job in json.loads(run("jobs", "--json"))[:2]] == [None, 16]
    assert [len(line.split()) for line in run("embed", "typed@1", input="t1w1 t1w2\nzebra\n").splitlines()] == [16, 0]
    run("export", "typed@1", tmp_path / "out.vec")
    assert "copied@1 is live" in run("import", tmp_path / "out.vec", "--model", "copied")


def test_the_command_line_reads_a_file_only_when_told_to(server, topic_model, tmp_path):
    (path := tmp_path / "a.csv").write_text('id,text\n1,"t1w1,\nswede"\n')
    refused = command("embed", "topics", path, url=server.url)
    assert refused.returncode == 1 and "--file" in refused.stderr
    done = command("embed", "topics", "--file", path, url=server.url)
    assert_allclose(np.float32(done.stdout.split()), topic_model.vectors(["t1w1"])[0], rtol=1e-6)
    assert done.stderr == "Unknown words were left out: 'swede'.\n"
    path.write_text("red shoes\nblue hat\n")
    assert "may be a header" in command("embed", "topics", "--file", path, url=server.url).stderr
    assert "Did you mean --learning-rate?" in command("train", path, "--model", "m", "--lr", 1).stderr


def test_the_command_line_fails_in_one_line(server):
    for arguments, url, message in [
        (["neighbors", "nothing", "word"], server.url, "no model"),
        (["train", "no-such-file", "--model", "m"], server.url, "no-such-file"),
        (["models"], f"127.0.0.1:{free_port()}", "nearword serve"),
    ]:
        done = command(*arguments, url=url)
        assert done.returncode == 1 and message in done.stderr and len(done.stderr.splitlines()) == 1


def test_help_imports_nothing_heavy():
    script = "import sys; from app.cli.parser import build_parser; build_parser('--help'); print(*sys.modules)"
    assert not {"numpy", "pydantic", "httpx"} & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )


def test_a_model_is_compressed_exported_and_imported(server, client, tmp_path, monkeypatch):
    def run(*arguments):
        done = command(*arguments, url=server.url)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    monkeypatch.chdir(tmp_path)
    client.train([(line, topic_of(line)) for line in topic_lines(300, 4)], "shipped", "classifier", epochs=9)
    assert "label agreement\t" in run("compress", "shipped", "--model", "shipped", "--max-bytes", 200_000)
    assert "leaves out the model's labels" in run("export", "shipped@2", "a.vec")
    assert run("export", "shipped@2") == "Saved shipped-2.nearword.\n"
    assert "the classifier model shipped@2" in run("import", "shipped-2.nearword", "--model", "landed")
    assert run("predict", "landed", "t1w1 t1w2") == run("predict", "shipped@2", "t1w1 t1w2")


def test_a_classifier_is_scored_explained_checked_and_applied_to_a_pipe(run, server, client, tmp_path):
    lines = topic_lines(200, 4, topics=2, words=8)
    (path := tmp_path / "a.csv").write_bytes(
        as_file(["text,label", *(f"{own},{topic_of(own)}" for own in lines), "t0w0 t0w1,t1"])
    )
    printed = run("train", path, "--model", "routed", "--type", "classifier", "--dim", 8)
    validation = client.model("routed").info().validation
    assert f"held-out texts: {validation['score']:.3f}" in printed and len(validation["labels"]) == 2
    assert f"\nt1\t{next(own['precision'] for own in validation['labels'] if own['label'] == 't1'):.3f}\t" in printed
    assert "\n201\tt1\tt0\tt0w0 t0w1\n" in run("evaluate", "routed", path, "--task", "label_errors")
    assert "for: t1w1 (+" in run("predict", "routed", "t1w1", "--explain")
    piped = 'id,title\n7,"t1w1, t1w2\nt1w3"\n8,t0w1 t0w2 t0w3\n'
    assert [line.split()[0] for line in run("predict", "routed", input=piped).splitlines()] == ["t1", "t0"]
    rows = csv.DictReader(io.StringIO(run("apply", "routed", "-", "-", input=piped)))
    assert [(row["id"], row["predicted_label"]) for row in rows] == [("7", "t1"), ("8", "t0")]
    assert "would replace 'a.csv'" in command("apply", "routed", path, path, url=server.url).stderr
