"""What the models that learn from windows over a corpus have in common."""

from abc import abstractmethod

from app.embeddings.model import Model
from app.specs.word_models import WindowSpec
from workers.corpus.corpus import Corpus
from workers.corpus.newcomers import place_new_words
from workers.drafts import Draft
from workers.kernels.rows import random_rows
from workers.kernels.windows import Windows, WindowSampler
from workers.training import Objective, Step, Tally


class WordObjective(Objective):
    default_learning_rate: float
    initial_scale = 1.0  # of the random vectors, times the dimension
    sampler: WindowSampler

    def __init__(self, spec: WindowSpec, corpus: Corpus, parent: Model | None) -> None:
        assert spec.dim
        self.corpus, self.dim = corpus, spec.dim
        self.vectors = random_rows(len(corpus.words), spec.dim, self.initial_scale / spec.dim, spec.seed)
        self.inherited = corpus.parent_rows >= 0
        self.frozen = self.inherited & spec.freeze
        if parent:
            corpus.inherit(self.vectors, parent.space().vectors)
            place_new_words(corpus, self.vectors, spec.threads or 1)
        self.state = {"vectors": self.vectors}

    @classmethod
    @abstractmethod
    def usual_epochs(cls, spec: WindowSpec, tokens: int) -> int:
        """The epochs for a corpus of this kind, had it 17 million tokens."""

    @property
    def chunks(self) -> int:  # type: ignore[override]
        return self.sampler.chunks

    def train_chunk(self, step: Step) -> Tally:
        windows, tokens = self.sampler.sample(step.chunk, step.seed)
        if windows.first == windows.last:
            return Tally(0.0, 0, tokens)
        return Tally(*self.train_windows(windows, step), tokens)

    @abstractmethod
    def train_windows(self, windows: Windows, step: Step) -> tuple[float, int]:
        """Returns the summed loss and the number of predictions."""

    def draft(self) -> Draft:
        return Draft([self.corpus.draft(self.vectors[:, : self.dim])])
