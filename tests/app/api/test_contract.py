"""Whatever the OpenAPI document allows, and much that it does not, never gets a 5xx, and every answer fits it."""

import os
from contextlib import suppress
from itertools import product
from unittest import SkipTest

import pytest
import requests
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis.errors import Unsatisfiable
from jsonschema import Draft202012Validator
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from app import limits
from tests.samples import as_file, topic_lines, topic_of, translated
from tests.servers import Server

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
EXAMPLES = int(os.environ.get("EXAMPLES", 6))  # for each route, valid and invalid


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    """A server with real things to ask about, and no worker to run whatever gets submitted."""
    with Server(tmp_path_factory.mktemp("contract"), workers=0) as server:
        client = server.client
        lines = topic_lines(100, 4, topics=2, words=4)
        with server.worker("worker"):
            dataset = client.upload(as_file(["text,label", *(f"{line},{topic_of(line)}" for line in lines)]), "a.csv")
            models = [
                client.train(dataset, "m", epochs=1, dim=3, **spec)
                for spec in ({"subwords": True}, {"type": "classifier"}, {"type": "cw"}, {"type": "search"})
            ]
            models.append(client.train({"en": lines, "xx": list(map(translated, lines))}, "m", epochs=1, dim=3))
            events = [{"session": at, "item": word} for at, line in enumerate(lines) for word in line.split()]
            items = {
                "items_dataset": [{"item": "t0w1", "title": "A mug"}],
                "session_column": "session",
                "item_column": "item",
            }
            models.append(client.train(events, "m", "recommender", epochs=1, dim=3, **items))
        server.refs = [model.ref for model in models]
        server.ids = {"datasets": dataset.id, "jobs": models[0].info().job}
        yield server


def test_generated_requests(target):
    schema = schemathesis.openapi.from_url(f"{target.url}/openapi.json")
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) > 25
    for operation, mode in product(operations, GenerationMode):
        things = (
            target.refs
            if "{ref}" in operation.path
            else [id for kind, id in target.ids.items() if kind in operation.path]
        )

        @given(case=operation.as_strategy(mode))
        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        def check(things, case):
            # Past the limit on addresses a longer value gets the same 431, and takes seconds to encode.
            for name, value in (case.query or {}).items():
                case.query[name] = value[: limits.HEADER_BYTES] if isinstance(value, str) else value
            if case.call_and_validate(checks=CHECKS, session=session).status_code == 431:
                return  # it reaches no route, whatever it names
            # Again with things that exist, to get past the 404.
            for name, thing in product(list(case.path_parameters or {}), things * (case.method.upper() != "DELETE")):
                case.path_parameters[name] = thing
                case.call_and_validate(checks=CHECKS, session=session)

        with requests.Session() as session, suppress(Unsatisfiable, SkipTest):  # some have no invalid form
            check(things)


def test_every_answer_is_typed_and_the_page_needs_no_other_site(target):
    document = target.http.get("/openapi.json").json()
    for path, operations in document["paths"].items():
        for operation in operations.values():
            [success] = (answer for status, answer in operation["responses"].items() if status.startswith("2"))
            assert success.get("content", {}).get("application/json", {"schema": True})["schema"], path
    assert "https://" not in target.http.get("/docs").text


TEXTS = {"texts": ["t0w1 t1w1 zzz", "zzz", ""]}
WORDS = ["t0w1", "t0w1-t0w2", "t1w1"]
QUESTIONS = {
    "get /neighbors": {"word": "t0w1-t0w2"},
    "post /neighbors": {"queries": [{"word": "t0w1"}, {"word": "§"}, {"text": "t0w1 §§ zzz"}, {"word": WORDS[1]}]},
    "get /vocabulary": {"limit": 2},
    "post /vectors": {"words": [*WORDS, "§", "t0w11"]},
    "post /similarity": {"pairs": [WORDS[:2], ["t0w1", "§"]]},
    "post /odd-one-out": {"words": WORDS},
    "post /axis": {"positive": WORDS[:1], "negative": WORDS[1:], "words": ["t0w2", "§"], "k": 1},
    "get /contexts": {"word": WORDS[1]},
    "get /map": {"word": WORDS[1]},
    "get /search": {"q": "t0w1 zzz"},
    "post /search": {"queries": [{"text": "t0w1 t0ww"}, {"id": "1"}, {"id": "none"}], "where": {"label": "t0"}},
    "post /recommend": {"histories": [["t0w2", "§"], []], "explain": True},
    "get /items": {"title": "mug"},
    "get /compare": {"other": "m@2"},
    **{f"post /{route}": TEXTS for route in ("tokenize", "embed", "score")},
    "post /predict": TEXTS | {"explain": True, "precision": 0.5},
    "get /features": {"k": 2},
}


def closed(schema):
    """Forbid the fields that a schema does not name, unless it says that it has others."""
    if isinstance(schema, dict):
        own = {"additionalProperties": False} if "properties" in schema and "title" in schema else {}
        return own | {name: closed(item) for name, item in schema.items()}
    return list(map(closed, schema)) if isinstance(schema, list) else schema


def test_every_query_that_succeeds_has_exactly_its_schemas_fields(target):
    """Generated requests seldom name a known word, and these answers are encoded without their schemas' classes."""
    document = closed(target.http.get("/openapi.json").json())

    def check(method, path, fields, ref=""):
        answer = target.http.request(method, path.format(ref=ref), **{"params" if method == "get" else "json": fields})
        schema = document["paths"][path][method]["responses"]["200"]["content"]["application/json"]["schema"]
        if answer.is_success:
            Draft202012Validator(document | schema).validate(answer.json())
        return answer.is_success

    prefix = "/v1/models/{ref}"
    routes = {
        f"{method} {path.removeprefix(prefix)}"
        for path in document["paths"]
        if prefix + "/" in path
        for method in document["paths"][path]
    }
    assert routes - set(QUESTIONS) == {"post /promote", "get /export"}
    for route, fields in QUESTIONS.items():
        method, path = route.split()
        assert sum(check(method, prefix + path, fields, ref) for ref in target.refs), route
    assert check("post", "/v1/embeddings", {"model": "m@1", "input": ["t0w1 zzz"]})
