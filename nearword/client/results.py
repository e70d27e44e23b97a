"""The types of the results that are dicts."""

from typing import Any, Literal, TypedDict


class Read(TypedDict, total=False):
    """What a job read."""

    rows: int
    tokens: int
    dropped: dict[str, int]
    """What it left out, by reason."""
    text_columns: list[str]


class Epoch(TypedDict, total=False):
    epoch: int
    loss: float
    words_per_second: int
    perplexity: float
    validation_score: float


class LabelFigures(TypedDict):
    label: str
    precision: float
    recall: float
    f1: float
    support: int


class Validation(TypedDict):
    score: float
    score_interval: list[float]
    majority_baseline: float
    macro_f1: float
    texts: int
    labels: list[LabelFigures] | None


class PrecisionStep(TypedDict):
    precision: float
    threshold: float
    coverage: float


class Suspect(TypedDict):
    row: int
    text: str
    label: str | None
    """None if the row only lacks the suggested one."""
    suggested: str | None
    """None if its label should only go."""
    probability: float | None
    suggested_probability: float


_Analogies = TypedDict("_Analogies", {"3cosadd": float, "3cosmul": float}, total=False)


class _Figures(_Analogies, total=False):
    """An evaluation's figures that depend on its task."""

    job: str
    # similarity
    pearson: float | None
    covered: int
    pairs: int
    with_subwords: dict[str, Any]
    # analogy
    questions: int
    sections: list[dict[str, Any]]
    notes: list[str]
    # classification
    score_interval: list[float] | None
    score_on_all_texts: float
    accuracy: float
    precision_at_1: float
    macro_f1: float
    majority_baseline: float
    calibration_error: float
    texts: int
    also_in_training: int | None
    unknown_labels: list[str]
    labels: list[LabelFigures]
    confusion: dict[str, Any]
    thresholds: list[dict[str, Any]]
    # label_errors
    suspects: list[Suspect]
    suspect_count: int
    conflicts: list[dict[str, Any]]
    conflict_count: int
    confusions: list[dict[str, Any]]
    # translation
    unit: Literal["words", "sentences"]
    queries: int
    precision_at_5: float
    precision_at_10: float
    # next_item
    hit_rate: float
    hit_rate_interval: list[float]
    ndcg: float
    ndcg_interval: list[float]
    k: int
    sessions: int
    predictions: int
    catalogue_coverage: float
    median_hit_count: int
    most_popular: dict[str, Any]
    # retrieval
    recall: float
    recall_interval: list[float]
    mrr: float
    mrr_interval: list[float]
    hybrid: dict[str, Any]
    vectors: dict[str, Any]
    words: dict[str, Any]
    score_on_new_queries: float | None


class Evaluation(_Figures):
    task: str
    dataset: str
    dataset_name: str
    part: Literal["all", "tuning", "held_out"]
    score: float
    """None for a classifier that was trained on every one of the texts, and has no held-out score."""
    coverage: float
    read: Read


class Origin(TypedDict):
    model: str
    job: str
    created_at: str


class Drift(TypedDict, total=False):
    """How far a compressed model's answers are from its source's."""

    words_kept: float
    vector_cosine: float
    neighbor_overlap: float
    unseen_word_cosine: float
    label_agreement: float
    probability_change: float
    search_overlap: float
    recommendation_overlap: float
    labels_compared_on: Literal["dataset", "generated texts"]


class JobResult(Evaluation, total=False):
    """Which fields a result has depends on its job's type."""

    model: str
    live: bool
    checkpoint_seconds: float
    resumed_at_epoch: int
    # search
    documents: int
    passages: int
    id_column: str | None
    language: str
    word_weight: float
    read_pairs: Read
    # recommender
    items: int
    items_without_events: int
    feature_columns: list[str]
    order_matters: bool
    recency: float
    pair_weight: float
    read_items: Read
    title_column: str | None
    # apply
    output: str
    added: Literal["labels", "vectors", "recommendations"]
    rows: int
    columns: list[str]
    rows_left_empty: int
    unfamiliar_rows: int
    threshold: float | None
    # search, recommender and classifier
    validation: dict[str, Any]
    # classifier
    calibration: dict[str, Any]
    precisions: list[PrecisionStep]
    pretrained_weight: float
    # align
    mean_cosine: float
    # import
    parse_seconds: float
    duplicates: list[str]
    escaped_words: list[str]
    zero_vectors: list[str]
    type: str
    origin: Origin
    # compress
    source: str
    source_bytes: int
    bytes: int
    drift: Drift
    # tune
    best: dict[str, Any]
    trials: list[dict[str, Any]]


class PreviewRow(TypedDict):
    text: str
    tokens: list[str]


class Preview(TypedDict):
    format: str | None
    columns: list[str]
    text_columns: list[str]
    rows: list[PreviewRow]


class VocabularyChange(TypedDict):
    shared: int
    gained: int
    lost: int
    commonest_gained: list[str]
    commonest_lost: list[str]


class Band(TypedDict):
    first_rank: int
    last_rank: int
    overlap: float
    still_near: float
    noise_overlap: float | None
    verdict: Literal["same", "noise", "changed", "unknown"]


class MovedWord(TypedDict):
    word: str
    before: list[str]
    after: list[str]


class Comparison(TypedDict):
    model: str
    other: str
    same_recipe: bool
    noise_measured_on: list[str] | None
    note: str
    vocabulary: VocabularyChange
    bands: list[Band]
    moved: list[MovedWord]
    evaluations: dict[str, list[Evaluation]]
