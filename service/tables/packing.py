"""Files within gzip or zip, unpacked to disk within a limit."""

import gzip
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from core.errors import InvalidInput
from service.errors import TooLarge
from service.tables.cells import listed, shown

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
PIECE_BYTES = 2**20
_BEST_DEFLATE_RATIO = 1032
_DAMAGE = zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError


def first_bytes(file: IO[bytes], count: int = 1024) -> bytes:
    file.seek(0)
    start = file.read(count)
    file.seek(0)
    return start


def pieces(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(PIECE_BYTES), b"")


def check_unpacked_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"Unpacked, the file is larger than {limit:,} bytes. Send fewer rows.")


@contextmanager
def refusing_damage(form: str, *errors: type[BaseException]) -> Iterator[None]:
    damage: tuple[type[BaseException], ...] = (*_DAMAGE, ValueError, OverflowError, *errors)
    try:
        yield
    except (InvalidInput, TooLarge):
        raise
    except damage as error:
        raise InvalidInput(
            f"The file cannot be read as {form}: {shown(str(error))}. Check that it is whole, "
            "and send it with curl's --data-binary, not -d."
        ) from None


@contextmanager
def unpacked(file: IO[bytes], limit: int) -> Iterator[IO[bytes]]:
    """The file itself, if it is not packed. A workbook is a zip archive, but stays one."""
    start = first_bytes(file)
    content = _gunzipped(file, limit) if start.startswith(GZIP) else None
    if start.startswith(ZIP):
        with refusing_damage("a workbook or a zip archive"):
            archive = zipfile.ZipFile(file)
        if "[Content_Types].xml" not in archive.namelist():
            content = _only_member(archive, limit)
    if content is None:
        yield file
        return
    with TemporaryFile() as plain:
        for piece in content:
            check_unpacked_size(plain.tell() + len(piece), limit)
            plain.write(piece)
        yield plain


def _gunzipped(file: IO[bytes], limit: int) -> Iterator[bytes]:
    with refusing_damage("gzip"):
        packed_size = file.seek(-4, os.SEEK_END)
        stated_size = int.from_bytes(file.read(), "little")
        if stated_size <= packed_size * _BEST_DEFLATE_RATIO:  # a cut file ends in other bytes
            check_unpacked_size(stated_size, limit)
        file.seek(0)
        with gzip.GzipFile(fileobj=file, mode="rb") as content:
            while piece := content.read(PIECE_BYTES):
                yield piece


def _only_member(archive: zipfile.ZipFile, limit: int) -> Iterator[bytes]:
    names = [name for name in archive.namelist() if not name.endswith(("/", ".DS_Store"))]
    names = [name for name in names if not name.startswith("__MACOSX/")]
    if len(names) != 1:
        raise InvalidInput(
            f"The zip archive holds {len(names):,} files ({listed(names)}). "
            "Send one table, as CSV, xlsx, JSON or Parquet."
        )
    member = archive.getinfo(names[0])
    check_unpacked_size(member.file_size, limit)
    # Python bounds the output of one read for these methods only.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidInput("The zip archive is not packed with Deflate. Use gzip instead.")
    with refusing_damage("a zip archive"), archive.open(member) as content:
        yield from pieces(content)


def count_of(data: bytes, character: str) -> int:
    """Several times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))
