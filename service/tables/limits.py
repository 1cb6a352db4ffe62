"""How large a table may be."""

from core.data.spec import MAX_FEATURES
from service.errors import TooLarge

MAX_COLUMNS = MAX_FEATURES
MAX_ROWS = 100_000_000
MAX_CELLS = 500_000_000
MAX_NAME_LENGTH = 1_000
# JSON becomes Python objects, which take about ten times its bytes.
MAX_JSON_BYTES = 256 * 2**20
MAX_JSON_DEPTH = 100
MAX_CELL_BYTES = 2**20
MAX_LINE_LENGTH = 64 * 2**20
MAX_UNPACKED_BYTES = 2 * 2**30  # where the caller has no limit of its own
# A sheet is held whole, its empty cells included.
MAX_SHEET_CELLS = 50_000_000
MAX_WORKBOOK_BYTES = 2**30


def check_shape(rows: int, columns: int) -> None:
    """Call before building a table: a small file can describe a huge one."""
    for what, count, limit in (
        ("columns", columns, MAX_COLUMNS),
        ("rows", rows, MAX_ROWS),
        ("cells", rows * columns, MAX_CELLS),
    ):
        if count > limit:
            raise TooLarge(f"The table has {count:,} {what}; send at most {limit:,}.")


def cell_too_long(where: str) -> TooLarge:
    return TooLarge(
        f"{where} has a cell of more than {MAX_CELL_BYTES:,} bytes. Shorten it or leave its "
        "column out; in CSV, look for a quote that is never closed."
    )
