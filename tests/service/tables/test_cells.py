import math
from datetime import UTC, datetime, timedelta, timezone
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.data.spec import Feature, Notation
from core.errors import InvalidInput
from service.tables.cells import BadCell, DoubtfulCell
from service.tables.columns import read_column
from service.tables.encoding import Encoder
from service.tables.readers import reader_for

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
NUMBER, DATE = Feature("Income", "numeric"), Feature("day", "date")
ANSWER = Feature("answer", "categorical", ("no", "yes", "Crème", "AA", "Aa", "007", "NA"))
GRADE = Feature("grade", "ordered", (1, 2, 2**62, 2**62 + 1))
GERMAN = Feature("x", "numeric", (), Notation(",", thousands=True))
COMMAS = Feature("x", "numeric", (), Notation(","))
DOLLARS = Feature("x", "numeric", (), Notation(thousands=True, unit="$"))
LENGTH = Feature("x", "numeric", (), Notation(",", unit="mm", missing=("-999", "-")))
UNSETTLED = Feature("x", "numeric", (), Notation(None))
CLOCK = Feature("x", "numeric", (), Notation(unit="hh:mm"))
DAY_FIRST = Feature("x", "date", (), Notation(date_order="dmy"))
MONTH_FIRST = Feature("x", "date", (), Notation(date_order="mdy"))
DAY = 86_400


@pytest.mark.parametrize(
    ("feature", "cell", "value"),
    [
        (NUMBER, " 129 ", 129),
        (NUMBER, "1e-3", 0.001),
        (NUMBER, "#DIV/0!", math.nan),
        (NUMBER, None, math.nan),
        *[(NUMBER, text, 1234.5) for text in ("1,234.5", "1.234,5", "1 234,5", "1'234.5")],
        *[(NUMBER, text, -5) for text in ("\u22125", "(5)", "5-", "-5,0")],
        (NUMBER, "12,34,567", 1234567),
        (NUMBER, "\uff13\uff19\uff0e\uff11", 39.1),
        (NUMBER, "1.234", 1.234),
        (GERMAN, "1.234", 1234),
        (GERMAN, "1,234", 1.234),
        (GERMAN, "12.5", 12.5),
        (GERMAN, 1.234, 1.234),
        (DOLLARS, "$1,234", 1234),
        *[(DOLLARS, text, -5) for text in ("-$5", "$-5", "($5.00)", "$(5.00)", "-5 $", "-5")],
        (LENGTH, "39,1 mm", 39.1),
        *[(LENGTH, cell, math.nan) for cell in (-999, -999.0, "-999,0", "-", "")],
        (CLOCK, "9:30 PM", 21.5),
        *[
            (DATE, text, 44 * DAY)
            for text in (
                *("14/02/1970", "2/14/70", "14.2.1970", "1970/2/14", "14-Feb-70", "14FEB1970"),
                *("Saturday, February 14th, 1970", "Sat, 14 Feb 1970 01:00:00 +0100", "19700214"),
                *("2/14/1970 12:00 AM", "19700214T000000Z", "1970年2月14日"),
            )
        ],
        *[(DATE, text, 31 * DAY) for text in ("1970-02", "Feb 1970", "Feb-70", "2/1970")],
        (DAY_FIRST, "01/02/1970", 31 * DAY),
        (MONTH_FIRST, "01/02/1970 12:00:01 pm", 1.5 * DAY + 1),
        (DATE, "1970-01-02", 86400),
        (DATE, "1970-01-01T01:00:00.5+01:00", 0.5),
        (DATE, "1970-01-01 00:01 UTC", 60),
        (ANSWER, "YES ", 1),
        (ANSWER, "cre\u0300me", 2),
        (ANSWER, "Aa", 4),
        (ANSWER, "NA", 6),
        (ANSWER, "N/A", math.nan),
        *[(GRADE, one, 0) for one in (1, 1.0, "1", "1.0")],
        (GRADE, str(2**62 + 1), 3),
        (Feature("size", "ordered", (1.5, 2.5)), "2,5", 1),
        (Feature("flag", "categorical", (False, True)), "TRUE", 1),
        (Feature("text", "categorical", ("1", "2")), 2.0, 1),
    ],
)
def test_meaning(feature, cell, value):
    np.testing.assert_equal(reader_for(feature).read(cell), value)


@pytest.mark.parametrize(
    ("feature", "cell"),
    [
        *[
            (NUMBER, c)
            for c in ("abc", "1_0", "1,5,", "inf", "1e999", 10**400, math.inf, True, [1])
        ],
        *[(NUMBER, cell) for cell in ("12%", "$5", "1.23,4", "(5", "--5", "1 23", "9:30")],
        *[(LENGTH, cell) for cell in ("4 cm", "39 m", "NA")],
        *[(DATE, cell) for cell in ("2024-02-30", 2024, 45000, "1/13/2024 13:00 pm", "Feb 14")],
        (MONTH_FIRST, "14/02/1970"),
        *[(ANSWER, cell) for cell in ("aa", 7, {}, ["yes"])],
        (GRADE, True),
    ],
)
def test_refused_cells(feature, cell):
    with pytest.raises(BadCell):
        reader_for(feature).read(cell)


