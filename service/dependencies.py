"""What routes may ask for. The getters are async, which spares each a trip to a thread."""

from typing import Annotated

from fastapi import Depends, Request

from service.database import Database
from service.settings import Settings


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


DatabaseDep = Annotated[Database, Depends(_database)]
SettingsDep = Annotated[Settings, Depends(_settings)]
