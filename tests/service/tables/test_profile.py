import polars as pl
import pytest

from service.tables.profile import profile_column

NUMBERS = [f"{number}.5" for number in range(30)]


def profile(cells, name="x", quoted=False):
    return profile_column(name, pl.Series(cells, dtype=pl.String), quoted=quoted, most_levels=50)


@pytest.mark.parametrize(
    ("cells", "stored"),
    [
        (["1", "NA", str(2**63 - 1)], [1, None, 2**63 - 1]),
        (["1", str(2**64 - 1)], [1, 2**64 - 1]),
        (["0.1", "", "1e300"], [0.1, None, 1e300]),
        (["0.5", str(2**53 + 1)], None),
        (["1", str(10**30)], None),
        (["007", "12"], None),
        (["1", "2", "about 3"], None),
    ],
)
def test_numbers_are_stored_as_such_unless_something_would_be_lost(cells, stored):
    assert profile(cells)[1].to_list() == (stored or cells)


@pytest.mark.parametrize(
    ("cells", "kind", "cause"),
    [
        ([*NUMBERS, "about 39"], "numeric", "stray"),
        ([*NUMBERS, "inf"], "numeric", "stray"),
        ([*NUMBERS, *["unknown"] * 100], "numeric", "stray"),
        (["0", "1"] * 20 + ["l"], "numeric", "stray"),
        *[
            (cells, "numeric", "decimal comma or thousands")
            for cells in (["12,5", "3,25"], ["1,234.5", "12"], ["1 234,5"], ["1'234"])
        ],
        *[
            ([form.format(number) for number in NUMBERS], "numeric", "unit")
            for form in ("{}%", "${}", "{} €", "{} mm", "{}kg", "(£{})", "USD {}")
        ],
        *[
            ([day], "date", "not written as")
            for day in ("01/02/2024", "1.2.24", "2024/02/01", "Feb 1, 2024", "1-Feb-24", "9:30 PM")
        ],
    ],
)
def test_unread_numbers_and_dates_are_never_categories(cells, kind, cause):
    column, _ = profile(cells)
    assert column.kind == kind
    assert cause in column.invalid.cause
    assert all(cells[example.row] == example.value for example in column.invalid.examples)


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["2nd", "1st", "3rd"], ["1st", "2nd", "3rd"]),
        (["10", "2", "5more", "5more"] * 9, ["2", "10", "5more"]),
        (["10-19", "20-29"], ["10-19", "20-29"]),
        (["02134", "10001", "007"], ["007", "02134", "10001"]),
        (["TRUE", "false", "NA"], [False, True]),
        (["None", "May", "?"], ["May", "None"]),
        (["Yes", "yes", "yes ", "NO", "no", "no"], ["no", "yes"]),
        (["crème", "cre\u0300me", "crème"], ["crème"]),
        (["New York", "New York", "New\xa0York", "new york.", "\uff2eew York"], ["New York"]),
        (["aa", "AA", "Aa"], ["AA", "Aa", "aa"]),
    ],
)
def test_levels(cells, levels):
    column, _ = profile(cells)
    assert (column.kind, column.levels) == ("categorical", levels)


def test_markers_are_counted():
    column, _ = profile(["1", "2", "NA", "NA", "?", "", None])
    assert (column.missing, column.distinct, column.markers) == (5, 2, {"NA": 2, "?": 1})


@pytest.mark.parametrize(
    ("name", "cells", "flag"),
    [
        *[(name, "1234", "id_like") for name in ("id", "PassengerId", "user_id", "Unnamed: 0")],
        *[(name, "1234", None) for name in ("x", "paid", "year")],
        ("store_id", "1122", None),
        ("name", "abcdefghijklmnop", "id_like"),
        ("x", "11?", "constant"),
        ("x", "??", "empty"),
    ],
)
def test_flags(name, cells, flag):
    assert profile([*cells], name)[0].flag == flag
