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
)
from nearword.model import Model
from nearword.records import Dataset, Job, Label, ModelInfo, Neighbor, Prediction

__all__ = [
    "AccessDenied",
    "AsyncClient",
    "AsyncModel",
    "Client",
    "Conflict",
    "Dataset",
    "InvalidRequest",
    "Job",
    "JobFailed",
    "Label",
    "Model",
    "ModelInfo",
    "NearwordError",
    "Neighbor",
    "NotFound",
    "Prediction",
    "ServerUnavailable",
    "UnknownWord",
]
