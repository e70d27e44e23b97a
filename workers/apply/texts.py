"""A table's own rows and columns, with the labels or the vector of each row's text after them."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, count
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from app.readers.source import Report
from app.readers.table import column_key
from app.readers.text_tables import Part, TextTable
from app.specs.assessment import ApplySpec
from nearword.arrays import Flags, has_direction, rounded
from nearword.bags import offsets_of
from nearword.formats.vector_files import number_lines
from nearword.models.classification import space_of
from nearword.models.label_choice import LabelChoice
from nearword.models.model import MappedModel
from nearword.models.text_vectors import embed
from workers.apply.compiled_predictor import CompiledPredictor
from workers.apply.csv_output import Column, CsvOutput, Lines
from workers.machine import allowed_cores
from workers.training.callbacks import Callbacks
from workers.training.inputs import Inputs

_NUMBERS_AT_ONCE = 1 << 22
_MOST_THREADS = 4  # the rows are read on one, which cannot feed more


class Added(NamedTuple):
    columns: list[Column]
    counts: dict[str, int]  # for the job's result


def write_labels(spec: ApplySpec, model: MappedModel, inputs: Inputs, callbacks: Callbacks, output: CsvOutput) -> None:
    import pyarrow  # slow to import

    predictor = CompiledPredictor(model, spec.language)
    names = pyarrow.array(predictor.labels)
    choice = LabelChoice.asked(predictor, spec.k, spec.threshold, spec.precision)

    def add(texts: list[str]) -> Added:
        predicted = predictor.predict(texts, choice.k)
        given = choice.given(predicted)
        labels = _joined(names.take(predicted.labels[given]), given)
        probabilities = _joined(pyarrow.array(rounded(predicted.probabilities[given], 4)), given)
        is_unfamiliar = predicted.is_unfamiliar
        flags = pyarrow.nulls(len(texts)) if predicted.familiarities is None else is_unfamiliar
        counts = {"rows_left_empty": int((~given.any(axis=1)).sum()), "unfamiliar_rows": int(is_unfamiliar.sum())}
        return Added([labels, probabilities, flags], counts)

    header = ["predicted_label", "probability", "unfamiliar"]
    _write(spec, model, inputs, callbacks, output, header, add, model.manifest.dim + choice.k)
    if spec.precision is not None:
        callbacks.report(threshold=choice.threshold)
        if choice.threshold is None:
            callbacks.note(f"Held-out texts never reached a precision of {spec.precision}, so no row has a label.")


def _joined(values: Any, given: Flags) -> Column:
    """Put the Arrow values of each row's labels in one cell. A row with none gets an empty cell."""
    import pyarrow
    from pyarrow import compute

    counts = given.sum(axis=1)
    if counts.max(initial=0) <= 1:
        return values.take(pyarrow.array(counts.cumsum() - 1, mask=counts == 0))
    lists = pyarrow.ListArray.from_arrays(offsets_of(counts), values.cast("string"), mask=pyarrow.array(counts == 0))
    return compute.binary_join(lists, "|")


def write_vectors(spec: ApplySpec, model: MappedModel, inputs: Inputs, callbacks: Callbacks, output: CsvOutput) -> None:
    space = space_of(model, spec.language)

    def add(texts: list[str]) -> Added:
        vectors = embed(model, space, texts).vectors
        found = has_direction(vectors)
        lines = zip(number_lines(vectors, b","), found.tolist(), strict=True)
        cells = [b"[%b]" % numbers if is_found else None for numbers, is_found in lines]
        return Added([cells], {"rows_left_empty": int((~found).sum())})

    _write(spec, model, inputs, callbacks, output, ["vector"], add, 4 * model.manifest.dim)


def _write(
    spec: ApplySpec,
    model: MappedModel,
    inputs: Inputs,
    callbacks: Callbacks,
    output: CsvOutput,
    header: list[str],
    add: Callable[[list[str]], Added],
    numbers_per_row: int,
) -> None:
    """Copy the table, with the columns that `add` gives for its texts."""
    usual = model.documents.info.text_columns if model.documents else model.manifest.spec.get("text_column") or []
    table = TextTable(inputs.source(spec.dataset), spec.text_column, usual, report := Report())
    added = [_unused_name(name, table.columns) for name in header]
    output.write_header(table.columns + added)

    def spelt(part: Part) -> tuple[Lines, dict[str, int]]:
        columns, counts = add(list(part.texts))
        return output.lines([*part.cells, *columns]), counts

    totals: Counter[str] = Counter()
    with threadpool_limits(1):  # the threads are ours
        for lines, counts in _in_order(spelt, table.parts(_NUMBERS_AT_ONCE // numbers_per_row)):
            output.write(lines)
            totals.update(counts)
            callbacks.progress("scoring", report.share_read)
    for reason, left_out in report.dropped.items():  # whoever joins the answers by position must know
        callbacks.note(f"Left out {left_out:,} {reason}.")
    callbacks.report(columns=added, **totals, read=report.summary())


def _unused_name(name: str, columns: list[str]) -> str:
    taken = set(map(column_key, columns))
    candidates = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(candidate for candidate in candidates if column_key(candidate) not in taken)


def _in_order[Item, Result](work: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
    """Work on a few items at once, while the next is read."""
    threads = min(allowed_cores(), _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
