"""Prometheus metrics. Requests are summed over API processes; jobs and workers come from the catalog."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import func, select

from app.api.service import Service
from app.catalog.tables import Dataset, JobRecord, ModelVersion
from app.catalog.workers import live_workers
from nearword.errors import ServerUnavailable

_METHODS = ("GET", "HEAD", "POST", "DELETE")
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._registry = CollectorRegistry()
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        seconds = Histogram(
            "nearword_request_seconds",
            "Time to answer a request",
            ["method", "route", "status"],
            buckets=_BUCKETS,
            registry=None if shared else self._registry,
        )
        self._series = cache(seconds.labels)
        if shared:
            multiprocess.MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
        self._registry.register(self)

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._series(method if method in _METHODS else "other", route, status).observe(seconds)

    def collect(self) -> Iterator[Any]:
        with suppress(ServerUnavailable), self._service.database.read() as session:
            counts = dict(session.execute(select(JobRecord.state, func.count()).group_by(JobRecord.state)).all())
            jobs = GaugeMetricFamily("nearword_jobs", "Jobs by state", labels=["state"])
            for state in ("queued", "running", "succeeded", "failed", "cancelled"):
                jobs.add_metric([state], counts.get(state, 0))
            yield jobs
            yield GaugeMetricFamily("nearword_workers", "Live workers", live_workers(session, self._service.settings))
            for name, table in (("datasets", Dataset), ("model_versions", ModelVersion)):
                count = session.scalar(select(func.count()).select_from(table))
                yield GaugeMetricFamily(f"nearword_{name}", f"Stored {name.replace('_', ' ')}", count)

    def render(self) -> bytes:
        return generate_latest(self._registry)
