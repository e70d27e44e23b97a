"""Word embeddings: the client for a nearword server, and models that answer in this process.

Names are imported when first used, so that `load` pays for no HTTP client and the command line's help for nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nearword.errors import (
    AccessDenied,
    Conflict,
    InvalidRequest,
    JobFailed,
    NearwordError,
    NotFound,
    ServerUnavailable,
    UnknownWord,
)

if TYPE_CHECKING:
    from nearword.client.async_client import AsyncClient
    from nearword.client.async_model import AsyncModel
    from nearword.client.client import Client
    from nearword.client.local_server import local
    from nearword.client.model import Model, load
    from nearword.client.notices import ExportWarning, VocabularyWarning
    from nearword.client.records import (
        Dataset,
        Embedded,
        Hit,
        Hits,
        Item,
        Job,
        Label,
        ModelInfo,
        Neighbor,
        Neighbors,
        Prediction,
        Recommendations,
        Recommended,
    )
    from nearword.client.results import Comparison, Evaluation, JobResult, Preview
else:

    def __getattr__(name: str) -> Any:
        for module in (
            "notices",
            "records",
            "results",
            "model",
            "async_model",
            "client",
            "async_client",
            "local_server",
        ):
            if name in __all__ and hasattr(found := import_module(f"nearword.client.{module}"), name):
                globals()[name] = getattr(found, name)
                return globals()[name]
        raise AttributeError(f"module 'nearword' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "AccessDenied",
    "AsyncClient",
    "AsyncModel",
    "Client",
    "Comparison",
    "Conflict",
    "Dataset",
    "Embedded",
    "Evaluation",
    "ExportWarning",
    "Hit",
    "Hits",
    "InvalidRequest",
    "Item",
    "Job",
    "JobFailed",
    "JobResult",
    "Label",
    "Model",
    "ModelInfo",
    "NearwordError",
    "Neighbor",
    "Neighbors",
    "NotFound",
    "Prediction",
    "Preview",
    "Recommendations",
    "Recommended",
    "ServerUnavailable",
    "UnknownWord",
    "VocabularyWarning",
    "load",
    "local",
]
