"""Commands for datasets and jobs."""

import shutil
import sys
import tempfile
from codecs import BOM_UTF8
from typing import Any

from app.cli.output import as_json, client_command, shown, table
from app.cli.standard_input import STANDARD_STREAM, path_or_piped
from app.cli.summaries import summary
from nearword import Client, InvalidRequest, Job
from nearword.client.datasets import is_dataset_id
from nearword.client.export_files import table_target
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
    return job, summary(job.result)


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
    if "no_wait" in options and path != ".":
        raise InvalidRequest("With --no-wait, leave out the path. Later, give the job's output to nearword download.")
    target = table_target(path, model, None if data == STANDARD_STREAM else data)
    with path_or_piped(data) as table_path:
        job, text = _run(client, type="apply", model=model, dataset=table_path, **options)
    if "no_wait" in options:
        return job, text
    output = job.result["output"]
    if path == STANDARD_STREAM:
        with tempfile.TemporaryDirectory() as folder, client.download(output, folder).open("rb") as file:
            file.seek(len(BOM_UTF8))  # it is for spreadsheets, and other programs would take it for part of a name
            shutil.copyfileobj(file, sys.stdout.buffer)
        print(text, file=sys.stderr)
        printed: Printed = None, ""  # nothing may follow the table
    else:
        saved = client.download(output, target)
        printed = {"path": str(saved), **job.result}, f"Saved {saved}.\n{text}"
    client.delete_dataset(output)
    return printed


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
    job, text = _follow(client, id)
    if "output" in job.result:
        text += f"\nTo save the table: nearword download {job.result['output']} PATH"
    return job, text


@client_command
def cancel(client: Client, id: str) -> Printed:
    return (job := client.cancel(id)), f"{job.id} is cancelled."
