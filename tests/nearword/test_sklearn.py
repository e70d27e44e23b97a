"""The transformer, in scikit-learn's own machinery."""

import pickle

import numpy as np
import pandas
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import nearword
from nearword.sklearn import TextVectorizer
from tests.samples import topic_lines, topic_of

TEXTS = topic_lines(200, 3, seed=5)
LABELS = list(map(topic_of, TEXTS))


def test_a_pipeline_is_cloned_fitted_and_pickled(topic_model, tmp_path):
    path = topic_model.export(tmp_path)
    for model in (topic_model, path, nearword.load(path)):
        pipeline = make_pipeline(TextVectorizer(model), LogisticRegression())
        assert cross_val_score(pipeline, TEXTS, LABELS, cv=2).min() > 0.95
    assert pickle.loads(pickle.dumps(pipeline.fit(TEXTS, LABELS))).score(TEXTS, LABELS) > 0.95


def test_a_column_of_a_table_and_texts_with_no_known_word(topic_model):
    table = pandas.DataFrame({"body": ["t1w1", "zebra", None]})
    columns = make_column_transformer((TextVectorizer(topic_model), "body"), verbose_feature_names_out=False)
    found = columns.set_output(transform="pandas").fit_transform(table)
    assert found.columns[-1] == "nearword99" and np.linalg.norm(found, axis=1) == pytest.approx([1, 0, 0])
    assert np.isnan(TextVectorizer(topic_model, missing="nan").fit_transform(table)).all(axis=1).tolist() == [0, 1, 1]
    with pytest.raises(nearword.InvalidRequest, match="'zebra'"):
        TextVectorizer(topic_model, missing="raise").fit_transform(table)


def test_a_promotion_does_not_change_a_fitted_transformer(client, topics):
    client.train(topics, "features", dim=4, epochs=1)
    fitted = TextVectorizer(client.model("features")).fit(TEXTS)
    client.train(topics, "features", dim=6, epochs=1, promote=True)
    assert fitted.transform(TEXTS).shape == (200, 4)
