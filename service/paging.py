"""Lists, paged by the key of the last item seen, so that new rows never shift a page."""

import re
import reprlib
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Query
from pydantic import BaseModel, Field
from sqlalchemy import BigInteger, ColumnElement, Select, literal
from sqlalchemy.orm import InstrumentedAttribute, Session

from core.errors import InvalidInput
from service.names import is_name

T = TypeVar("T")


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="Send as `cursor` for the next page; null on the last.")


@dataclass
class PageQuery:
    limit: Annotated[int, Query(ge=1, le=1000)] = 100
    cursor: Annotated[str | None, Query(description="The previous page's `next`.")] = None


PageDep = Annotated[PageQuery, Depends()]


def paginate(
    session: Session,
    statement: Select[T],
    key: InstrumentedAttribute[Any],
    page: PageQuery,
    *,
    descending: bool = False,
) -> tuple[list[T], str | None]:
    """One page of records and the next cursor. `key` is a unique number or name among them."""
    if page.cursor:
        last = _key_in(page.cursor, key.type.python_type)
        statement = statement.where(key < last if descending else key > last)
    ordered = statement.order_by(key.desc() if descending else key)
    records = list(session.scalars(ordered.limit(page.limit + 1)))
    if len(records) <= page.limit:
        return records, None
    return records[:-1], str(getattr(records[-2], key.key))


def _key_in(cursor: str, kind: type) -> ColumnElement[Any]:
    if kind is int and re.fullmatch(r"[0-9]{1,18}", cursor):
        return literal(int(cursor), BigInteger)
    if kind is str and is_name(cursor):
        return literal(cursor)
    detail = f"{reprlib.repr(cursor)} is not a cursor of this list; send the last page's `next`."
    raise InvalidInput(detail, "/cursor")
