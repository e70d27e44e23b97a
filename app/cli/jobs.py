"""Commands for datasets and jobs."""

import sys
from collections.abc import Iterator
from typing import Any

from app.cli.output import as_json, client_command, shown, table
from nearword import Client, InvalidRequest, Job, JobResult
from nearword.client.datasets import is_dataset_id
from nearword.client.settings import READING_FIELDS
from nearword.options import JobState

Printed = tuple[Any, str]


def _by_language(items: list[str]) -> dict[str, str]:
    if len(items) != 2 or not all("=" in item for item in items):
        raise InvalidRequest(
            "Give one file, or two things with their languages: en=... de=... To read several files, give their folder."
        )
    return dict(item.split("=", 1) for item in items)


def _training_spec(data: list[str], options: dict[str, Any]) -> dict[str, Any]:
    if len(data) == 1:
        return {"type": "skipgram", "dataset": data[0], **options}
    return {"type": "bilingual", "datasets": _by_language(data), **options}


def _run(client: Client, no_wait: bool = False, **spec: Any) -> Printed:
    job = client.submit(**spec)
    return (job, job.id) if no_wait else _follow(client, job.id)


def _follow(client: Client, job_id: str) -> Printed:
    try:
        job = client.wait(job_id)
    except KeyboardInterrupt:
        print(f"The job goes on. To stop it: nearword cancel {job_id}", file=sys.stderr)
        raise
    return job, _summary(job)


def _summary(job: Job) -> str:
    result = job.result
    if not result or "live" not in result:
        return as_json(result)
    ref = result["model"]
    read = result.get("read")
    lines = [f"{ref} is live." if result["live"] else f"{ref} is ready. To make it live: nearword promote {ref}"]
    if read:
        columns = " and ".join(map(repr, read.get("text_columns", [])))
        tokens = "" if "order_matters" in result else f" and {read['tokens']:,} tokens"
        lines.append(f"Read {read['rows']:,} rows{tokens}{columns and f' from {columns}'}.")
        lines += [f"Left out {count:,} {reason}." for reason, count in read["dropped"].items()]
    if "documents" in result:
        ids = f"those of {result['id_column']!r}" if result["id_column"] else "the rows' numbers, or their files' names"
        lines.append(f"The documents' ids are {ids}. Their language is taken as {result['language']}.")
        if held_out := result.get("validation"):
            scores = ", ".join(f"{held_out[mode]['ndcg']:.3f} by {mode}" for mode in ("vectors", "words"))
            lines.append(f"nDCG@10 on {held_out['queries']:,} held-out queries: {held_out['score']:.3f} ({scores}).")
    if items := result.get("read_items"):
        titles = f"titles in {title!r}" if (title := result["title_column"]) else "no titles"
        lines.append(f"Read {items['rows']:,} rows of items, with ids in {result['id_column']!r} and {titles}.")
        lines += [f"Left out {count:,} {reason}." for reason, count in items["dropped"].items()]
    if "order_matters" in result:
        lines += _recommender_summary(result)
    if "origin" in result:
        lines.append(f"It is the {result['type']} model {result['origin']['model']}, from an archive.")
    if "drift" in result:
        lines.append(f"It takes {result['bytes']:,} bytes, and {result['source']} takes {result['source_bytes']:,}.")
        lines.append(table([name.replace("_", " "), value] for name, value in result["drift"].items()))
    if "score" in result:
        lines.append(f"Score: {result['score']:.4f}")
    return "\n".join(lines + list(map(shown, result.get("notes", []))))


def _recommender_summary(result: JobResult) -> Iterator[str]:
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


@client_command
def train(client: Client, data: list[str], **options: Any) -> Printed:
    return _run(client, **_training_spec(data, options))


@client_command
def import_vectors(client: Client, data: str, **options: Any) -> Printed:
    return _run(client, type="import", dataset=data, **options)


@client_command
def align(client: Client, models: list[str], **options: Any) -> Printed:
    return _run(client, type="align", models=_by_language(models), **options)


@client_command
def compress(client: Client, **options: Any) -> Printed:
    return _run(client, type="compress", **options)


@client_command
def evaluate(client: Client, data: str, **options: Any) -> Printed:
    return _run(client, type="evaluate", dataset=data, **options)


@client_command
def apply(client: Client, model: str, data: str, path: str = ".", **options: Any) -> Printed:
    if "no_wait" in options:
        if path != ".":
            raise InvalidRequest(
                "With --no-wait, leave out the path. Later, give the job's output to nearword download."
            )
        return _run(client, type="apply", model=model, dataset=data, **options)
    saved = client.model(model).apply(data, path, **options)
    return {"path": str(saved)}, f"Saved {saved}."


@client_command
def tune(client: Client, data: list[str], task: str, on: str, **options: Any) -> Printed:
    own = ("budget_seconds", "space", "no_wait", *READING_FIELDS)
    outer = {name: options.pop(name) for name in own if name in options}
    return _run(
        client, type="tune", spec=_training_spec(data, options), objective={"task": task, "dataset": on}, **outer
    )


@client_command
def upload(client: Client, data: str, **options: Any) -> Printed:
    dataset = client.upload(data, **options)
    return dataset, dataset.id


@client_command
def download(client: Client, id: str, path: str) -> Printed:
    saved = client.download(id, path)
    return {"path": str(saved)}, f"Saved {saved}."


@client_command
def preview(client: Client, data: str, **options: Any) -> Printed:
    reading = {name: options.pop(name) for name in READING_FIELDS if name in options}
    uploaded = None if is_dataset_id(data) else client.upload(data, **reading)
    try:
        answer = client.preview(uploaded or data, **options)
    finally:
        if uploaded:
            client.delete_dataset(uploaded)
    facts = {
        "format": answer["format"],
        "columns": ", ".join(answer["columns"]),
        "text": ", ".join(answer["text_columns"]),
    }
    lines = [f"{name}: {shown(value)}" for name, value in facts.items() if value]
    return answer, "\n".join(lines + [shown(" ".join(row["tokens"])) for row in answer["rows"]])


@client_command
def datasets(client: Client) -> Printed:
    found = client.datasets()
    return found, table([d.id, d.name, f"{d.bytes:,} bytes", d.created_at[:19]] for d in found)


@client_command
def jobs(client: Client, id: str | None = None, state: JobState | None = None) -> Printed:
    if id:
        return (job := client.job(id)), as_json(job)
    found = client.jobs(state, limit=100)
    return found, table([j.id, j.type, j.state, f"{j.progress:.0%}", _subject(j)] for j in found)


def _subject(job: Job) -> str:
    if job.error:
        return str(job.error["message"])
    return str((job.result and job.result.get("model")) or job.spec.get("spec", job.spec)["model"])


@client_command
def wait(client: Client, id: str) -> Printed:
    return _follow(client, id)


@client_command
def cancel(client: Client, id: str) -> Printed:
    return (job := client.cancel(id)), f"{job.id} is cancelled."
