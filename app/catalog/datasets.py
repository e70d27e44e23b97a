"""Uploaded files."""

from datetime import timedelta
from pathlib import Path

from sqlalchemy.orm import Session

from app.catalog import garbage
from app.catalog.database import Database
from app.catalog.inputs import refuse_if_needed
from app.catalog.tables import Dataset
from app.storage import Storage
from nearword.errors import NotFound, quoted

_STORING_TIME = timedelta(hours=12)


def get(session: Session, dataset_id: str) -> Dataset:
    dataset = session.get(Dataset, dataset_id) if dataset_id.isprintable() else None
    if not dataset:
        raise NotFound(
            f"There is no dataset {quoted(dataset_id)}. Upload the file, and use the id in the answer.",
            "unknown_dataset",
        )
    return dataset


def add(database: Database, storage: Storage, dataset: Dataset, folder: Path) -> None:
    with database.write() as session:
        garbage.mark(session, dataset.key, after=_STORING_TIME)
    storage.put(folder, dataset.key)
    with database.write() as session:
        garbage.keep(session, dataset.key)
        session.add(dataset)


def delete(session: Session, dataset_id: str) -> str:
    """Delete a dataset's row, and return the key of its files."""
    dataset = get(session, dataset_id)
    refuse_if_needed(session, "dataset", dataset.id)
    session.delete(dataset)
    garbage.mark(session, dataset.key)
    return dataset.key
