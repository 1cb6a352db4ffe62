"""What routes may ask for. The getters are async, which spares each a trip to a thread."""

from concurrent.futures import Executor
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


async def _executor(request: Request) -> Executor:
    executor: Executor = request.app.state.executor
    return executor


DatabaseDep = Annotated[Database, Depends(_database)]
ExecutorDep = Annotated[Executor, Depends(_executor)]
SettingsDep = Annotated[Settings, Depends(_settings)]
