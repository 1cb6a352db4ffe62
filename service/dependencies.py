"""What routes may ask for."""

from concurrent.futures import Executor
from typing import Annotated, Any

from fastapi import Depends, Request

from service.database import Database
from service.settings import Settings


def held(name: str) -> Any:
    """A dependency on what `create_app` put in the application's state under this name."""

    async def get(request: Request) -> Any:  # async, which spares it a trip to a thread
        return getattr(request.app.state, name)

    return Depends(get)


DatabaseDep = Annotated[Database, held("database")]
ExecutorDep = Annotated[Executor, held("executor")]
SettingsDep = Annotated[Settings, held("settings")]
