"""The settings that the SDK's methods take. Do not edit this: `make settings` writes it from the specs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from nearword.client.data import Data, ModelRef, Word

READING_FIELDS = ("format", "encoding", "document", "delimiter", "member")
DATASET_FIELDS = (
    "items_dataset",
    "dataset",
    "validation_dataset",
    "pairs_dataset",
    "datasets",
    "dictionary",
    "target_dataset",
)
TYPES_THAT_READ_CELLS = ("classifier", "search", "recommender", "align", "compress", "apply")
TrainingType = Literal["skipgram", "cbow", "count", "cw", "classifier", "search", "recommender", "bilingual"]
EvaluationTask = Literal[
    "similarity", "analogy", "classification", "translation", "next_item", "retrieval", "label_errors"
]


class ReadingOptions(TypedDict, total=False):
    format: Literal["text", "csv", "tsv", "json", "jsonl", "parquet", "xlsx"] | None
    """Default: by the name and the content."""
    encoding: str | None
    """Default: UTF-8."""
    document: Literal["line", "paragraph", "file"]
    """What a window may not cross, in plain text."""
    delimiter: str | None
    """What separates a table's cells. Default: whichever of the usual ones fits."""
    member: str | None
    """The one file of an archive, or sheet of a workbook, to read."""


class UploadOptions(ReadingOptions, total=False):
    tokenizer: Literal["words", "cased", "whitespace"] | None
    """For jobs that name none. `whitespace` says that the text is already tokenised."""


class PreviewOptions(TypedDict, total=False):
    tokenizer: Literal["words", "cased", "whitespace"] | None
    """`words` (the default, unless `init_from` has another), `cased` or `whitespace`."""
    language: str | None
    """The text's ISO 639-1 code, such as tr, for its casing rules. It also picks one of `init_from`'s two
    languages."""
    keep_markup: bool | None
    """Read HTML tags, entities and terminal codes as text. Default: no, unless `init_from` does."""
    text_column: str | Sequence[str]
    """For a table: the column, or the columns to join. Default: the obvious one."""
    session_column: str | None
    """With `item_column`, read the table as item sessions."""
    item_column: str | None
    item_separator: str | None
    """What stands between several items in one cell. An empty string says that no cell is a list."""
    time_column: str | None
    """Orders each session. Default, or with an empty string: the order of the rows."""
    holdout_last: int
    """Keep each session's last items out of training, for a `next_item` evaluation."""
    rows: int


