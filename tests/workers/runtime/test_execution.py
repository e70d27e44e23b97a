"""Jobs as a runner carries them out: resumed from checkpoints, and storing nothing if they fail."""

from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearword.errors import NearwordError
from tests.samples import as_file, labelled, topic_lines, translated
from tests.workers.models.test_word_models import CORPUS, VARIANTS, corpus_for


@pytest.mark.parametrize("spec", [VARIANTS[0], VARIANTS[4], VARIANTS[2], *VARIANTS[7:]], ids=str)
def test_one_thread_repeats_its_bits_even_when_resumed(workshop, spec, monkeypatch):
    spec = spec | {"dataset": corpus_for(spec), "epochs": 2, "threads": 1, "dim": 12}
    whole = workshop.run(**spec).space().vectors
    assert not np.array_equal(whole, workshop.run(**spec, seed=2).space().vectors)
    turns = iter(range(10**6))
    keys = []
    monkeypatch.setattr(
        "workers.runtime.job_callbacks.StoredCheckpoints.is_due", lambda _: next(turns) % 45 in (43, 44)
    )
    workshop.run(**spec, send=lambda checkpoint_key=None, **_: checkpoint_key and keys.append(checkpoint_key))
    losses = [epoch["loss"] for epoch in workshop.outcome.history]
    assert_array_equal(workshop.run(**spec, checkpoint_key=keys[0]).space().vectors, whole)
    assert workshop.outcome.result["resumed_at_epoch"]
    assert [epoch["loss"] for epoch in workshop.outcome.history] == losses


@pytest.mark.parametrize("spec", VARIANTS[:6], ids=str)
def test_a_diverged_run_stores_nothing(workshop, spec):
    if spec["loss"] == "softmax":  # its steps are damped, so it takes more than a high rate
        spec = spec | {"window": 1, "dim": 2}
    try:
        model = workshop.run(dataset=CORPUS, learning_rate=100, epochs=2, **spec)
    except NearwordError as error:
        assert error.code == "diverged" and "learning_rate" in str(error)
        assert not list(workshop.settings.data_dir.glob("store/models/*"))
    else:
        assert spec["loss"] == "softmax" and np.isfinite(model.space().norms).all()


@pytest.mark.parametrize("kind", ["classifier", "bilingual"])
def test_every_checkpoint_resumes_to_the_same_bits_and_result(workshop, kind):
    lines = topic_lines(400, 4)
    sides = {"en": as_file(lines), "xx": as_file(map(translated, lines))}
    data = {"dataset": labelled(lines)} if kind == "classifier" else {"datasets": sides, "epochs": 5}
    spec = workshop.stored({"type": kind, "threads": 1, "dim": 8, **data})
    saved = []
    record = {"spec": spec}

    def send(**fields):  # a retry gets the job as it was last recorded
        record.update(fields)
        if "checkpoint_key" in fields:
            saved.append({**record["spec"], "checkpoint_key": fields["checkpoint_key"], "result": record.get("result")})

    with mock.patch("workers.runtime.job_callbacks.StoredCheckpoints.is_due", return_value=True):
        whole = workshop.run(**spec, send=send).spaces[0].vectors
    fields = {*workshop.outcome.result, "resumed_at_epoch"} - {"checkpoint_seconds"}
    for retry in (saved[1], saved[-2]):
        assert_array_equal(workshop.run(**retry).spaces[0].vectors, whole)
        assert set(workshop.outcome.result) - {"checkpoint_seconds"} == fields
