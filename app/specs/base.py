"""What job specs share. A spec is the one definition of each parameter, default and bound."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from app.readers.source import SessionColumns
from app.specs.search_spaces import SearchSpace
from nearword import limits
from nearword.text.rules import ITEM_IDS, new_tokenizer
from nearword.text.tokenizer import Tokenizer, TokenizerName
from nearword.validation import Language, Strict, matching

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
DEFAULT_DIM = 100
InputKind = Literal["dataset", "model"]
Pin = Callable[[InputKind, str], str]


def _input(kind: InputKind) -> AfterValidator:
    def pin(value: str, info: ValidationInfo) -> str:
        return str(info.context(kind, value)) if info.context else value

    return AfterValidator(pin)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Column = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]
ColumnOrNone = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]
Columns = Annotated[
    list[Column], Field(max_length=100), BeforeValidator(_listed, json_schema_input_type=Column | list[Column])
]
Separator = Annotated[str, Field(pattern=r"^[^\x00]{0,10}$")]
ModelName = Annotated[str, matching(f"^{NAME_PATTERN}$", "up to 64 letters, digits, dots, dashes and underscores")]
DATASET_PATTERN = r"^[\w-]{1,64}$"
REF_PATTERN = f"^{NAME_PATTERN}(@(latest|[0-9]{{1,9}}))?$"
DatasetId = Annotated[str, matching(DATASET_PATTERN, "the id that uploading the file gave"), _input("dataset")]
ModelRef = Annotated[str, matching(REF_PATTERN, "a model, such as wiki or wiki@2"), _input("model")]
Dim = Annotated[int, Field(ge=1, le=limits.DIM)]
Window = Annotated[int, Field(ge=1, le=10_000)]
MinCount = Annotated[int, Field(ge=1, le=10**9)]


class JobSpec(Strict):
    type: str

    is_short: ClassVar[bool] = False
    """Whether, on small datasets, such a job may pass a long training."""
    reads_cells: ClassVar[bool] = False
    """Whether its data is a table, so that the SDK sends a row that is a list as cells, and not as tokens."""

    def pinned(self, pin: Pin) -> Self:
        """Make a copy in which `pin` has seen, and may have replaced, every dataset id and model ref."""
        return self.model_validate(self.model_dump(), context=pin)


class ModelSpec(JobSpec):
    """A job that makes a new version of a model."""

    model: ModelName
    """The name to publish under."""
    promote: bool = False
    """Make the new version live. A name's first version always goes live."""
    seed: int = Field(1, ge=0, lt=2**63)
    """The same seed with `threads=1` gives the same bits."""
    threads: int | None = Field(None, ge=1, le=1024)
    """Default: every core that the worker may use."""

    def usual_search_space(self) -> SearchSpace:
        """Give the values that `tune` tries if it is told none."""
        return {}

    def unused_fields(self) -> set[str]:
        """Name the fields that have no effect beside this spec's other settings."""
        return set()


class TokenizerFields(Strict):
    tokenizer: TokenizerName | None = None
    """`words` (the default, unless `init_from` has another), `cased` or `whitespace`."""
    language: Language | None = None
    """The text's ISO 639-1 code, such as tr, for its casing rules. It also picks one of `init_from`'s two languages."""
    keep_markup: bool | None = None
    """Read HTML tags, entities and terminal codes as text. Default: no, unless `init_from` does."""

    def new_tokenizer(self, default: TokenizerName | None = None) -> Tokenizer:
        return new_tokenizer(self.tokenizer or default or "words", self.language, bool(self.keep_markup))


class TextFields(TokenizerFields):
    text_column: Columns = Field([])
    """For a table: the column, or the columns to join. Default: the obvious one."""


class SessionFields(Strict):
    session_column: Column | None = None
    """With `item_column`, read the table as item sessions."""
    item_column: Column | None = None
    item_separator: Separator | None = None
    """What stands between several items in one cell. An empty string says that no cell is a list."""
    time_column: ColumnOrNone | None = None
    """Orders each session. Default, or with an empty string: the order of the rows."""
    holdout_last: int = Field(0, ge=0, le=10_000)
    """Keep each session's last items out of training, for a `next_item` evaluation."""

    def session_columns(self) -> SessionColumns | None:
        if not (self.session_column and self.item_column):
            return None
        return SessionColumns(self.session_column, self.item_column, self.time_column, self.item_separator)


class ItemFields(Strict):
    items_dataset: DatasetId | None = None
    """For item sessions: a table with a row for each item, whose columns become the items' fields."""
    id_column: Column | None = None
    """The column of the items' ids, or of a search model's documents'. Default: the obvious one."""


class CorpusFields(SessionFields, TextFields):
    """How a dataset becomes sequences of words or items."""

    @model_validator(mode="after")
    def _sessions_are_whole(self) -> Self:
        if self.session_column or self.item_column or self.time_column or self.holdout_last or self.item_separator:
            if not (self.session_column and self.item_column):
                raise ValueError(
                    "`time_column`, `item_separator` and `holdout_last` are for a table of item sessions, "
                    "which needs both `session_column` and `item_column`"
                )
            if self.text_column or self.tokenizer not in (None, "whitespace"):
                raise ValueError("item ids are kept verbatim: leave out `text_column` and `tokenizer`")
            self.tokenizer = "whitespace"
        return self

    def new_tokenizer(self, default: TokenizerName | None = None) -> Tokenizer:
        return ITEM_IDS if self.session_column else super().new_tokenizer(default)


class CorpusSpec(ItemFields, CorpusFields, ModelSpec):
    dataset: DatasetId
    min_count: MinCount = 5
    """Words seen fewer times are left out."""
    phrases: bool = False
    """Learn collocations such as new_york, and join them in queries too."""

    @model_validator(mode="after")
    def _phrases_need_text(self) -> Self:
        if self.phrases and self.session_column:
            raise ValueError("`phrases` joins words, not items: leave it out for item sessions")
        return self

    @model_validator(mode="after")
    def _fields_need_items(self) -> Self:
        if (self.items_dataset and not self.session_column) or (self.id_column and not self.items_dataset):
            raise ValueError("`id_column` is a column of `items_dataset`, which is for a table of item sessions")
        return self


class SgdFields(Strict):
    dim: Dim | None = None
    """Length of the vectors. Default: 100 (128 for `bilingual`, up to 256 for `search` and `recommender`),
    or that of `init_from`."""
    epochs: int | None = Field(None, ge=1, le=10_000)
    """Passes over the data. Default: chosen from the data; the job's spec then shows it."""
    learning_rate: float | None = Field(None, gt=0, le=100)
    """The first step size, which falls linearly to zero. Default: chosen for the model."""


class ParentFields(Strict):
    init_from: ModelRef | None = None
    """Start from this model's vectors, and keep its words."""
    freeze: bool = False
    """Leave the vectors of `init_from` exactly as they are."""

    @model_validator(mode="after")
    def _freeze_needs_parent(self) -> Self:
        if self.freeze and not self.init_from:
            raise ValueError("`freeze` keeps the vectors of `init_from`, so set that too")
        return self
