"""Probes for whatever supervises the service."""

from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from service import schema
from service.dependencies import DatabaseDep
from service.errors import Unavailable

router = APIRouter(prefix="/health", tags=["health"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/live")
async def check_live() -> Health:
    """Answer as long as the process serves requests."""
    return Health()


@router.get("/ready")
def check_ready(request: Request, database: DatabaseDep) -> Health:
    """Answer 200 if this process should be sent requests, and 503 with the reason if not."""
    if request.app.state.stopping:
        raise Unavailable("The server is shutting down.")
    if not schema.is_migrated(database):
        raise Unavailable("The database's tables are missing or old; run `treeserve migrate`.")
    if not request.app.state.keyring.is_loaded:
        raise Unavailable("The API keys have not been read from the database yet.")
    return Health()