class TrainingSettings(ReadingOptions, total=False):
    promote: bool
    """Make the new version live. A name's first version always goes live."""
    seed: int
    """The same seed with `threads=1` gives the same bits."""
    threads: int | None
    """Default: every core that the worker may use."""
    tokenizer: Literal["words", "cased", "whitespace"] | None
    """`words` (the default, unless `init_from` has another), `cased` or `whitespace`."""
    language: str | None
    """The text's ISO 639-1 code, such as tr, for its casing rules. It also picks one of `init_from`'s two
    languages."""
    keep_markup: bool | None
    """Read HTML tags, entities and terminal codes as text. Default: no, unless `init_from` does."""
    text_column: str | Sequence[str]
    """For a table: the column, or the columns to join. Default: the obvious one."""
    session_column: str | None
    """With `item_column`, read the table as item sessions."""
    item_column: str | None
    item_separator: str | None
    """What stands between several items in one cell. An empty string says that no cell is a list."""
    time_column: str | None
    """Orders each session. Default, or with an empty string: the order of the rows."""
    holdout_last: int
    """Keep each session's last items out of training, for a `next_item` evaluation."""
    items_dataset: Data | None
    """For item sessions: a table with a row for each item, whose columns become the items' fields."""
    id_column: str | None
    """The column of the items' ids, or of a search model's documents'. Default: the obvious one."""
    min_count: int
    """Words seen fewer times are left out."""
    phrases: bool
    """Learn collocations such as new_york, and join them in queries too."""
    dim: int | None
    """Length of the vectors. Default: 100 (128 for `bilingual`, up to 256 for `search` and `recommender`), or that
    of `init_from`."""
    epochs: int | None
    """Passes over the data. Default: chosen from the data; the job's spec then shows it."""
    learning_rate: float | None
    """The first step size, which falls linearly to zero. Default: chosen for the model."""
    init_from: ModelRef | None
    """Start from this model's vectors, and keep its words."""
    freeze: bool
    """Leave the vectors of `init_from` exactly as they are."""
    window: int
    """How many words to either side are context."""
    sample: float | None
    """Thin out words more frequent than this; 0 for none. Default: chosen from the corpus."""
    negative: Any
    """Sampled words that each real one is set against."""
    ns_exponent: float
    """Negatives are drawn in proportion to their count to this power."""
    dynamic_window: bool
    """Draw each window's reach from 1 to `window`, so that near words count for more."""
    loss: Literal["negative", "hierarchical", "softmax"]
    subwords: bool | None
    """Also learn character n-grams, so that unseen words get vectors. Default: only if `init_from` has them."""
    basis: int | Sequence[str]
    """The context words: a list, or how many of the commonest."""
    weighting: Literal["raw", "ppmi"]
    hidden: int
    """Units in the hidden layer."""
    label_column: str | Sequence[str] | None
    """For a table: the column of labels, or the columns that each flag a label. Default: the obvious one."""
    label_separator: str | None
    """What stands between several labels in one cell; an empty string for nothing. Default: the obvious mark."""
    exact_labels: bool
    """Keep apart labels that differ only in case, in spacing, or as 1 and 1.0 do."""
    validation_dataset: Data | None
    """Picks the stopping point, gives the score, and calibrates. Default: parts of `dataset` are held out."""
    word_ngrams: int | None
    """The longest run of words with its own vector. Default: 2, or 1 with `freeze`."""
    pairs_dataset: Data | None
    """For search: rows of `query`, `id` and perhaps `relevance`, such as clicks, to learn from."""
    word_weight: float | None
    """For search: the share of BM25 in a hybrid score. Default: chosen on held-out pairs, or 0.35."""
    feature_columns: str | Sequence[str] | None
    """The columns of `items_dataset` that feed the vectors; an empty list for none. Default: all that have
    words."""
    repeats: bool | None
    """Recommend items that a history already has. Default: no, unless `init_from` does."""
    recency: float | None
    """How fast a history's earlier items fade; 0 if order means nothing. Default: chosen on held-out events."""
    pair_weight: float | None
    """The share of the item-to-item term in a recommendation's score. Default: chosen on held-out events."""
    composition: Literal["add", "bigram"]
    """A sentence is the sum of its words, or the sum of tanh over adjacent pairs."""


class ImportSettings(ReadingOptions, total=False):
    promote: bool
    """Make the new version live. A name's first version always goes live."""
    seed: int
    """The same seed with `threads=1` gives the same bits."""
    threads: int | None
    """Default: every core that the worker may use."""
    tokenizer: Literal["words", "cased", "whitespace"] | None
    """For the texts of queries. Default: `whitespace` for ids, `cased` if the words have capitals, or `words`."""
    language: str | None
    """The text's ISO 639-1 code, such as tr, for its casing rules. It also picks one of `init_from`'s two
    languages."""
    keep_markup: bool | None
    """Read HTML tags, entities and terminal codes as text. Default: no, unless `init_from` does."""
    limit: int | None
    """Keep only the first words of the file."""


class AlignSettings(ReadingOptions, total=False):
    promote: bool
    """Make the new version live. A name's first version always goes live."""
    seed: int
    """The same seed with `threads=1` gives the same bits."""
    threads: int | None
    """Default: every core that the worker may use."""
    text_column: str | Sequence[str]
    """The dictionary's two columns, in the order of `models`. Default: the obvious ones."""


class CompressSettings(ReadingOptions, total=False):
    promote: bool
    """Make the new version live. A name's first version always goes live."""
    seed: int
    """The same seed with `threads=1` gives the same bits."""
    threads: int | None
    """Default: every core that the worker may use."""
    max_bytes: str | int | None
    """The most that its archive may take, as 2000000 or "2MB". Default: stop while little is lost."""
    dataset: Data | None
    """For a classifier: new texts on which to compare the two versions' labels. Default: generated texts."""
    text_column: str | Sequence[str]
    """For a table of such texts: the column, or the columns to join. Default: the obvious one."""


