"""How large a table may be."""

from core.data.spec import MAX_FEATURES
from service.errors import TooLarge

MAX_COLUMNS = MAX_FEATURES
MAX_ROWS = 100_000_000
MAX_CELLS = 500_000_000
MAX_NAME_LENGTH = 1_000
# JSON becomes Python objects, which take about ten times its bytes.
MAX_JSON_BYTES = 256 * 2**20


def check_shape(rows: int, columns: int) -> None:
    """Call before building a table: a small file can describe a huge one."""
    for what, count, limit in (
        ("columns", columns, MAX_COLUMNS),
        ("rows", rows, MAX_ROWS),
        ("cells", rows * columns, MAX_CELLS),
    ):
        if count > limit:
            raise TooLarge(f"The table has {count:,} {what}; send at most {limit:,}.")
