"""What the objectives that learn from windows over a corpus have in common."""

from abc import abstractmethod

from nearword.errors import BadInput
from workers.models.parents import pass_on_subwords
from workers.models.word_level.config import WindowConfig, WindowData
from workers.models.word_level.new_words import place_new_words
from workers.models.word_level.windows import Windows, WindowSampler
from workers.training.callbacks import Callbacks
from workers.training.drafts import Draft
from workers.training.kernels.rows import random_rows
from workers.training.loop import Objective, Schedule, Step, Tally, train


class WordObjective(Objective):
    initial_scale = 1.0  # of the random vectors, times the dimension

    def __init__(self, config: WindowConfig, data: WindowData, sampler: WindowSampler) -> None:
        self.config = config
        self.corpus, self.parent = data
        self.dim = config.dim
        self.sampler = sampler
        self.chunks = sampler.chunks
        self.vectors = random_rows(len(self.corpus.words), self.dim, self.initial_scale / self.dim, config.seed)
        self.inherited = self.corpus.parent_rows >= 0
        self.frozen = self.inherited & config.freeze
        if self.parent:
            self.corpus.inherit(self.vectors, self.parent.space().vectors)
            place_new_words(self.corpus, self.vectors, config.threads)
        self.state = {"vectors": self.vectors}

    def fit(self, callbacks: Callbacks) -> Draft:
        """Train for the configured epochs, and package the model."""
        config = self.config
        history = train(self, Schedule(config.epochs, config.learning_rate, config.seed, config.threads), callbacks)
        if not any(epoch["loss"] for epoch in history):
            raise self._nothing_to_learn()
        draft = self.draft()
        if self.parent:
            pass_on_subwords(self.parent.space(), draft.spaces[0], config.freeze, callbacks)
        return draft

    def train_chunk(self, step: Step) -> Tally:
        windows, tokens = self.sampler.sample(step.chunk, step.seed)
        if windows.first == windows.last:
            return Tally(0.0, 0, tokens)
        return Tally(*self.train_windows(windows, step), tokens)

    @abstractmethod
    def train_windows(self, windows: Windows, step: Step) -> tuple[float, int]:
        """Take SGD steps over the windows. Returns the summed loss and the number of predictions."""

    def draft(self) -> Draft:
        return Draft([self.corpus.draft(self.vectors[:, : self.dim])])

    def _nothing_to_learn(self) -> BadInput:
        if self.corpus.file.holds_items:
            problem = "No known item has another in its session"
            remedies = ["Check `session_column`"]
        elif self.corpus.file.report.text_columns:
            problem = "No known word has another in its row"
            remedies = ["Check `text_column`"]
        else:
            problem = "No known word has another in its document"
            remedies = ["Upload with `document` set to paragraph or file"]
        if self.config.min_count > 1:
            remedies.append("lower `min_count`")
        if self.config.sample:
            remedies.append("set `sample` to 0")
        return BadInput(f"{problem}, so there is nothing to learn. {', or '.join(remedies)}.", "no_context")
