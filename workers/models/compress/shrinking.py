"""A model's draft with fewer rows, and fewer bytes in each."""

from dataclasses import dataclass, replace

import numpy as np

from nearword.arrays import Array, Ints, batches
from nearword.models.documents.collection import Documents
from nearword.models.files import Files
from nearword.models.manifest import INDEX_FILE_NAMES
from nearword.models.model import MappedModel
from nearword.models.space import Space
from nearword.text.hashing import find_hashes
from nearword.text.phrases import JOINER
from nearword.vector_store import VectorStore, row_lengths
from workers.models.compress.quantization import halved, quantize
from workers.training.drafts import DocumentsDraft, Draft, RecordsDraft, SpaceDraft, save_all

_ROWS_AT_ONCE = 20_000
_PAIRS_PER_ITEM = 25
_SCORER_HEADS = ("hidden_weights", "hidden_bias", "output_weights")


@dataclass(frozen=True)
class Plan:
    """How much to keep. The counts are upper limits."""

    words: int  # of each language
    ngrams: int  # a classifier's runs of words, and subwords
    word_error: float  # see `quantize`
    ngram_error: float
    seed: int
    fingerprints: bool = True  # of a classifier's training texts
    familiarity: bool = True  # the table by which a classifier tells unfamiliar texts


def shrink(model: MappedModel, plan: Plan) -> Draft:
    """Quantise and prune a model. Its output layer is left out: only training and `contexts` use that."""
    head_config = model.head_config.model_copy(update={"loss": None})
    if len(head_config.basis or ()) != model.manifest.dim:  # it names the dimensions of explicit vectors alone
        head_config.basis = None
    heads: dict[str, VectorStore] = {name: halved(model.heads[name]) for name in _SCORER_HEADS if name in model.heads}
    ngrams: Ints = np.empty(0, np.int64)
    if head_config.labels:
        ngrams = _choose_ngrams(model, plan.ngrams)
        fingerprints = model.heads["trained_texts"][: None if plan.fingerprints else 0]
        heads |= {
            "ngram_hashes": model.heads["ngram_hashes"][ngrams].astype(np.uint32),
            "ngram_vectors": quantize(
                model.heads["ngram_vectors"], ngrams, plan.ngram_error, plan.seed, are_summed=True
            ),
            "label_weights": halved(model.heads["label_weights"]),
            "label_bias": model.heads["label_bias"],
            "trained_texts": np.unique(fingerprints.astype(np.uint32)),
        }
        if plan.familiarity:
            heads |= {name: array for name, array in model.heads.items() if name.startswith("fit_")}
        else:
            head_config.familiarity = None
        if not plan.familiarity or plan.words < len(model.spaces[0].vocabulary):
            head_config.precisions = None  # they were measured on a model too unlike this one
    if model.pretrained:
        heads |= model.pretrained.heads | {"piece_vectors": _quantize_whole(model.pretrained.vectors, plan)}
    if head_config.recommender:
        heads |= _shrink_recommender(model, plan)
    spaces = [_shrink_space(space, ngrams, plan, bool(head_config.recommender)) for space in model.spaces]
    if not model.documents:
        return Draft(spaces, heads, head_config)
    heads["trained_queries"] = model.heads["trained_queries"]
    return Draft(spaces, heads, head_config, _shrink_documents(model.documents, plan))


def _shrink_recommender(model: MappedModel, plan: Plan) -> dict[str, VectorStore]:
    """Keep each item's strongest pairs. The features go, since only training uses them."""
    heads = model.heads
    return {
        "history_vectors": _quantize_whole(heads["history_vectors"], plan),
        "pair_rows": heads["pair_rows"][:, :_PAIRS_PER_ITEM],
        "pair_weights": heads["pair_weights"][:, :_PAIRS_PER_ITEM],
        "feature_hashes": np.empty(0, np.uint64),
        "feature_vectors": np.empty((0, model.manifest.dim), np.float32),
    }


def _quantize_whole(matrix: VectorStore, plan: Plan) -> VectorStore:
    return quantize(matrix, np.arange(len(matrix)), plan.word_error, plan.seed)


