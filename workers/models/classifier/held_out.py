"""What is learned from texts that a run did not train on: when to stop, and how far to trust its scores."""

import numpy as np

from nearword.arrays import Flags, batches
from workers.models.classifier.calibration import ENOUGH_TEXTS, HeldOut, fold_numbers
from workers.models.classifier.corpus import Labelled, LabelledCorpus
from workers.models.classifier.objective import Classifier
from workers.models.classifier.runs import ClassifierConfig, ClassifierData, train_on
from workers.training.callbacks import Callbacks

MAX_EPOCHS = 100
_MIN_EPOCHS = 12
_EPOCHS_FOR_FEW_TEXTS = 30
_HELD_OUT_ONE_IN = 8
_MAX_HELD_OUT = 20_000
_MIN_HELD_OUT = 20  # with fewer, a stopping point would be chance
_SCORES_AT_ONCE = 1 << 20


def find_epochs(config: ClassifierConfig, data: ClassifierData, callbacks: Callbacks) -> int:
    """Train, for at most the config's epochs, until the held-out texts gain no more."""
    validation = _validation_texts(data.corpus, config.seed)
    if validation is None:
        return _EPOCHS_FOR_FEW_TEXTS
    training = data.corpus.training & ~validation
    search = train_on(training, config, data, callbacks, "validating", (0.1, 0.3), validation)
    best_epoch: float
    best_epoch, _, score, _ = search.best.tolist()
    callbacks.remember(validation={"score": score, "texts": int(validation.sum()), "history": callbacks.history})
    return max(_MIN_EPOCHS, round(1.5 * best_epoch))  # the rate now falls to zero on the way


def _validation_texts(corpus: LabelledCorpus, seed: int) -> Flags | None:
    """Choose the texts to hold out by their fingerprints, so that copies of a text stay together."""
    if corpus.in_validation_dataset.any():
        return corpus.in_validation_dataset
    one_in = max(_HELD_OUT_ONE_IN, len(corpus.training) // _MAX_HELD_OUT)
    held_out: Flags = corpus.training & (corpus.fingerprints % np.uint64(one_in) == seed % one_in)
    return held_out if _MIN_HELD_OUT <= held_out.sum() <= corpus.training.sum() / 2 else None


def scores_of_folds(config: ClassifierConfig, data: ClassifierData, callbacks: Callbacks) -> list[HeldOut]:
    """Score folds of the data, each by a model trained as the last will be, but without that fold."""
    corpus = data.corpus
    training = corpus.training
    folds = np.full(len(training), -1)
    folds[training] = fold_numbers(corpus.families[training], corpus.examples(training).labels, config.seed)
    sizes = np.bincount(folds[training])
    needed = int(sizes.cumsum().searchsorted(ENOUGH_TEXTS)) + 1
    count = min(len(sizes), needed) if len(sizes) > 1 else 0
    scores = []
    for fold in range(count):
        progress = (0.3 + 0.4 * fold / count, 0.3 + 0.4 * (fold + 1) / count)
        name = f"calibrating {fold + 1} of {count}"
        model = train_on(training & (folds != fold), config, data, callbacks, name, progress)
        scores += scores_of(model, folds == fold, config, data)
        del model  # before the next one's matrix is made
    return scores


def scores_of(model: Classifier, chosen: Flags, config: ClassifierConfig, data: ClassifierData) -> list[HeldOut]:
    """Score texts as a query would: by the features that the model's own training would have kept."""
    corpus = data.corpus
    counts = np.bincount(model.data.features.rows, minlength=corpus.feature_count)
    is_known = (counts >= config.min_count) | data.inherited
    features, labels = corpus.examples(chosen)
    features = features.where(is_known[features.rows])
    known_words = features.where(features.rows < len(corpus.lexicon.words))
    answered = Labelled(features, labels).take(np.flatnonzero(known_words.lengths))
    parts = map(answered.take, batches(answered.labels.size, _SCORES_AT_ONCE // len(corpus.labels)))
    return [HeldOut.of(model.scores(part.features), part.labels) for part in parts]
