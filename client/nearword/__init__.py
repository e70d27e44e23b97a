"""The client for a nearword server."""

from nearword.asynchronous import AsyncClient, AsyncModel
from nearword.client import Client
from nearword.errors import (
    AccessDenied,
    Conflict,
    InvalidRequest,
    JobFailed,
    NearwordError,
    NotFound,
    ServerUnavailable,
    UnknownWord,
    VocabularyWarning,
)
from nearword.model import Model
from nearword.records import Dataset, Embedded, Job, Label, ModelInfo, Neighbor, Neighbors, Prediction

__all__ = [
    "AccessDenied",
    "AsyncClient",
    "AsyncModel",
    "Client",
    "Conflict",
    "Dataset",
    "Embedded",
    "InvalidRequest",
    "Job",
    "JobFailed",
    "Label",
    "Model",
    "ModelInfo",
    "NearwordError",
    "Neighbor",
    "Neighbors",
    "NotFound",
    "Prediction",
    "ServerUnavailable",
    "UnknownWord",
    "VocabularyWarning",
]
