"""The classifier job. Runs on parts of the data find the epochs and the calibration; the last run uses all of it."""

import math
from dataclasses import asdict

import numpy as np

from app.arrays import Flags, Floats, batches
from app.embeddings.manifest import Traits
from app.embeddings.model import Model
from app.embeddings.space import Space
from app.embeddings.texts import word_shares
from app.inference.calibration import Calibration
from app.inference.pooling import sif_weights
from app.specs.task_models import ClassifierSpec
from workers import calibration
from workers.calibration import HeldOut
from workers.context import Job
from workers.corpus.labelled import Labelled, LabelledCorpus, load_labelled
from workers.corpus.lexicon import Lexicon
from workers.corpus.tokenizers import choose_pipeline
from workers.drafts import Draft, SpaceDraft
from workers.jobs.parents import how_to_shrink, open_parent, pass_on_subwords
from workers.kernels.rows import padded_width, random_rows
from workers.machine import require_memory
from workers.objectives import classifier
from workers.objectives.classifier import Classifier
from workers.training import Schedule, train

_MIN_EPOCHS, _MAX_EPOCHS = 12, 100
_HELD_OUT_ONE_IN = 8
_MAX_HELD_OUT = 20_000
_MIN_HELD_OUT = 20  # with fewer, a stopping point would be chance
_MIN_CALIBRATING_TEXTS = 500  # in `validation_dataset`, or folds of `dataset` are used instead
_EPOCHS_FOR_FEW_TEXTS = 30
_FROZEN_LENGTH, _MOVING_LENGTH = 6.0, 1.5  # of vectors that the default rate suits, by cross-validation
_SCORES_AT_ONCE = 1 << 20


def run(job: Job, spec: ClassifierSpec) -> Draft:
    parent = open_parent(job, spec)
    origin = parent.space(spec.language if len(parent.spaces) > 1 else None) if parent else None
    pipeline = choose_pipeline(job, spec, spec.dataset, origin)
    rate = spec.learning_rate or classifier.DEFAULT_LEARNING_RATE
    job.choose(learning_rate=rate, word_ngrams=spec.word_ngrams or (1 if spec.freeze else 2))
    assert spec.dim and spec.word_ngrams
    both_languages = _keeps_both_languages(spec, origin)
    # A word of our own would have no twin in the other language.
    corpus = load_labelled(job, spec, pipeline, origin, adds_words=not both_languages)
    runs = _Runs(job, spec, corpus, origin)
    job.choose(epochs=spec.epochs or runs.find_epochs())
    final, calibrated = runs.train_and_calibrate()

    final.vectors *= runs.scale
    final.label_weights /= runs.scale
    words = len(corpus.lexicon.words)
    space = SpaceDraft(corpus.lexicon.words, corpus.lexicon.total_counts, final.vectors[:words, : spec.dim], pipeline)
    space.extras["importance"] = final.importance
    if origin:
        pass_on_subwords(job, origin, space, spec.freeze)
    heads = {
        "ngram_hashes": corpus.ngrams,
        "ngram_vectors": final.vectors[words:, : spec.dim],
        "label_weights": final.label_weights[:, : spec.dim],
        "label_bias": final.label_bias,
        "trained_texts": np.unique(corpus.fingerprints[corpus.training]),
    }
    traits = Traits(
        labels=corpus.labels, multi_label=corpus.multi_label, word_ngrams=spec.word_ngrams, calibration=calibrated
    )
    if parent and origin and both_languages:
        return Draft(_both_languages(parent, origin, space, corpus.lexicon), heads, traits)
    return Draft([space], heads, traits)