def _shrink_documents(documents: Documents, plan: Plan) -> DocumentsDraft:
    """Quantise the passages' vectors. The fields and the word index stay whole."""
    remade = ("vectors.", "norms.", *INDEX_FILE_NAMES)
    files = Files({name: data for name, data in documents.files.items() if not name.startswith(remade)})
    vectors = _quantize_whole(documents.vectors, plan)
    return DocumentsDraft(documents.info, files, lambda folder: save_all(folder, {"vectors": vectors}))


def _shrink_space(space: Space, ngrams: Ints, plan: Plan, has_pairs: bool) -> SpaceDraft:
    size = len(space.vocabulary)
    importance = space.extras.get("importance")
    # Pieces, pairs and fields are found by their rows, and documents need their terms.
    if space.info.piece_pooling or has_pairs or space.records or space.info.terms:
        rows: Ints = np.arange(size)
    elif importance is None:
        rows = np.arange(min(size, plan.words))  # the commonest
    else:
        rows = _highest(importance[:size] * space.norms * np.sqrt(1 + space.vocabulary.counts), plan.words)
    words = space.vocabulary.words(rows)
    vectors = quantize(space.vectors, rows, plan.word_error, plan.seed)
    draft = SpaceDraft(words, space.vocabulary.counts[rows], vectors, space.pipeline, space.info.language)
    draft.records = RecordsDraft.copy_of(space)
    draft.sample_queries = space.sample_queries
    if len(rows) < size:  # or a phrase that was pruned would hide its two words
        known = set(words)
        phrases = frozenset(pair for pair in space.pipeline.phrases if JOINER.join(pair) in known)
        draft.pipeline = replace(space.pipeline, phrases=phrases)
    if importance is not None:
        draft.extras["importance"] = halved(importance[np.concatenate([rows, size + ngrams])])
    if "hubness" in space.extras:
        draft.extras["hubness"] = halved(space.extras["hubness"][rows])
    if "trained_rows" in space.extras:
        draft.extras["trained_rows"] = space.extras["trained_rows"]
    if space.info.piece_pooling:
        draft.piece_pooling = space.info.piece_pooling
        draft.extras["piece_tokenizer"] = space.extras["piece_tokenizer"]
    if space.info.subwords:
        subwords = _choose_subwords(space, plan.ngrams)
        draft.subwords = space.info.subwords
        draft.extras["subword_buckets"] = space.extras["subword_buckets"][subwords]
        draft.extras["subword_vectors"] = quantize(
            space.extras["subword_vectors"], subwords, plan.ngram_error, plan.seed, are_summed=True
        )
    return draft


def _choose_ngrams(model: MappedModel, count: int) -> Ints:
    """Keep the n-grams that move scores most, in the order of their hashes' low halves.

    Training lengthens a vector each time that its n-gram helps, so the longest are also the ones that come up.
    """
    space = model.spaces[0]
    importance = space.extras["importance"][len(space.vocabulary) :]
    rows = _highest(importance * row_lengths(model.heads["ngram_vectors"]), count)
    _, distinct = np.unique(model.heads["ngram_hashes"][rows].astype(np.uint32), return_index=True)
    return rows[distinct]


def _choose_subwords(space: Space, count: int) -> Ints:
    """Keep the n-grams that add most to the vocabulary's words. An unseen word is likeliest to have those too."""
    assert space.info.subwords
    stored = space.extras["subword_buckets"]
    uses = np.zeros(len(stored))
    for part in batches(len(space.vocabulary), _ROWS_AT_ONCE):
        words = space.vocabulary.words(range(part.start, part.stop))
        buckets, _ = space.info.subwords.of([word.encode() for word in words])
        rows = find_hashes(stored, buckets)
        uses += np.bincount(rows[rows >= 0], minlength=len(stored))
    return _highest(uses * np.square(row_lengths(space.extras["subword_vectors"])), count)


def _highest(values: Array, count: int) -> Ints:
    """Find the rows of the highest values, in their own order."""
    return np.sort(np.argsort(-values, kind="stable")[:count])