@pytest.mark.parametrize(
    ("feature", "cell"),
    [(NUMBER, "1,234"), (COMMAS, "1.234"), (UNSETTLED, "1.234"), (DATE, "01/02/2024")],
)
def test_a_cell_with_two_meanings_gets_neither(feature, cell):
    with pytest.raises(DoubtfulCell):
        reader_for(feature).read(cell)


ZONES = st.sampled_from([None, UTC, timezone(timedelta(hours=-5, minutes=-30))])
TEXTS = st.one_of(
    st.text("0123456789+-.eE _naif", max_size=6),
    st.floats().map(repr),
    st.sampled_from([*ANSWER.levels, "YES", "?", "2024-02-30", "0000-01-01", "2024-1-2"]),
    st.builds(
        datetime.isoformat,
        st.datetimes(timezones=ZONES),
        st.sampled_from("T "),
        st.sampled_from(["minutes", "seconds", "microseconds"]),
    ),
    st.from_regex(r"19[67]9-12-31(T23:59:[56]9(\.[0-9]{1,9})?(Z|\+01|-0130)?)?", fullmatch=True),
    st.from_regex(r"[-(]?\$? ?[019]{1,3}([., ][09]{2,3}){0,2}(e1)?( ?(mm|\$))?\)?", fullmatch=True),
    st.from_regex(
        r"[0-3][129][./][01][12][./](19)?70( [012]?3:[05]9(:01)?( PM|Z)?)?", fullmatch=True
    ),
    st.sampled_from(["-999", "14 März 1970 13:45", "9:30"]),
    st.none(),
)


@pytest.mark.parametrize(
    "feature", [NUMBER, GERMAN, COMMAS, DOLLARS, LENGTH, UNSETTLED, DATE, DAY_FIRST, ANSWER, GRADE]
)
@settings(quick, max_examples=40)
@given(st.lists(TEXTS, min_size=5, max_size=30))
def test_a_column_means_what_its_cells_mean(feature, cells):
    read = reader_for(feature).read
    values, *unread = read_column(pl.Series(cells, dtype=pl.String), reader_for(feature))
    for row, cell in enumerate(cells):
        if row in np.concatenate(unread):
            with pytest.raises(BadCell):
                read(cell)
        else:
            np.testing.assert_equal(values[row], read(cell))


@quick
@given(st.floats(1e-300, 1e300), st.sampled_from([-1, 0, 1]))
def test_text_near_a_rounding_boundary_is_rounded_correctly(low, nudge):
    middle = (Fraction(low) + Fraction(math.nextafter(low, math.inf))) / 2
    text = f"{int(middle * 10**1100) + nudge}e-1100"
    values = read_column(pl.Series([text]), reader_for(NUMBER)).values
    assert values[0] == float(Fraction(text))


def as_records(rows, **options):
    return Encoder([NUMBER, ANSWER]).records(rows, **options)


def as_frame(rows, **options):
    return Encoder([NUMBER, ANSWER]).frame(pl.DataFrame(rows), **options)


@pytest.mark.parametrize("encode", [as_records, as_frame])
class TestEncoding:
    def test_names_match_in_any_case_and_order(self, encode):
        values, notices = encode([{"ANSWER": "Yes", "other": [1], "income": "0.9"}])
        assert (values.tolist(), notices) == ([[0.9], [1]], [])

    def test_two_names_in_other_cases_match_nothing(self, encode):
        with pytest.raises(InvalidInput, match="lacks"):
            encode([{"answer": "no", "income": 1, "INCOME": 2}])

    def test_an_absent_feature_names_the_nearest_field(self, encode):
        rows = [{"Incme": 1, "answer": "no"}]
        with pytest.raises(InvalidInput, match=r'"Income".*"Incme"'):
            encode(rows)
        np.testing.assert_equal(encode(rows, absent_as_missing=True).values, [[np.nan], [0]])

    def test_an_unknown_level_is_missing_unless_strict(self, encode):
        rows = [{"Income": 1, "answer": "no"}, {"Income": 2, "answer": "maybe"}]
        values, (notice,) = encode(rows)
        assert np.isnan(values[1, 1])
        assert (notice.code, notice.column, notice.row) == ("unknown_category", "answer", 1)
        with pytest.raises(InvalidInput, match=r"row 1.*maybe"):
            encode(rows, strict=True)

    @pytest.mark.parametrize("cell", ["abc", [1], {"a": 1}, math.inf])
    def test_a_bad_number_is_pointed_at(self, encode, cell):
        with pytest.raises(InvalidInput) as caught:
            encode([{"Income": None, "answer": "no"}, {"Income": cell, "answer": "no"}])
        assert caught.value.pointer == "/rows/1/Income"


def test_a_field_absent_from_one_record_is_not_null():
    with pytest.raises(InvalidInput, match="Row 1 lacks"):
        as_records([{"Income": 1, "answer": "no"}, {"answer": "no"}])
