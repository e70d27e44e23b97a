"""A first model, from text that every Python has: the docstrings of its standard library."""

import ast
import sysconfig
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nearword import AccessDenied, Client, NearwordError

_SKIPPED = {"test", "tests", "idle_test", "site-packages", "dist-packages", "encodings"}
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def _docstrings(node: ast.AST) -> Iterator[str]:
    if isinstance(node, _DOCUMENTED):
        yield from filter(None, [ast.get_docstring(node)])
        for child in node.body:
            yield from _docstrings(child)


def standard_library_docstrings() -> Iterator[str]:
    root = Path(sysconfig.get_path("stdlib"))
    folders = [folder for folder in root.iterdir() if folder.name not in _SKIPPED]
    for path in sorted([*root.glob("*.py"), *(path for folder in folders for path in folder.rglob("*.py"))]):
        if _SKIPPED.isdisjoint(path.relative_to(root).parts):
            with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
                yield from _docstrings(ast.parse(path.read_bytes()))


def train_if_empty(url: str) -> None:
    try:
        with Client(url) as client:
            if not (client.jobs(limit=1) or client.datasets()):
                print("Training a demo model on the standard library's docstrings.", flush=True)
                client.train(client.upload(standard_library_docstrings(), "docstrings.jsonl"), model="demo")
            if client.models("demo"):
                print(f"Try: curl '{url}/v1/models/demo/neighbors?word=socket&k=5'", flush=True)
    except AccessDenied:
        pass  # a server with keys is past its demo
    except NearwordError as error:
        print(f"The demo model was not trained: {error}", flush=True)
