"""Jobs that measure models, apply them, or search for a better one."""

from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from app.specs.base import Column, ColumnOrNone, Columns, DatasetId, JobSpec, ModelRef
from app.specs.model_types import TrainingSpec
from app.specs.search_spaces import Range, SearchSpace
from app.specs.task_models import LabelFields
from nearword.models.queries.requests import K, LabelChoiceOptions, Where
from nearword.validation import Language


class Evaluation(LabelFields):
    task: Literal["similarity", "analogy", "classification", "translation", "next_item", "retrieval", "label_errors"]
    dataset: DatasetId
    text_column: Columns = Field([])
    """For a table of labelled texts or of translations. Default: the obvious columns."""
    language: Language | None = None
    """The language of the data, for a two-language model. For translation, the source."""
    target_dataset: DatasetId | None = None
    """For translation: the sentences that `dataset`'s lines translate to."""
    restrict_vocabulary: int = Field(300_000, ge=1, le=2**31 - 1)
    """For similarity and analogies: use only this many of the commonest words, as gensim does."""
    case_sensitive: bool = False
    """For similarity and analogies on cased vectors."""
    score_column: Column | None = None
    """For similarity, where a table has several columns of numbers."""
    k: int = Field(10, ge=1, le=1000)
    """For next_item and retrieval: how many items are recommended, or documents found."""
    history: int | None = Field(None, ge=1, le=10_000)
    """For next_item: how many of a session's last known items make the query. Default: as in `/recommend`."""
    limit: int = Field(100, ge=1, le=10_000)
    """For label_errors: the most suspects, and the most conflicts, to list."""


class EvaluateSpec(Evaluation, JobSpec):
    """Score a model on your own data. The result stays with the model's version."""

    is_short = True

    type: Literal["evaluate"]
    model: ModelRef


Addition = Literal["labels", "vectors", "recommendations"]


class ApplySpec(LabelChoiceOptions, JobSpec):
    """Add labels or vectors to a table of texts, or recommend for a table of events. The result names the new CSV."""

    is_short = True
    reads_cells = True

    type: Literal["apply"]
    model: ModelRef
    dataset: DatasetId
    """A table of texts, or of events."""
    add: Addition | None = None
    """Default: labels from a classifier, recommendations from a model of items, and otherwise vectors."""
    text_column: Columns = Field([])
    """The column of the texts, or the columns to join. Default: as in training, or the obvious one."""
    language: Language | None = None
    """The language of the texts, for a two-language model."""
    k: K | None = None
    """At most this many labels, as in `/predict`. Or this many recommendations, by default 10."""
    session_column: Column | None = None
    """For events. Default: as in training, and so for the other two columns."""
    item_column: Column | None = None
    time_column: ColumnOrNone | None = None
    """An empty string says that the rows are in order."""
    where: Where | None = None
    """Conditions on the items' fields, as in `/recommend`."""
    fields: Columns = Field([])
    """The items' fields to add as columns."""
    verbatim: bool = False
    """Do not put a ' before cells that a spreadsheet would run."""


_NOT_TUNABLE = frozenset(
    {"type", "model", "promote", "dataset", "datasets", "init_from", "validation_dataset"}
    | {"holdout_last", "text_column", "freeze", "session_column", "item_column", "time_column"}
    | {"item_separator", "label_column", "label_separator", "exact_labels", "id_column", "pairs_dataset"}
    | {"items_dataset", "feature_columns", "repeats"}
)


class TuneSpec(JobSpec):
    """Try settings of a training spec for a while, and publish the best."""

    type: Literal["tune"]
    spec: TrainingSpec
    objective: Evaluation
    budget_seconds: float = Field(300, ge=1, le=7 * 86_400)
    max_trials: int = Field(200, ge=1, le=1000)
    space: SearchSpace | None = None
    """Field names with a range or a list of choices. Default: the usual ones that `spec` leaves out."""
    promote: bool = False

    @model_validator(mode="after")
    def _space_fits_spec(self) -> Self:
        if self.space is None:
            given = self.spec.model_fields_set | ({"dim"} if getattr(self.spec, "init_from", None) else set())
            left_alone = given | self.spec.unused_fields()
            usual = self.spec.usual_search_space()
            self.space = {name: values for name, values in usual.items() if name not in left_alone}
        if not self.space:
            raise ValueError("`spec` sets every field that is usually tuned: name some in `space`")
        for name, values in self.space.items():
            if name in _NOT_TUNABLE or name not in type(self.spec).model_fields:
                raise ValueError(f"`space` has {name!r}, which a {self.spec.type} spec cannot tune")
            if name in self.spec.unused_fields() and "loss" not in self.space:
                raise ValueError(
                    f"`space` has {name!r}, which has no effect with this `loss` or `freeze`: leave it out"
                )
            if isinstance(values, Range):
                self._checked(name, values.low)
                self._checked(name, values.high)
            else:
                self.space[name] = [self._checked(name, value) for value in values]
        if self.objective.task == "label_errors":
            raise ValueError("label_errors judges a file, not a model: set `task` to classification")
        if self.objective.task == "retrieval" and self.spec.type != "search":
            raise ValueError("tuning for `retrieval` needs a `spec` of type search")
        if self.objective.dataset == getattr(self.spec, "pairs_dataset", None):
            raise ValueError("a model would be scored on its own `pairs_dataset`: give `objective` other queries")
        if self.objective.task == "next_item":
            if not (held_out := getattr(self.spec, "holdout_last", 0)):
                raise ValueError("tuning for `next_item` needs `holdout_last` in `spec`")
            self._checked("holdout_last", 2 * held_out)  # as trials have it
        return self

    def _checked(self, name: str, value: Any) -> Any:
        """Validate a value, and return it as a trial's spec will have it."""
        try:
            return getattr(self.trial_spec({name: value}), name)
        except ValidationError as error:
            raise ValueError(f"a trial would have {name}={value!r}: {error.errors()[0]['msg']}") from None

    def trial_spec(self, settings: dict[str, Any]) -> TrainingSpec:
        return self.spec.model_validate(self.spec.model_dump() | settings)


class TrialSpec(JobSpec):
    """One of a `tune` job's runs: train, then score on one half of the evaluation data."""

    type: Literal["trial"]
    spec: TrainingSpec
    objective: Evaluation
    final: bool = False
    """The last run: it is scored on the half that no other saw, and publishes its model."""
