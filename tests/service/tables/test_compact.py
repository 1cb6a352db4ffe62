"""A large file, which is held compactly, gives what it would give as text."""

import numpy as np
import polars as pl
import pytest

from service.datasets.intake import take_in
from service.tables import delimited
from service.tables.reading import ReadOptions, read_table

ROWS = 3_000
LATE = {
    "nothing": "",
    "markers": "NA,?,NA,NA\n",
    "strays": "about 3,inf,red,2024-01-31\n",
    "codes": "007,1.25,red,2024-01-31\n",
    "other spellings": '1.5,"1,25", red ,31 Jan 2024\n',
    "long integers": f"{2**70},{2**53 + 1},red,2024-01-31\n",
    "a code alone": "007,1.25,red,2024-01-31\n",
    "a quoted code": '"007",1.25,red,2024-01-31\n',
    "quoted numbers": '"7","1.25","a, b",2024-01-31\n"",1.5,"a\nb",2024-01-31\n',
    "no number alone": "7,nan,red,2024-01-31\n",
    "infinity alone": "7,-inf,red,2024-01-31\n",
    "a long float alone": f"7,{2**53 + 1},red,2024-01-31\n",
    "a fraction alone": "7.5,1e3,red,2024-01-31\n",
    "signs": "+7,+.5,red,2024-01-31\n-0,5.,red,2024-01-31\n",
    "trailing text": "7x,1.5y,red,2024-01-31\n",
    "padding": ' 7,1.5 ," red",2024-01-31\n',
    "blank rows": "\n,,,\n7,1.5,red,2024-01-31\n",
    "the header again": "count,size,colour,day\n",
    "a note": ",,,\nSource: the yearly survey of sizes,,,\n",
}


def taken_in(data):
    table = read_table(data, ReadOptions())
    types = table.frame.dtypes
    columns, profile = take_in(table, ReadOptions())
    plain = [
        cells.cast(pl.String) if cells.dtype.base_type() == pl.Categorical else cells
        for cells in columns
    ]
    return types, [cells.to_list() for cells in plain], profile


@pytest.mark.parametrize("late", LATE)
def test_a_late_line_means_the_same(late, monkeypatch):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "count": random.integers(-50, 50, ROWS),
            "size": random.normal(size=ROWS).round(2),
            "colour": random.choice(["red", "Red", "blue"], ROWS),
            "day": random.choice(["2024-01-31", "2024-02-01"], ROWS),
        }
    )
    data = (frame.write_csv(float_precision=2) + LATE[late]).encode()
    text_types, *as_text = taken_in(data)
    monkeypatch.setattr(delimited, "_COMPACT_BYTES", 100)
    monkeypatch.setattr(delimited, "_BLOCK_LENGTH", 20_000)
    monkeypatch.setattr("service.tables.text.PIECE_BYTES", 1_000)
    types, *compact = taken_in(data)
    assert {*text_types} == {pl.String}
    assert types[2].base_type() == pl.Categorical
    assert compact == as_text
