"""Whatever the OpenAPI document allows, and much that it does not, never gets a 5xx."""

import os
from contextlib import suppress
from itertools import product
from unittest import SkipTest

import pytest
import requests
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error

from tests.samples import as_file, topic_lines, topic_of, translated
from tests.servers import Server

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
                for spec in ({"subwords": True}, {"type": "classifier"}, {"type": "cw"})
            ]
            models.append(client.train({"en": lines, "xx": list(map(translated, lines))}, "m", epochs=1, dim=3))
        server.refs = [model.ref for model in models]
        server.ids = {"datasets": dataset.id, "jobs": models[0].info().job}
        yield server


def test_no_server_error(target):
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
            case.call_and_validate(checks=[not_a_server_error], session=session)
            # Again with things that exist, to get past the 404.
            for name, thing in product(list(case.path_parameters or {}), things * (case.method.upper() != "DELETE")):
                case.path_parameters[name] = thing
                case.call_and_validate(checks=[not_a_server_error], session=session)

        with requests.Session() as session, suppress(Unsatisfiable, SkipTest):  # some have no invalid form
            check(things)


def test_every_answer_is_typed_and_the_page_needs_no_other_site(target):
    document = target.http.get("/openapi.json").json()
    for path, operations in document["paths"].items():
        for operation in operations.values():
            [success] = (answer for status, answer in operation["responses"].items() if status.startswith("2"))
            assert success.get("content", {}).get("application/json", {"schema": True})["schema"], path
    assert "https://" not in target.http.get("/docs").text