class EvaluationSettings(ReadingOptions, total=False):
    label_column: str | Sequence[str] | None
    """For a table: the column of labels, or the columns that each flag a label. Default: the obvious one."""
    label_separator: str | None
    """What stands between several labels in one cell; an empty string for nothing. Default: the obvious mark."""
    exact_labels: bool
    """Keep apart labels that differ only in case, in spacing, or as 1 and 1.0 do."""
    text_column: str | Sequence[str]
    """For a table of labelled texts or of translations. Default: the obvious columns."""
    language: str | None
    """The language of the data, for a two-language model. For translation, the source."""
    target_dataset: Data | None
    """For translation: the sentences that `dataset`'s lines translate to."""
    restrict_vocabulary: int
    """For similarity and analogies: use only this many of the commonest words, as gensim does."""
    case_sensitive: bool
    """For similarity and analogies on cased vectors."""
    score_column: str | None
    """For similarity, where a table has several columns of numbers."""
    k: int
    """For next_item and retrieval: how many items are recommended, or documents found."""
    history: int | None
    """For next_item: how many of a session's last known items make the query. Default: as in `/recommend`."""
    limit: int
    """For label_errors: the most suspects, and the most conflicts, to list."""


class ApplySettings(ReadingOptions, total=False):
    threshold: float | None
    """Only labels whose probability reaches this."""
    precision: float | None
    """Only labels that are sure enough to have been right this often on held-out texts, such as 0.95."""
    add: Literal["labels", "vectors", "recommendations"] | None
    """Default: labels from a classifier, recommendations from a model of items, and otherwise vectors."""
    text_column: str | Sequence[str]
    """The column of the texts, or the columns to join. Default: as in training, or the obvious one."""
    language: str | None
    """The language of the texts, for a two-language model."""
    k: int | None
    """At most this many labels, as in `/predict`. Or this many recommendations, by default 10."""
    session_column: str | None
    """For events. Default: as in training, and so for the other two columns."""
    item_column: str | None
    time_column: str | None
    """An empty string says that the rows are in order."""
    where: Mapping[str, Any] | None
    """Conditions on the items' fields, as in `/recommend`."""
    fields: str | Sequence[str]
    """The items' fields to add as columns."""
    verbatim: bool
    """Do not put a ' before cells that a spreadsheet would run."""


class TuneSettings(ReadingOptions, total=False):
    budget_seconds: float
    max_trials: int
    space: Mapping[str, Any] | None
    """Field names with a range or a list of choices. Default: the usual ones that `spec` leaves out."""
    promote: bool


class TrainingFields(TrainingSettings, total=False):
    type: Literal["skipgram", "cbow", "count", "cw", "classifier", "search", "recommender", "bilingual"]
    model: str
    """The name to publish under."""
    dataset: Data
    """A table of documents, or text with one a line. The version holds these, and none of `init_from`'s."""
    datasets: Mapping[str, Data]
    """Two line-aligned files, or the same table twice with a column per language."""


class EvaluationFields(EvaluationSettings, total=False):
    task: Literal["similarity", "analogy", "classification", "translation", "next_item", "retrieval", "label_errors"]
    dataset: Data


