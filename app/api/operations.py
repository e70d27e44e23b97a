"""Routes for whoever runs the service."""

from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from app.api.routing import Answer, new_router
from app.api.service import ServiceDependency
from app.catalog.workers import live_workers

router = new_router("", "operations")


class Health(Answer):
    status: str


class Readiness(Health):
    workers: int
    """Live job workers. Queries are served without any; jobs then wait."""


@router.get("/healthz")
async def check_health() -> Health:
    """Say that the process is running."""
    return Health(status="ok")


@router.get("/readyz")
def check_readiness(service: ServiceDependency) -> Readiness:
    """Check that the database and the storage both answer. A 503 says which does not.

    On a full disk the status is `disk_full`, with a 200: queries and deletions must still reach the server.
    """
    with service.database.read() as session:
        workers = live_workers(session, service.settings)
    service.storage.check()
    return Readiness(status="disk_full" if service.storage.is_full() else "ready", workers=workers)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics(request: Request) -> Response:
    """Give the metrics, in Prometheus's text format."""
    return Response(request.app.state.metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
