"""HTTP calls for datasets."""

import re
from datetime import datetime
from typing import Annotated, Any, Self

from anyio import CapacityLimiter, from_thread, to_thread
from fastapi import APIRouter, Depends, Path, Query, Request, Response
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from core.errors import InvalidInput
from core.evaluate.report import Notice
from service.datasets import parsers, store
from service.datasets.uploads import received_file
from service.dependencies import DatabaseDep, SettingsDep
from service.names import Name
from service.paging import Page, PageDep
from service.records import DatasetRecord
from service.tables.profile import Column
from service.tables.reading import ReadOptions

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

# Parsing takes several times a file's size in memory, so further uploads wait on disk.
_PARSERS = CapacityLimiter(2)
_SLOW_TO_ARRIVE_BYTES = 16 * 2**20
_PAGE_CELLS = 500_000
_FILE = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "required": ["file"], "properties": {"file": _FILE}}
_BODY = {
    "description": "CSV, xlsx, JSON records or Parquet, plain or in gzip or zip.",
    "required": True,
    "content": {
        "application/octet-stream": {"schema": _FILE},
        "multipart/form-data": {"schema": _FORM},
    },
}


class Dataset(BaseModel):
    id: str
    name: str | None
    rows: int
    created_at: datetime
    columns: list[Column]
    warnings: list[Notice]

    @classmethod
    def of(cls, record: DatasetRecord) -> Self:
        return cls(
            id=record.id,
            name=record.name,
            rows=record.rows,
            created_at=record.created_at,
            **record.profile,
        )


class RowPage(Page[dict[str, Any]]):
    """Rows, each keyed by column."""


def _record(
    dataset: Annotated[
        str, Path(description="An id, or a name for its newest upload.", examples=["titanic"])
    ],
    database: DatabaseDep,
) -> DatasetRecord:
    with database.read() as session:
        return store.find(session, dataset)


RecordDep = Annotated[DatasetRecord, Depends(_record)]


@router.post("", status_code=201, openapi_extra={"requestBody": _BODY})
async def upload_dataset(
    request: Request,
    response: Response,
    database: DatabaseDep,
    settings: SettingsDep,
    options: Annotated[ReadOptions, Depends()],
    name: Annotated[Name | None, Query()] = None,
) -> Dataset:
    """Store a table and describe its columns."""

    def check_connected() -> None:
        if from_thread.run(request.is_disconnected):
            raise ClientDisconnect

    limit = settings.max_upload_bytes
    if _SLOW_TO_ARRIVE_BYTES < int(request.headers.get("content-length", 0)) <= limit:
        await to_thread.run_sync(parsers.prepare)
    async with received_file(request, limit) as file:
        dataset = await to_thread.run_sync(
            lambda: Dataset.of(store.create(database, name, file, options, check_connected, limit)),
            limiter=_PARSERS,
        )
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(
    database: DatabaseDep, page: PageDep, name: Annotated[Name | None, Query()] = None
) -> Page[Dataset]:
    """List datasets, newest first."""
    with database.read() as session:
        records, cursor = store.page_of(session, name, page)
    return Page(items=[Dataset.of(record) for record in records], next=cursor)


@router.get("/{dataset}")
def get_dataset(record: RecordDep) -> Dataset:
    """Describe a dataset, given by its id or its name."""
    return Dataset.of(record)


@router.get("/{dataset}/rows")
def list_rows(record: RecordDep, database: DatabaseDep, page: PageDep) -> RowPage:
    """Show rows as they are stored. The cursor is the number of the first row, from 0."""
    if not re.fullmatch(r"[0-9]{0,18}", page.cursor or ""):
        raise InvalidInput("The cursor is the number of a row, counted from 0.", "/cursor")
    start = min(int(page.cursor or 0), record.rows)
    count = min(page.limit, _PAGE_CELLS // len(record.profile["columns"]))
    end = start + count
    rows = store.load_rows(database, record, start, count)
    return RowPage(items=rows, next=str(end) if end < record.rows else None)


@router.delete("/{dataset}", status_code=204)
def delete_dataset(dataset: str, database: DatabaseDep) -> None:
    """Delete a dataset, by its id, unless an unfinished job needs it."""
    with database.write() as session:
        store.delete(session, dataset)