class JobFields(ReadingOptions, total=False):
    type: Literal[
        "skipgram",
        "cbow",
        "count",
        "cw",
        "classifier",
        "search",
        "recommender",
        "bilingual",
        "align",
        "import",
        "compress",
        "evaluate",
        "apply",
        "tune",
    ]
    model: str | ModelRef
    """The name to publish under."""
    promote: bool
    """Make the new version live. A name's first version always goes live."""
    seed: int
    """The same seed with `threads=1` gives the same bits."""
    threads: int | None
    """Default: every core that the worker may use."""
    tokenizer: Literal["words", "cased", "whitespace"] | None
    """`words` (the default, unless `init_from` has another), `cased` or `whitespace`."""
    language: str | None
    """The text's ISO 639-1 code, such as tr, for its casing rules. It also picks one of `init_from`'s two
    languages."""
    keep_markup: bool | None
    """Read HTML tags, entities and terminal codes as text. Default: no, unless `init_from` does."""
    text_column: str | Sequence[str]
    """For a table: the column, or the columns to join. Default: the obvious one."""
    session_column: str | None
    """With `item_column`, read the table as item sessions."""
    item_column: str | None
    item_separator: str | None
    """What stands between several items in one cell. An empty string says that no cell is a list."""
    time_column: str | None
    """Orders each session. Default, or with an empty string: the order of the rows."""
    holdout_last: int
    """Keep each session's last items out of training, for a `next_item` evaluation."""
    items_dataset: Data | None
    """For item sessions: a table with a row for each item, whose columns become the items' fields."""
    id_column: str | None
    """The column of the items' ids, or of a search model's documents'. Default: the obvious one."""
    dataset: Data | None
    """A table of documents, or text with one a line. The version holds these, and none of `init_from`'s."""
    min_count: int
    """Words seen fewer times are left out."""
    phrases: bool
    """Learn collocations such as new_york, and join them in queries too."""
    dim: int | None
    """Length of the vectors. Default: 100 (128 for `bilingual`, up to 256 for `search` and `recommender`), or that
    of `init_from`."""
    epochs: int | None
    """Passes over the data. Default: chosen from the data; the job's spec then shows it."""
    learning_rate: float | None
    """The first step size, which falls linearly to zero. Default: chosen for the model."""
    init_from: ModelRef | None
    """Start from this model's vectors, and keep its words."""
    freeze: bool
    """Leave the vectors of `init_from` exactly as they are."""
    window: int
    """How many words to either side are context."""
    sample: float | None
    """Thin out words more frequent than this; 0 for none. Default: chosen from the corpus."""
    negative: Any
    """Sampled words that each real one is set against."""
    ns_exponent: float
    """Negatives are drawn in proportion to their count to this power."""
    dynamic_window: bool
    """Draw each window's reach from 1 to `window`, so that near words count for more."""
    loss: Literal["negative", "hierarchical", "softmax"]
    subwords: bool | None
    """Also learn character n-grams, so that unseen words get vectors. Default: only if `init_from` has them."""
    basis: int | Sequence[str]
    """The context words: a list, or how many of the commonest."""
    weighting: Literal["raw", "ppmi"]
    hidden: int
    """Units in the hidden layer."""
    label_column: str | Sequence[str] | None
    """For a table: the column of labels, or the columns that each flag a label. Default: the obvious one."""
    label_separator: str | None
    """What stands between several labels in one cell; an empty string for nothing. Default: the obvious mark."""
    exact_labels: bool
    """Keep apart labels that differ only in case, in spacing, or as 1 and 1.0 do."""
    validation_dataset: Data | None
    """Picks the stopping point, gives the score, and calibrates. Default: parts of `dataset` are held out."""
    word_ngrams: int | None
    """The longest run of words with its own vector. Default: 2, or 1 with `freeze`."""
    pairs_dataset: Data | None
    """For search: rows of `query`, `id` and perhaps `relevance`, such as clicks, to learn from."""
    word_weight: float | None
    """For search: the share of BM25 in a hybrid score. Default: chosen on held-out pairs, or 0.35."""
    feature_columns: str | Sequence[str] | None
    """The columns of `items_dataset` that feed the vectors; an empty list for none. Default: all that have
    words."""
    repeats: bool | None
    """Recommend items that a history already has. Default: no, unless `init_from` does."""
    recency: float | None
    """How fast a history's earlier items fade; 0 if order means nothing. Default: chosen on held-out events."""
    pair_weight: float | None
    """The share of the item-to-item term in a recommendation's score. Default: chosen on held-out events."""
    datasets: Mapping[str, Data]
    """Two line-aligned files, or the same table twice with a column per language."""
    composition: Literal["add", "bigram"]
    """A sentence is the sum of its words, or the sum of tanh over adjacent pairs."""
    models: Mapping[str, ModelRef]
    dictionary: Data | None
    """Word pairs, in the order of `models`. Default: the words that both models have."""
    limit: int | None
    """Keep only the first words of the file."""
    source: ModelRef
    """The version to compress."""
    max_bytes: str | int | None
    """The most that its archive may take, as 2000000 or "2MB". Default: stop while little is lost."""
    task: Literal["similarity", "analogy", "classification", "translation", "next_item", "retrieval", "label_errors"]
    target_dataset: Data | None
    """For translation: the sentences that `dataset`'s lines translate to."""
    restrict_vocabulary: int
    """For similarity and analogies: use only this many of the commonest words, as gensim does."""
    case_sensitive: bool
    """For similarity and analogies on cased vectors."""
    score_column: str | None
    """For similarity, where a table has several columns of numbers."""
    k: int | None
    """For next_item and retrieval: how many items are recommended, or documents found."""
    history: int | None
    """For next_item: how many of a session's last known items make the query. Default: as in `/recommend`."""
    threshold: float | None
    """Only labels whose probability reaches this."""
    precision: float | None
    """Only labels that are sure enough to have been right this often on held-out texts, such as 0.95."""
    add: Literal["labels", "vectors", "recommendations"] | None
    """Default: labels from a classifier, recommendations from a model of items, and otherwise vectors."""
    where: Mapping[str, Any] | None
    """Conditions on the items' fields, as in `/recommend`."""
    fields: str | Sequence[str]
    """The items' fields to add as columns."""
    verbatim: bool
    """Do not put a ' before cells that a spreadsheet would run."""
    spec: TrainingFields
    objective: EvaluationFields
    budget_seconds: float
    max_trials: int
    space: Mapping[str, Any] | None
    """Field names with a range or a list of choices. Default: the usual ones that `spec` leaves out."""


