"""A file's bytes as text, a block at a time."""

import codecs
import io
import math
import re
from typing import IO

from charset_normalizer import from_bytes

from core.errors import InvalidInput
from core.evaluate.report import Notice
from service.errors import TooLarge
from service.tables.cells import shown
from service.tables.limits import MAX_CELL_BYTES, MAX_LINE_LENGTH
from service.tables.packing import PIECE_BYTES, count_of, pieces

_REMEDY = "Name its encoding, as in ?encoding=cp1250, or save it as UTF-8."
_NOT_TEXT = (
    "The file is not a table: it is binary, holds a NUL character, or is in an unknown encoding. "
    "Send CSV, xlsx, JSON or Parquet; if it is text, remove any NUL or name its "
    "encoding, as in ?encoding=utf-16-le."
)


class Text:
    """Reads UTF-8 with line feeds, whatever the file has."""

    def __init__(self, file: IO[bytes], encoding: str | None) -> None:
        self.file, self.notices = file, list[Notice]()
        self._encoding = encoding or self._detected()
        file.seek(0)
        try:
            self._stream = io.TextIOWrapper(_Borrowed(file), self._encoding, "surrogateescape")
        except (LookupError, ValueError):
            detail = f"No encoding is called {shown(encoding)}; try utf-8, cp1250 or shift_jis."
            raise InvalidInput(detail, "/encoding") from None
        self.rewind()
        self.start = self._unread[:1024].decode(errors="ignore")

    def rewind(self) -> None:
        self._stream.seek(0)
        self._unread = self._decoded(PIECE_BYTES, 0).removeprefix(codecs.BOM_UTF8)

    def whole(self, most: int) -> bytes:
        """The text, or more than `most` bytes of it."""
        parts = [self._unread]
        while len(parts) * PIECE_BYTES <= most + PIECE_BYTES and parts[-1]:
            parts.append(self._decoded(PIECE_BYTES, 0))
        return b"".join(parts)

    def block(self, length: int) -> bytes:
        """Whole lines that do not end within quotes; empty at the end of the file."""
        lines, self._unread = [self._unread + self._decoded(length)], b""
        open_quote, added = b'"' in lines[0] and count_of(lines[0], '"') % 2, 0
        while open_quote and added <= MAX_CELL_BYTES and (line := self._decoded(0)):
            lines.append(line)
            open_quote, added = (open_quote + line.count(b'"')) % 2, added + len(line)
        return b"".join(lines)

    def _decoded(self, length: int, to_line_end: int = MAX_LINE_LENGTH) -> bytes:
        try:
            text, rest = self._stream.read(length), self._stream.readline(to_line_end)
            if "\0" in (text := text + rest):
                raise InvalidInput(_NOT_TEXT)
            data = text.encode()  # fails at the first byte that could not be decoded
        except UnicodeEncodeError as error:
            raise self._undecodable(error) from None
        except UnicodeError:
            raise InvalidInput(f"The file is not in {self._encoding}. {_REMEDY}") from None
        if len(rest) == MAX_LINE_LENGTH:
            raise TooLarge(f"A line may have {MAX_LINE_LENGTH:,} characters; send shorter rows.")
        return data

    def _undecodable(self, error: UnicodeEncodeError) -> InvalidInput:
        self._stream.seek(0)
        lines = enumerate(iter(lambda: self._stream.readline(MAX_LINE_LENGTH), ""), 1)
        number = next((at for at, line in lines if re.search("[\ud800-\udfff]", line)), 1)
        near = error.object[max(0, error.start - 20) : error.end + 20].encode(errors="replace")
        return InvalidInput(
            f"Line {number} is not in {self._encoding}, near {shown(near.decode())}. {_REMEDY}"
        )

    def _detected(self) -> str:
        # With no chunks to judge, the first encoding that fits is taken: odd UTF-8 stays UTF-8.
        match = from_bytes(
            _beyond_ascii(self.file),
            cp_isolation=["utf_16", "utf_8", "cp1252"],
            steps=1,
            chunk_size=0,
            threshold=math.inf,
            preemptive_behaviour=False,
        ).best()
        if match is None:
            raise InvalidInput(_NOT_TEXT)
        if match.encoding == "cp1252":
            before, accent, after = re.split(r"([^\x00-\x7f])", str(match), maxsplit=1)
            near = before[-20:].split("\n")[-1] + (accent + after[:30]).splitlines()[0]
            detail = (
                f"The file is not UTF-8, so it was read as Windows-1252: {shown(near)}. "
                "If that looks wrong, name its encoding, as in ?encoding=cp1250."
            )
            self.notices.append(Notice(code="encoding_assumed", detail=detail))
        return match.encoding


class _Borrowed(io.BufferedIOBase):
    """A text stream closes what it wraps, but the file is the caller's."""

    name = ""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def read1(self, size: int = -1) -> bytes:
        return self._file.read(size)


def _beyond_ascii(file: IO[bytes]) -> bytes:
    """The first piece in which encodings differ, up to the end of its last character."""
    piece = next((piece for piece in pieces(file) if not piece.isascii()), b"")
    return piece + re.split(rb"[^\x80-\xbf]", file.read(3))[0]
