"""What every model type has in common."""

import dataclasses

import pytest

from app.specs import spec_classes
from app.specs.base import ModelSpec
from tests.samples import SHOP_COLUMNS, as_file, as_jsonl, labelled, shop_rows, topic_lines, translated

LINES = topic_lines(60, 6, topics=2, words=4)


@pytest.mark.parametrize("kind", [name for name, spec in spec_classes().items() if issubclass(spec, ModelSpec)])
def test_resolving_leaves_a_frozen_config_with_no_nulls(trainer, kind):
    parent = trainer.run(type="count", dataset=as_file(LINES), dim=2)
    inputs = {
        "classifier": {"dataset": labelled(LINES)},
        "bilingual": {"datasets": {"a": as_file(LINES), "b": as_file(map(translated, LINES))}},
        "align": {"models": {"a": parent, "b": parent}},
        "import": {"dataset": b"oak 0.5 0.25\nelm 0.1 0.75\n"},
        "recommender": {"dataset": as_jsonl(shop_rows(10)), **SHOP_COLUMNS},
        "compress": {"source": parent},
    }
    trainer.run(type=kind, **inputs.get(kind, {"dataset": as_file(LINES)}))
    config = dataclasses.asdict(trainer.config)
    assert None not in config.values() and "threads" in config
    assert all(trainer.spec[name] == value for name, value in config.items() if name in trainer.spec)
    with pytest.raises(dataclasses.FrozenInstanceError):
        trainer.config.threads = 1