class LanguageOption(TypedDict, total=False):
    language: str | None
    """For a two-language model."""


class NeighborOptions(TypedDict, total=False):
    exact: bool
    """Scan the whole matrix instead of using the index."""
    min_score: float | None
    min_count: int | None
    """Only find words that the corpus had this often."""
    language: str | None
    """The language of the queries, for a two-language model."""
    to: str | None
    """The language of the answers. Default: that of the queries."""
    csls: bool
    """Across languages, rank by CSLS, which marks down words that are near to everything."""
    where: Mapping[str, Any] | None
    """Conditions on the fields, all of which must hold: a value, a list of values, or gt, gte, lt and lte."""
    fields: Sequence[str] | None
    """The fields that each hit carries. Default: all."""
    allow: Iterable[Word] | None
    """Only find these words."""
    deny: Iterable[Word] | None
    """Never find these words."""


class SearchOptions(TypedDict, total=False):
    mode: Literal["hybrid", "vectors", "words"]
    """Rank by `vectors`, by `words` (BM25), or by both."""
    where: Mapping[str, Any] | None
    """Conditions on the fields, all of which must hold: a value, a list of values, or gt, gte, lt and lte."""
    fields: Sequence[str] | None
    """The fields that each hit carries. Default: all."""
    exact: bool
    """Score every passage instead of using the index."""


class RecommendOptions(TypedDict, total=False):
    where: Mapping[str, Any] | None
    """Conditions on the fields, all of which must hold: a value, a list of values, or gt, gte, lt and lte."""
    fields: Sequence[str] | None
    """The fields that each hit carries. Default: all."""
    allow: Iterable[Word] | None
    """Only recommend these items."""
    deny: Iterable[Word] | None
    """Never recommend these items."""
    explain: bool
    """Give each hit the items of the history that count most for it."""
    exact: bool
    """Score every item instead of using the index."""


class SimilarityOptions(TypedDict, total=False):
    language: str | None
    """For a two-language model."""
    to: str | None
    """The language of each pair's second word."""


class AxisOptions(TypedDict, total=False):
    language: str | None
    """For a two-language model."""
    k: int


class EmbedOptions(TypedDict, total=False):
    language: str | None
    """For a two-language model."""
    pooling: Literal["sif", "mean"] | None
    """Default: `sif`, a mean in which common words count for less, or a bilingual, search or static model's own."""


class PredictOptions(TypedDict, total=False):
    language: str | None
    """For a two-language model."""
    precision: float | None
    """Only labels that are sure enough to have been right this often on held-out texts, such as 0.95."""
    explain: bool
    """Give each label the words and phrases of the text that weigh for and against it."""


class ExportOptions(TypedDict, total=False):
    language: str | None
    """For a two-language model."""
    limit: int | None
    """Only this many of the commonest words."""
    min_count: int | None
    """Only words this common; for `neighbors`, on both sides."""
    k: int
    """For `neighbors`."""
    min_score: float
    """For `neighbors`."""
    spaces: Literal["refuse", "underscore"]
    """What to do about white space in a word that the format cannot hold."""
    verbatim: bool
    """For `neighbors` and `projector`: do not put a ' before words that a spreadsheet would run."""
