"""JSON records: a bare array of objects, {"rows": [...]}, or JSON Lines."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import polars as pl

from core.data.spec import label_text
from core.errors import InvalidInput
from service.errors import TooLarge
from service.tables.cells import shown
from service.tables.encoding import not_a_record
from service.tables.limits import MAX_JSON_BYTES, MAX_JSON_DEPTH, check_shape

_LAZY_BYTES = 2**20
_EXAMPLE = '{"rows": [{"age": 29, "sex": "female"}]}'
_FENCED = re.compile(rb"\s*```\w*(.*)```\s*", re.DOTALL)
_STRING_OR_CONSTANT = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|NaN|-?Infinity')
_CONSTANTS = {b"NaN": b"null", b"Infinity": b'"inf"', b"-Infinity": b'"-inf"'}
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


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
        _check_depth(data)
        with suppress(InvalidInput):  # any other shape, or any fault, is for `parse_rows`
            return _LazyRows(
                _decode(data, list[msgspec.Raw])
                if data[:1] == b"["
                else _decode(data, _OnlyRows).rows
            )
    return parse_rows(data, query_options)


def _decode(data: bytes, kind: Any = Any) -> Any:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        place = ""
        if byte := re.search(r"\(byte (\d+)\)", str(error)):
            at = int(byte[1])
            line, near = data.count(b"\n", 0, at) + 1, data[max(0, at - 20) : at + 20]
            place = f" in line {line}, near {shown(near.decode(errors='replace'))}"
        raise InvalidInput(
            f"The body is not valid JSON{place}: {error}. Send a document such as {_EXAMPLE}, "
            "or one object per line, without comments or trailing commas."
        ) from None


def _decode_as_written(data: bytes) -> Any:
    """Also JSON Lines, Python's NaN and Infinity, and the fence that chat programs add."""
    with suppress(InvalidInput):
        return _decode(data)
    if fenced := _FENCED.fullmatch(data):
        data = fenced[1]
    if b"NaN" in data or b"Infinity" in data:
        data = _STRING_OR_CONSTANT.sub(lambda found: _CONSTANTS.get(found[0], found[0]), data)
    first, _, rest = data.strip().partition(b"\n")
    if not (first.startswith(b"{") and first.rstrip().endswith(b"}") and rest.lstrip()[:1] == b"{"):
        return _decode(data)
    rows = []
    for number, line in enumerate(io.BytesIO(data), 1):
        try:
            rows += [] if line.isspace() else [msgspec.json.decode(line)]
        except msgspec.DecodeError as error:
            detail = f"Line {number} is not valid JSON ({error}). Send one whole object per line."
            raise InvalidInput(detail) from None
    return rows


def _check_depth(data: bytes) -> None:
    if len(data) < 4096 and data.count(b"[") + data.count(b"{") <= MAX_JSON_DEPTH:
        return
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(data.translate(None, _NOT_STRUCTURE).replace(b'""', b""), np.uint8)
    is_quote = marks == ord('"')
    brackets = marks[~(is_quote | np.logical_xor.accumulate(is_quote))]
    steps = (brackets & 2).view(np.int8) - 1  # that bit is set in [ and {, but not in ] and }
    # Eight bits do: a depth passes the limit before it can wrap around.
    if steps.cumsum(dtype=np.int8).max(initial=0) > MAX_JSON_DEPTH:
        raise InvalidInput(
            f"The JSON is nested more than {MAX_JSON_DEPTH} deep. Send flat rows: {_EXAMPLE}."
        )


def parse_rows(data: bytes, query_options: Iterable[str] = ()) -> list[Any]:
    """Other keys beside "rows" are ignored, but not options, which would be lost in silence."""
    if len(data) > MAX_JSON_BYTES:
        raise TooLarge(f"JSON may take {MAX_JSON_BYTES:,} bytes; send CSV or Parquet instead.")
    _check_depth(data)
    body = _decode_as_written(data)
    is_bare = isinstance(body, dict) and body and "rows" not in body
    if is_bare and not any(isinstance(cell, list | dict) for cell in body.values()):
        return [body]  # JSON Lines with a single line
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
