"""Which workers are alive."""

from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.catalog.tables import Worker, now
from app.settings import Settings


def live_workers(session: Session, settings: Settings, host: str | None = None) -> int:
    since = now() - timedelta(seconds=settings.worker_timeout_seconds)
    query = select(func.count()).where(Worker.seen_at > since)
    if host:
        query = query.where(Worker.id.startswith(f"{host}-", autoescape=True))
    return session.scalar(query) or 0
