"""A trained classifier as a draft."""

import numpy as np

from nearword.models.inference.calibration import Calibration
from nearword.models.manifest import HeadConfig
from nearword.models.model import MappedModel
from nearword.models.space import Space
from nearword.vector_store import VectorStore
from workers.models.classifier.importance import importance_by_frequency
from workers.models.classifier.objective import Classifier
from workers.models.classifier.runs import ClassifierConfig, ClassifierData, parent_scale
from workers.models.parents import pass_on_subwords
from workers.training.callbacks import Callbacks
from workers.training.corpus.lexicon import Lexicon
from workers.training.drafts import Draft, SpaceDraft


def as_draft(
    model: Classifier, calibration: Calibration, config: ClassifierConfig, data: ClassifierData, callbacks: Callbacks
) -> Draft:
    corpus = data.corpus
    scale = parent_scale(config, data)
    model.vectors *= scale
    model.label_weights /= scale
    words = len(corpus.lexicon.words)
    vectors = model.vectors[:, : config.dim]
    space = SpaceDraft(corpus.lexicon.words, corpus.lexicon.total_counts, vectors[:words], corpus.pipeline)
    space.extras["importance"] = model.importance
    if data.origin:
        pass_on_subwords(data.origin, space, config.freeze, callbacks)
    heads: dict[str, VectorStore] = {
        "ngram_hashes": corpus.ngrams,
        "ngram_vectors": vectors[words:],
        "label_weights": model.label_weights[:, : config.dim],
        "label_bias": model.label_bias,
        "trained_texts": np.unique(corpus.fingerprints[corpus.training]),
    }
    head_config = HeadConfig(
        labels=corpus.labels, multi_label=corpus.multi_label, word_ngrams=config.word_ngrams, calibration=calibration
    )
    if data.parent and data.origin and data.keeps_both_languages:
        return Draft(_both_languages(data.parent, data.origin, space, corpus.lexicon), heads, head_config)
    return Draft([space], heads, head_config)


def _both_languages(parent: MappedModel, origin: Space, trained: SpaceDraft, lexicon: Lexicon) -> list[SpaceDraft]:
    """Add the parent's other language. Frozen vectors still lie where its do, so the classifier serves that too."""
    [other] = (space for space in parent.spaces if space is not origin)
    trained.language = origin.info.language
    trained.extras["hubness"] = origin.extras["hubness"][lexicon.parent_rows]
    untouched = SpaceDraft.copy_of(other)
    of_ngrams = trained.extras["importance"][len(trained.words) :]
    untouched.extras["importance"] = np.concatenate([importance_by_frequency(other), of_ngrams])
    return [trained if space is origin else untouched for space in parent.spaces]
