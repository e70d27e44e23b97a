"""A trained classifier as a draft."""

import numpy as np

from nearword.arrays import Ints, pack_pairs, unpack_pairs
from nearword.models.model import MappedModel
from nearword.models.space import Space
from nearword.vector_store import VectorStore
from workers.models.classifier.corpus import LabelledCorpus, commonest
from workers.models.classifier.familiarity import fit_table
from workers.models.classifier.importance import importance_by_frequency
from workers.models.classifier.runs import ClassifierConfig, ClassifierData, Run, parent_scale
from workers.models.classifier.trust import Trust
from workers.models.parents import pass_on_subwords
from workers.training.callbacks import Callbacks
from workers.training.corpus.lexicon import Lexicon
from workers.training.drafts import Draft, SpaceDraft

_MOST_PAIRS = 20_000
_LEAST_PAIR_COUNT = 3


def as_draft(run: Run, trust: Trust, config: ClassifierConfig, data: ClassifierData, callbacks: Callbacks) -> Draft:
    corpus = data.corpus
    model = run.words
    scale = parent_scale(config, data)
    model.vectors *= scale
    layer = run.layers.blended(trust.pretrained_share)
    layer.weights[:, : config.dim] /= scale
    words = len(corpus.lexicon.words)
    vectors = model.vectors[:, : config.dim]
    space = SpaceDraft(corpus.lexicon.words, corpus.lexicon.total_counts, vectors[:words], corpus.pipeline)
    space.extras["importance"] = model.importance
    if data.origin:
        pass_on_subwords(data.origin, space, config.freeze, callbacks)
    heads: dict[str, VectorStore] = {
        "ngram_hashes": corpus.ngrams,
        "ngram_vectors": vectors[words:],
        "label_weights": layer.weights,
        "label_bias": layer.bias,
        "trained_texts": np.unique(corpus.fingerprints[corpus.training]),
        "common_pairs": _common_pairs(corpus),
        **(data.table.heads if data.table else {}),
    }
    if trust.head_config.familiarity:
        heads["fit_hashes"], heads["fit_weights"] = fit_table(corpus, corpus.training, data.language)
    spaces = [space]
    if data.parent and data.origin and data.keeps_both_languages:
        spaces = _both_languages(data.parent, data.origin, space, corpus.lexicon)
    return Draft(spaces, heads, trust.head_config, validation=trust.validation)


def _common_pairs(corpus: LabelledCorpus) -> Ints:
    """List the commonest pairs of words, as rows. N-grams are kept as hashes, so only these can be named later."""
    tokens = corpus.tokens.take(np.flatnonzero(corpus.training))
    rows = corpus.lexicon.rows[tokens.rows]
    is_pair = (tokens.places() > 0)[1:] & (rows[:-1] >= 0) & (rows[1:] >= 0)
    keys, counts = np.unique(pack_pairs(rows[:-1], rows[1:])[is_pair], return_counts=True)
    kept = commonest(counts, _LEAST_PAIR_COUNT, _MOST_PAIRS)
    return np.column_stack(unpack_pairs(keys[kept])).astype(np.int32)


def _both_languages(parent: MappedModel, origin: Space, trained: SpaceDraft, lexicon: Lexicon) -> list[SpaceDraft]:
    """Add the parent's other language. Frozen vectors still lie where its do, so the classifier serves that too."""
    [other] = (space for space in parent.spaces if space is not origin)
    trained.language = origin.info.language
    trained.extras["hubness"] = origin.extras["hubness"][lexicon.parent_rows]
    untouched = SpaceDraft.copy_of(other)
    of_ngrams = trained.extras["importance"][len(trained.words) :]
    untouched.extras["importance"] = np.concatenate([importance_by_frequency(other), of_ngrams])
    return [trained if space is origin else untouched for space in parent.spaces]
