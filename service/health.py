"""Probes for whatever supervises the service."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel
from sqlalchemy import select

from service.dependencies import DatabaseDep
from service.records import ModelRecord

router = APIRouter(prefix="/health", tags=["health"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/live")
async def check_live() -> Health:
    """Answer as long as the process serves requests."""
    return Health()


@router.get("/ready")
def check_ready(database: DatabaseDep) -> Health:
    """Answer 200 if the database can be read, and 503 if not."""
    with database.read() as session:
        session.execute(select(ModelRecord.name).limit(1))
    return Health()
