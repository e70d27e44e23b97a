"""A job's result, as a person reads it."""

from collections.abc import Iterator
from typing import Any

from app.cli.output import as_json, shortened, shown, table
from nearword import JobResult

_WEAKEST_LABELS = 12
_SHOWN_GROUPS = 10
_USUAL_PRECISION = 0.95
_USEFUL_COVERAGE = 0.1


def summary(result: JobResult | None) -> str:
    """Describe a new version, a new table or a file's wrong labels. Other results are shown whole."""
    if result and "live" in result:
        lines = list(_new_version(result))
    elif result and "output" in result:
        lines = list(_table(result))
    elif result and "suspects" in result:
        lines = list(_label_errors(result))
    else:
        return as_json(result)
    return "\n".join(lines + list(map(shown, result.get("notes", []))))


def _left_out(dropped: dict[str, int]) -> Iterator[str]:
    return (f"Left out {count:,} {reason}." for reason, count in dropped.items())


def _reading(result: JobResult) -> Iterator[str]:
    if read := result.get("read"):
        columns = " and ".join(map(repr, read.get("text_columns", [])))
        tokens = f" and {read['tokens']:,} tokens" if read["tokens"] and "order_matters" not in result else ""
        yield f"Read {read['rows']:,} rows{tokens}{columns and f' from {columns}'}."
        yield from _left_out(read["dropped"])


def _new_version(result: JobResult) -> Iterator[str]:
    ref = result["model"]
    yield f"{ref} is live." if result["live"] else f"{ref} is ready. To make it live: nearword promote {ref}"
    yield from _reading(result)
    if "documents" in result:
        yield from _search_model(result)
    if items := result.get("read_items"):
        titles = f"titles in {title!r}" if (title := result["title_column"]) else "no titles"
        yield f"Read {items['rows']:,} rows of items, with ids in {result['id_column']!r} and {titles}."
        yield from _left_out(items["dropped"])
    if "order_matters" in result:
        yield from _recommender(result)
    if "precisions" in result and "score" in result.get("validation", {}):
        yield from _classifier(result)
    if "origin" in result:
        yield f"It is the {result['type']} model {result['origin']['model']}, from an archive."
    if "drift" in result:
        yield f"It takes {result['bytes']:,} bytes, and {result['source']} takes {result['source_bytes']:,}."
        yield table([name.replace("_", " "), value] for name, value in result["drift"].items())
    if "score" in result:
        yield f"Score: {result['score']:.4f}"


def _search_model(result: JobResult) -> Iterator[str]:
    ids = f"those of {result['id_column']!r}" if result["id_column"] else "the rows' numbers, or their files' names"
    yield f"The documents' ids are {ids}. Their language is taken as {result['language']}."
    if held_out := result.get("validation"):
        scores = ", ".join(f"{held_out[mode]['ndcg']:.3f} by {mode}" for mode in ("vectors", "words"))
        yield f"nDCG@10 on {held_out['queries']:,} held-out queries: {held_out['score']:.3f} ({scores})."


def _recommender(result: JobResult) -> Iterator[str]:
    untouched = f", {result['items_without_events']:,} of them with no event" if result["items_without_events"] else ""
    features = f" Features come from {', '.join(map(repr, names))}." if (names := result["feature_columns"]) else ""
    yield f"It has {result['items']:,} items{untouched}.{features}"
    yield "A history's latest items count most." if result["order_matters"] else "The order of a history plays no part."
    if held_out := result.get("validation"):
        knn, popular = (held_out[name]["hit_rate"] for name in ("item_knn", "most_popular"))
        yield (
            f"Hit rate@10 on {held_out['predictions']:,} held-out events: {held_out['score']:.3f} "
            f"(item-kNN {knn:.3f}, most popular {popular:.3f})."
        )


def _classifier(result: JobResult) -> Iterator[str]:
    held_out = result["validation"]
    low, high = held_out["score_interval"]
    yield (
        f"First label right on {held_out['texts']:,} held-out texts: {held_out['score']:.3f} "
        f"({low:.3f} to {high:.3f}). Always the commonest answer: {held_out['majority_baseline']:.3f}."
    )
    if steps := [step for step in result["precisions"] if step["coverage"] >= _USEFUL_COVERAGE]:
        step = next((step for step in steps if step["precision"] >= _USUAL_PRECISION), steps[-1])
        yield f"With --precision {step['precision']}, it answers {step['coverage']:.0%} of them."
    labels = held_out["labels"]
    if len(labels) > _WEAKEST_LABELS:
        yield f"Of {len(labels):,} labels, it misses these most. For all: nearword models {result['model']}"
        labels = sorted(labels, key=lambda own: (own["recall"] - 1) * own["support"])[:_WEAKEST_LABELS]
    rows = (
        [own["label"], *(f"{own[name]:.3f}" for name in ("precision", "recall", "f1")), own["support"]]
        for own in labels
    )
    yield table([["label", "precision", "recall", "F1", "texts"], *rows])


def _table(result: JobResult) -> Iterator[str]:
    yield from (line for line in _reading(result) if line not in result.get("notes", []))
    columns = f", in {', '.join(map(repr, result['columns']))}" if "columns" in result else ""
    yield f"Wrote {result['rows']:,} rows with {result['added']}{columns}."
    if result.get("rows_left_empty"):
        yield f"Rows that got none: {result['rows_left_empty']:,}."
    if result.get("unfamiliar_rows"):
        yield f"Rows that are unlike the training texts: {result['unfamiliar_rows']:,}."


def _label_errors(result: JobResult) -> Iterator[str]:
    yield from _reading(result)
    yield f"Judged by the other rows, {result['score']:.1%} get their own label first."
    if suspects := result["suspects"]:
        yield f"\nThe {len(suspects):,} likeliest wrong, of {result['suspect_count']:,} for which another is suggested:"
        rows = ([own["row"], own["label"], own["suggested"], shortened(own["text"], 80)] for own in suspects)
        yield table([["row", "label", "suggested", "text"], *rows])
    if conflicts := result["conflicts"][:_SHOWN_GROUPS]:
        yield f"\nEqual texts with different labels ({len(conflicts):,} of {result['conflict_count']:,}):"
        yield table([shortened(own["text"]), "; ".join(map(_version, own["versions"]))] for own in conflicts)
    if confusions := result["confusions"][:_SHOWN_GROUPS]:
        yield "\nThe labels that are most often confused:"
        rows = ([own["label"], own["taken_for"], own["texts"], f"{own['share']:.0%}"] for own in confusions)
        yield table([["label", "taken for", "texts", "share"], *rows])


def _version(version: dict[str, Any]) -> str:
    rows = ", ".join(map(str, version["rows"][:5])) + ", ..." * (version["count"] > 5)
    return f"{'|'.join(version['labels']) or 'none'} in row {rows}"
