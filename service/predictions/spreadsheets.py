"""Text in a CSV file that no spreadsheet will run."""

import polars as pl

# Where a spreadsheet may start a cell, whichever separator its locale expects, and find a formula.
# Apostrophes already there get one more, so that two cells never become the same text.
_FORMULA_START = r"""(^|[;\t\r\n])([ "']*[=+\-@])"""
_NUMBER = r"^[+-][.,]?[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?$"


def inert(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before what would be a formula. Numbers stay, even as text."""
    if isinstance(cells.dtype, pl.Duration):  # CSV has no spelling for it
        return cells.dt.total_seconds(fractional=True)
    if cells.dtype.base_type() not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    text = pl.first().cast(pl.String)
    guarded = text.str.replace_all(_FORMULA_START, "${1}'${2}")
    choice = pl.when(text.str.contains(_NUMBER)).then(text).otherwise(guarded)
    return cells.to_frame("cell").select(choice).to_series()
