"""The catalog's tables. A change here needs a migration in migrations/versions."""

import hashlib
import secrets
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, DateTime, Dialect, ForeignKey, String, TypeDecorator
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from app.catalog.outcome import DATASET_FILE_NAME
from app.readers.source import Document, Format, Source
from nearword.text.tokenizer import TokenizerName

SCHEMA_REVISION = "2"
VERSION_TABLE = "nearword_version"  # Alembic's own name for it may be another application's
UNFINISHED = ("queued", "running")


def now() -> datetime:
    return datetime.now(UTC)


def new_id(prefix: str) -> str:
    """Make an id. Ids sort by age, which makes them cursors."""
    return f"{prefix}_{time.time_ns() // 1000:013x}{secrets.token_hex(4)}"


class _UtcTime(TypeDecorator[datetime]):
    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        dict[str, Any]: JSON(none_as_null=True),
        list[dict[str, Any]]: JSON,
        datetime: _UtcTime,
    }


class Dataset(Base):
    __tablename__ = "datasets"
    FILE_NAME = DATASET_FILE_NAME

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    bytes: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str]
    format: Mapped[Format | None] = mapped_column(String)
    encoding: Mapped[str | None]
    document: Mapped[Document] = mapped_column(String)
    delimiter: Mapped[str | None]
    member: Mapped[str | None]
    tokenizer: Mapped[TokenizerName | None] = mapped_column(String)
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def key(self) -> str:
        return f"datasets/{self.id}"

    @property
    def checksums(self) -> dict[str, str]:
        return {self.FILE_NAME: self.sha256}

    def source(self, max_bytes: int) -> Source:
        """Say how the dataset is read, with a path relative to the key's folder."""
        return Source(
            Path(self.FILE_NAME),
            self.name,
            format=self.format,
            encoding=self.encoding,
            document=self.document,
            delimiter=self.delimiter,
            member=self.member,
            tokenizer=self.tokenizer,
            max_bytes=max_bytes,
        )


class JobRecord(Base):
    __tablename__ = "jobs"

    id: Mapped[str] = mapped_column(primary_key=True)
    type: Mapped[str]
    state: Mapped[str] = mapped_column(default="queued", index=True)
    spec: Mapped[dict[str, Any]]
    stage: Mapped[str | None]
    progress: Mapped[float] = mapped_column(default=0.0)
    history: Mapped[list[dict[str, Any]]] = mapped_column(default=list)
    result: Mapped[dict[str, Any] | None]
    error: Mapped[dict[str, Any] | None]
    parent: Mapped[str | None] = mapped_column(index=True)  # the tune job of a trial
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    request_sha256: Mapped[str | None]
    # Only the attempt with this number may write to the row: that is what fences a stale worker.
    attempts: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    checkpoint_key: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    @property
    def output_key(self) -> str:
        """Where this attempt stores its model or, for `apply`, its dataset."""
        if self.type == "apply":
            digest = hashlib.sha256(f"{self.id}-{self.attempts}".encode()).hexdigest()
            return f"datasets/ds_{self.id.removeprefix('job_')[:13]}{digest[:8]}"  # as `new_id` makes them
        return f"models/{self.id}-{self.attempts}"

    @property
    def checkpoint_folder(self) -> str:
        return f"checkpoints/{self.id}"


class JobInput(Base):
    """A dataset or model version that an unfinished job needs."""

    __tablename__ = "job_inputs"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    ref: Mapped[str] = mapped_column(primary_key=True, index=True)


class ModelName(Base):
    """Outlives its versions, so that a ref such as wiki@2 never comes to mean other vectors."""

    __tablename__ = "model_names"

    name: Mapped[str] = mapped_column(primary_key=True)
    last_version: Mapped[int]
    live_version: Mapped[int | None]


class ModelVersion(Base):
    __tablename__ = "model_versions"

    name: Mapped[str] = mapped_column(ForeignKey("model_names.name"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str]
    job_id: Mapped[str]
    manifest: Mapped[dict[str, Any]]
    evaluations: Mapped[list[dict[str, Any]]] = mapped_column(default=list)
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def ref(self) -> str:
        return f"{self.name}@{self.version}"


class Garbage(Base):
    """Stored files that nothing refers to, or that nothing will if their writer dies.

    Only keys listed here are ever swept, so a store that meets the wrong database loses nothing.
    """

    __tablename__ = "litter"

    key: Mapped[str] = mapped_column(primary_key=True)
    job_id: Mapped[str | None]  # kept while this job is unfinished
    sweep_after: Mapped[datetime] = mapped_column(default=now)


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    beats: Mapped[int] = mapped_column(BigInteger, default=0)
    seen_at: Mapped[datetime] = mapped_column(default=now)


class ApiKey(Base):
    __tablename__ = "api_keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    sha256: Mapped[str] = mapped_column(unique=True)
    read_only: Mapped[bool]
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]