class _Runs:
    """Trains classifiers on one corpus. What a run finds is recorded in the job, so that a later attempt skips it."""

    def __init__(self, job: Job, spec: ClassifierSpec, corpus: LabelledCorpus, origin: Space | None) -> None:
        assert spec.dim and spec.learning_rate
        self.job, self.spec, self.corpus, self.origin = job, spec, corpus, origin
        self.dim = spec.dim
        self.rate = spec.learning_rate
        self.words = len(corpus.lexicon.words)
        self.size = self.words + len(corpus.ngrams)
        self.scale = _scale_of(origin, corpus.lexicon, spec.freeze) if origin else 1.0
        self.inherited = np.flatnonzero(corpus.lexicon.parent_rows >= 0)
        matrix = f"A matrix of {self.size:,} words and n-grams"
        # A quarter more goes to storing it.
        require_memory(1.25 * 4 * self.size * padded_width(self.dim), matrix, how_to_shrink(spec))

    def _untrained(self, training: Flags, validation: Flags | None = None) -> Classifier:
        lexicon = self.corpus.lexicon
        vectors = random_rows(self.size, self.dim, 0.1 / self.dim, self.spec.seed)
        frozen = np.zeros(self.size, bool)
        if self.origin:
            vectors *= self.scale
            lexicon.inherit(vectors, self.origin.vectors)
            vectors /= self.scale
            frozen[self.inherited] = self.spec.freeze
        data = self._examples(training)
        importance = classifier.feature_importance(data, self.words, self.size)
        if self.origin and _keeps_both_languages(self.spec, self.origin):
            importance[: self.words] = _importance_by_frequency(self.origin)[lexicon.parent_rows]
        held_out = None if validation is None else self._examples(validation)
        labels = len(self.corpus.labels)
        return Classifier(
            data, vectors, frozen, importance, self.dim, labels, self.corpus.multi_label, self.spec.seed, held_out
        )

    def _examples(self, chosen: Flags) -> Labelled:
        return self.corpus.data.take(np.flatnonzero(chosen))

    def _trained(self, training: Flags, progress: tuple[float, float], name: str) -> Classifier:
        assert self.spec.epochs
        model = self._untrained(training)
        train(self.job, model, Schedule(self.spec.epochs, self.rate, self.spec.seed, progress, name))
        return model

    def _record(self, name: str, findings: dict[str, object]) -> None:
        self.job.details[name] = findings
        self.job.send(result=dict(self.job.details))

    def find_epochs(self) -> int:
        """Train until the held-out texts gain no more."""
        if (validation := self._validation()) is None:
            return _EPOCHS_FOR_FEW_TEXTS
        search = self._untrained(self.corpus.training & ~validation, validation)
        train(self.job, search, Schedule(_MAX_EPOCHS, self.rate, self.spec.seed, (0.1, 0.3), "validating"))
        best_epoch: float
        best_epoch, _, score, _ = search.best.tolist()
        self._record("validation", {"score": score, "texts": int(validation.sum()), "history": self.job.history})
        return max(_MIN_EPOCHS, round(1.5 * best_epoch))  # the rate now falls to zero on the way

    def _validation(self) -> Flags | None:
        """Held-out texts are chosen by their fingerprints, so that copies of a text stay together."""
        training = self.corpus.training
        if self.spec.validation_dataset:
            return self._in_validation_dataset()
        one_in = max(_HELD_OUT_ONE_IN, len(training) // _MAX_HELD_OUT)
        held_out: Flags = training & (self.corpus.fingerprints % np.uint64(one_in) == self.spec.seed % one_in)
        return held_out if _MIN_HELD_OUT <= held_out.sum() <= training.sum() / 2 else None

    def _in_validation_dataset(self) -> Flags:
        return np.arange(len(self.corpus.training)) >= self.corpus.rows

    def train_and_calibrate(self) -> tuple[Classifier, Calibration]:
        corpus = self.corpus
        is_new = ~np.isin(corpus.fingerprints, corpus.fingerprints[corpus.training])
        unseen = self._in_validation_dataset() & is_new
        uses_folds = unseen.sum() < _MIN_CALIBRATING_TEXTS
        if uses_folds and "calibration" not in self.job.details:
            self._calibrate(self._scores_of_folds())
        final = self._trained(corpus.training, (0.7, 0.95), "training")
        if not uses_folds:
            self._calibrate(self._scores(final, unseen))
        return final, Calibration(**self.job.details["calibration"]["parameters"])

    def _scores_of_folds(self) -> list[HeldOut]:
        """Score folds of the data, each by a model trained as the last will be, but without that fold."""
        training = self.corpus.training
        folds = np.full(len(training), -1)
        labels = self._examples(training).labels
        folds[training] = calibration.fold_numbers(self.corpus.families[training], labels, self.spec.seed)
        sizes = np.bincount(folds[training])
        needed = int(sizes.cumsum().searchsorted(calibration.ENOUGH_TEXTS)) + 1
        count = min(len(sizes), needed) if len(sizes) > 1 else 0
        scores = []
        for fold in range(count):
            progress = (0.3 + 0.4 * fold / count, 0.3 + 0.4 * (fold + 1) / count)
            name = f"calibrating {fold + 1} of {count}"
            scores += self._scores(self._trained(training & (folds != fold), progress, name), folds == fold)
        return scores

    def _scores(self, model: Classifier, chosen: Flags) -> list[HeldOut]:
        """Score texts as a query would: by the features that the model's own training would have kept."""
        is_known = np.bincount(model.data.features.rows, minlength=self.size) >= self.spec.min_count
        is_known[self.inherited] = True
        features, labels = self._examples(chosen)
        features = features.where(is_known[features.rows])
        answered = Labelled(features, labels).take(np.flatnonzero(features.where(features.rows < self.words).lengths))
        parts = map(answered.take, batches(answered.labels.size, _SCORES_AT_ONCE // len(self.corpus.labels)))
        return [HeldOut.of(model.scores(part.features), part.labels) for part in parts]

    def _calibrate(self, scores: list[HeldOut]) -> None:
        fitted = calibration.fit(scores, self.corpus.multi_label)
        self._record("calibration", {"texts": sum(len(part.scores) for part in scores), "parameters": asdict(fitted)})


def _scale_of(origin: Space, lexicon: Lexicon, frozen: bool) -> float:
    """Training divides the parent's vectors by this, since its rates suit one length and counts or imported vectors
    may have any. A power of two can be undone to the bit."""
    inherited = lexicon.parent_rows >= 0
    squares = np.square(origin.norms[lexicon.parent_rows[inherited]], dtype=np.float64)
    length = math.sqrt(np.average(squares, weights=lexicon.counts[inherited] + 1e-9))
    return 2.0 ** round(math.log2(length / (_FROZEN_LENGTH if frozen else _MOVING_LENGTH))) if length else 1.0


def _keeps_both_languages(spec: ClassifierSpec, origin: Space | None) -> bool:
    return spec.freeze and origin is not None and origin.info.language is not None


def _both_languages(parent: Model, origin: Space, trained: SpaceDraft, lexicon: Lexicon) -> list[SpaceDraft]:
    """Frozen vectors still lie where the other language's do, so the classifier serves that too."""
    [other] = (space for space in parent.spaces if space is not origin)
    trained.language, untouched = origin.info.language, SpaceDraft.copy_of(other)
    trained.extras["hubness"] = origin.extras["hubness"][lexicon.parent_rows]
    of_ngrams = trained.extras["importance"][len(trained.words) :]
    untouched.extras["importance"] = np.concatenate([_importance_by_frequency(other), of_ngrams])
    return [trained if space is origin else untouched for space in parent.spaces]


def _importance_by_frequency(space: Space) -> Floats:
    """The same in either language of a model, which the labelled texts' own frequencies are not."""
    return sif_weights(word_shares(space, np.arange(len(space.vocabulary)))).astype(np.float32)
