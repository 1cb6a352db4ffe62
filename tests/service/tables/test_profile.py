import numpy as np
import polars as pl
import pytest

from core.errors import InvalidInput
from service.tables.notation import Hints
from service.tables.profile import profile_column

NUMBERS = [f"{number}.5" for number in range(30)]


def profile(cells, name="x", **hints):
    cells = pl.Series(cells, dtype=pl.String)
    return profile_column(name, cells, Hints(**hints), quoted=False, most_levels=50)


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
        ([*NUMBERS, "about 39"], "numeric", "not a number"),
        ([*NUMBERS, "inf"], "numeric", "not a number"),
        ([*NUMBERS, *["unknown"] * 100], "numeric", "not a number"),
        ([*(n.replace(".", ",") for n in NUMBERS), *["unknown"] * 100], "numeric", "not a number"),
        (["0", "1"] * 20 + ["l"], "numeric", "not a number"),
        ([*(f"{n} mm" for n in NUMBERS), "4 cm"], "numeric", '"cm"'),
        ([*(f"{n}%" for n in NUMBERS), "0.5"], "numeric", '"%"'),
        ([*(f"{n}k" for n in NUMBERS), "500"], "numeric", '"k"'),
        ([f"{minutes}:30" for minutes in range(10, 60)], "numeric", "not a number"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "date", "date_order"),
        (["2024-01-31", "2024-02-01", "2024-02-30"], "date", "calendar"),
        *[
            ([day], "date", "calendar")
            for day in ("5-Jan", "5 janvier 2024", "05JAN2024:10:00:00", "05-JAN-24 10.30.00")
        ],
    ],
)
def test_unread_numbers_and_dates_are_never_categories(cells, kind, cause):
    column, _ = profile(cells)
    assert column.kind == kind
    assert cause in column.invalid.cause
    assert all(cells[example.row] == example.value for example in column.invalid.examples)


@pytest.mark.parametrize(
    ("cells", "hints", "extremes"),
    [
        (["12,5", "1,234"], {}, (1.234, 12.5)),
        (["12,5", "1.234"], {}, (12.5, 1234)),
        (["12.5", "1,234"], {}, (12.5, 1234)),
        (["1,234,567", *["1,234"] * 50], {}, (1234, 1234567)),
        (["950", "1.234"], {}, (1.234, 950)),
        (["950", "1.234"], {"decimal": ","}, (950, 1234)),
        (["950", "1,234"], {"decimal": "."}, (950, 1234)),
        (["950", "1,234"], {"decimal": ","}, (1.234, 950)),
        (["39.1", "1.234"], {"decimal": ",", "doubtful_points": True}, (1.234, 39.1)),
        (["-999", "1", "2"], {"missing": ("-999",)}, (1, 2)),
        *[
            ([form.format(number) for number in NUMBERS], {}, (0.5, 29.5))
            for form in ("{}%", "${}", "{} €", "{} mm", "{}kg", "USD {}", "{} °C")
        ],
        (["1 day", *(f"{days} days" for days in range(2, 30))], {}, (1, 29)),
        (["36 months", "60 months"], {}, (36, 60)),
        (["5kg", "7kg"], {}, (5, 7)),
        (["$5/hr", "$7/hr"], {}, (5, 7)),
        (["05", *map(str, range(6, 120))], {}, (5, 119)),
        (["$5", "7", "($2)"], {}, (-2, 7)),
        (["9:30", "13:45:00"], {}, (9.5, 13.75)),
    ],
)
def test_a_column_settles_its_numbers(cells, hints, extremes):
    column, _ = profile(cells, **hints)
    assert (column.kind, column.invalid, (column.min, column.max)) == ("numeric", None, extremes)


@pytest.mark.parametrize(
    ("cells", "hints"),
    [
        (["950", "1,234"], {}),
        (["950", "1.234"], {"doubtful_points": True}),
        (["12,5", "12,6", "12.5", "1.234"], {}),
        (["3,75", *["3,750"] * 50], {}),
    ],
)
def test_numbers_that_could_be_either_ask(cells, hints):
    with pytest.raises(InvalidInput, match=r"\?decimal="):
        profile(cells, **hints)


@pytest.mark.parametrize(
    ("cells", "hints", "earliest"),
    [
        (["01/02/2024", "13/02/2024 10:00"], {}, "2024-02-01"),
        (["01/02/24", "02/13/24"], {}, "2024-01-02"),
        (["01/02/2024", "03/04/2024"], {"date_order": "mdy"}, "2024-01-02"),
        (["24/01/31", "24/02/01"], {"date_order": "ymd"}, "2024-01-31"),
        (["01/02/2024", "03/04/2024"], {}, None),
        (["24-01-31", "24-01-30"], {}, None),
    ],
)
def test_a_column_settles_its_dates(cells, hints, earliest):
    column, _ = profile(cells, **hints)
    assert (column.kind, column.invalid, column.distinct) == ("date", None, 2)
    assert (column.earliest, column.swappable is None) == (earliest, earliest is not None)


def test_quantiles_and_commonest_levels():
    column, _ = profile(NUMBERS)
    shares = [*map(float, column.quantiles)]
    expected = np.quantile(np.array(NUMBERS, float), shares)
    assert [*column.quantiles.values()] == pytest.approx(expected)
    commonest = profile([*"abbcccb", "NA"])[0].commonest
    assert [(top.level, top.count) for top in commonest] == [("b", 3), ("c", 3), ("a", 1)]


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["2nd", "1st", "3rd"], ["1st", "2nd", "3rd"]),
        (["10", "2", "5more", "5more"] * 9, ["2", "10", "5more"]),
        (["4wd", "2wd"], ["2wd", "4wd"]),
        ([f"{2000 + at // 4}Q{1 + at % 4}" for at in range(48)],) * 2,
        (["02134", *["10001"] * 99], ["02134", "10001"]),
        (["1.2.3", "1.10.0"], ["1.10.0", "1.2.3"]),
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
