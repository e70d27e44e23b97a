"""The examples in the docs and in examples/ run as written."""

import os
import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pandas as pd
import pytest

from app.settings import Settings
from tests.samples import as_file, shop_rows, topic_lines, topic_of, translated
from tests.servers import environment

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def run(server, tmp_path):
    variables = environment(url=server.url) | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run(*line):
        done = subprocess.run(line, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, f"{line[-1]}\n{done.stderr}"
        return done.stdout

    return run


def test_every_example_on_every_page(run, server, tmp_path):
    (tmp_path / "corpus.txt").write_bytes(
        as_file([*topic_lines(100), *["the king and queen of Paris", "a man and a woman"] * 20])
    )
    articles = [
        {"id": "kb-1", "title": "Reset your password", "text": "Open Settings.", "product": "web", "votes": 12},
        {"id": "kb-2", "title": "Pay an invoice", "text": "Open Billing.", "product": "web|ios", "votes": 3},
    ]
    pd.DataFrame(articles).to_csv(tmp_path / "articles.csv", index=False)
    for name, query in {"clicks.csv": "forgot login", "judged.csv": "new password"}.items():
        (tmp_path / name).write_text(f"query,id\n{query},kb-1\n")
    films = {1: "Toy Story (1995)", 2: "Jumanji (1995)", 3: "Heat (1995)", 4: "Casino (1995)"}
    (tmp_path / "movies.csv").write_bytes(
        as_file(["movieId,title,genres", *(f"{id},{title},Comedy|Genre {id % 2}" for id, title in films.items())])
    )
    for name in ("ratings.csv", "today.csv"):
        ratings = (f"{name[0]}{user},{1 + (user + step) % 4},{step}" for user in range(8) for step in range(3))
        (tmp_path / name).write_bytes(as_file(["userId,movieId,timestamp", *ratings]))
    tickets = ([number, f"my card {line}", topic_of(line)] for number, line in enumerate(topic_lines(200, 3, 2)))
    for name in ("tickets.csv", "new.csv"):
        pd.DataFrame(islice(tickets, 150), columns=["id", "text", "label"]).to_csv(tmp_path / name, index=False)
    examples = [
        found for page in PAGES for found in re.findall(r"```(python|sh)\n(.*?)```", page.read_text(), re.DOTALL)
    ]
    for language, code in examples:
        if not code.startswith("make "):
            run(
                *([sys.executable, "-c"] if language == "python" else ["bash", "-ec"]),
                code.replace("http://127.0.0.1:8000", server.url),
            )
    assert len(examples) >= 16 and len(server.client.models("wiki")) == 5


def test_the_example_scripts(run, tmp_path):
    lines = topic_lines(400, 4, topics=3, words=8)
    files = {
        "labelled.txt": [f"__label__{topic_of(line)} {line}" for line in lines],
        "en.txt": lines,
        "de.txt": map(translated, lines),
        "shop.csv": ["who,what,when", *("{session},{item},{time}".format(**row) for row in shop_rows())],
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(as_file(content))
    assert "100.0% right" in run(sys.executable, ROOT / "examples/classify.py", "labelled.txt", "labelled.txt")
    assert re.match(r"(\w+): x\1,", run(sys.executable, ROOT / "examples/translate.py", "en.txt", "de.txt"))
    assert "hit rate@10" in run(sys.executable, ROOT / "examples/recommend.py", "shop.csv", "who", "what", "when")


def test_links_lead_somewhere_and_every_setting_is_documented():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
    assert [
        name for name in Settings.model_fields if f"`{name.upper()}`" not in (ROOT / "docs/deployment.md").read_text()
    ] == []
