"""JSON records: a bare array of objects, or {"rows": [...]}."""

import codecs
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import polars as pl

from core.data.spec import label_text
from core.errors import InvalidInput
from service.errors import TooLarge
from service.tables.encoding import not_a_record
from service.tables.limits import MAX_JSON_BYTES, check_shape

_LAZY_BYTES = 2**20
_EXAMPLE = '{"rows": [{"age": 29, "sex": "female"}]}'


class _OnlyRows(msgspec.Struct, forbid_unknown_fields=True):
    rows: list[msgspec.Raw]


class _LazyRows(Sequence[Any]):
    """Rows that are parsed a slice at a time: one call for all would hold up other requests."""

    def __init__(self, texts: list[msgspec.Raw]) -> None:
        self._texts = texts

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, index: int | slice) -> Any:
        return _decode(msgspec.json.encode(self._texts[index]))


def lazy_rows(data: bytes, query_options: Iterable[str]) -> Sequence[Any]:
    if _LAZY_BYTES < len(data) <= MAX_JSON_BYTES:
        with suppress(InvalidInput):  # any other shape, or any fault, is for `parse_rows`
            return _LazyRows(
                _decode(data, list[msgspec.Raw])
                if data[:1] == b"["
                else _decode(data, _OnlyRows).rows
            )
    return parse_rows(data, query_options)


def _decode(data: bytes, kind: Any = Any) -> Any:
    try:
        return msgspec.json.decode(data.removeprefix(codecs.BOM_UTF8), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidInput(
            f"The body is not valid JSON in UTF-8 ({error}). Send one document, not JSON Lines, "
            f"with null in place of NaN, such as {_EXAMPLE}."
        ) from None


def parse_rows(data: bytes, query_options: Iterable[str] = ()) -> list[Any]:
    """Other keys beside "rows" are ignored, but not options, which would be lost in silence."""
    if len(data) > MAX_JSON_BYTES:
        raise TooLarge(f"JSON may take {MAX_JSON_BYTES:,} bytes; send CSV or Parquet instead.")
    body = _decode(data)
    rows = body.get("rows") if isinstance(body, dict) else body
    if not isinstance(rows, list):
        raise InvalidInput(f'"rows" must be a list of objects, such as {_EXAMPLE}.', "/rows")
    if isinstance(body, dict) and (option := next((o for o in query_options if o in body), None)):
        detail = f'"{option}" belongs in the URL, not in the body: add ?{option}=VALUE.'
        raise InvalidInput(detail, f"/{option}")
    return rows


def count_fields(rows: list[Any]) -> Counter[str]:
    """How many rows have each field, in the order in which the fields first appear."""
    counts: Counter[str] = Counter()
    for row, record in enumerate(rows):
        if not isinstance(record, dict):
            raise not_a_record(row, record)
        counts.update(record.keys())
    check_shape(len(rows), len(counts))
    return counts


def to_series(cells: list[Any]) -> tuple[pl.Series, bool]:
    """The column, and whether all its cells were strings. Mixed cells become text, as in CSV."""
    types = set(map(type, cells)) - {type(None)}
    if types <= {str}:
        return pl.Series(cells, dtype=pl.String), True
    if types == {bool}:
        return pl.Series(cells, dtype=pl.Boolean), False
    if types & {list, dict}:
        return pl.Series(cells, dtype=pl.Object), False
    exact_below = 2**53 if float in types else 2**63
    if types <= {int, float} and max(map(abs, filter(None, cells)), default=0) < exact_below:
        return pl.Series(cells, dtype=pl.Float64 if float in types else pl.Int64), False
    return pl.Series([None if cell is None else label_text(cell) for cell in cells]), False
