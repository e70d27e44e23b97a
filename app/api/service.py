"""What the routes of one API process share."""

from typing import Annotated

from fastapi import Depends, Path, Request

from app.api.open_models import OpenModels
from app.catalog.database import Database
from app.embeddings.model import Model
from app.settings import Settings
from app.storage import Storage


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.storage = Storage(settings)
        self.models = OpenModels(self.database, self.storage, settings.open_models)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
Ref = Annotated[str, Path(description="`wiki` for the live version, `wiki@2` or `wiki@latest`", examples=["demo"])]


async def _model(service: Served, ref: Ref) -> Model:
    return await service.models.get(ref)


OpenModel = Annotated[Model, Depends(_model)]
