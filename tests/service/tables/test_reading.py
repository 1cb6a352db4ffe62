import csv
import gzip
import io
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import InvalidInput
from service.datasets.intake import take_in
from service.errors import TooLarge
from service.tables.reading import ReadOptions, read_table

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)
CLEAN = "city,size\nSão Paulo,1.5\nOslo,\nRome,3\n"


def read(data):
    return read_table(data if isinstance(data, bytes) else data.encode(), ReadOptions()).frame


@pytest.mark.parametrize(
    "text",
    [
        *[CLEAN.replace(",", mark) for mark in (";", "\t", "|", " , ")],
        *[CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n  \n", "\n,\n", ",\n")],
        "\ufeff" + CLEAN,
        "\n\n" + CLEAN.rstrip(),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",1.5", ', "1.5" '),
        CLEAN.replace("3", "3,"),
    ],
)
def test_variants_read_as_the_clean_file(text):
    assert read(text).fill_null("").equals(read(CLEAN).fill_null(""))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "empty"),
        (CLEAN.encode("cp1252"), "Line 2 is not in the UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (gzip.compress(CLEAN.encode(), mtime=0), "gzip"),
        ("Cities\n" + CLEAN, "title"),
        ("Cities,\n" + CLEAN, "title"),
        ("Cities\n" + CLEAN.replace(",", ";"), "title"),
        (CLEAN + "Bern\n", "Line 5 has 1 cells"),
        (CLEAN + '"Bern, CH",1\nBern\n', "Line 6 has 1 cells"),
        (CLEAN + "Bern,1,2\n", "Line 5 has 3 cells"),
        (CLEAN + '"Bern,1\nBonn,2\n', "Line 5 cannot be read"),
        ("a,a\n1,2\n", "repeated names"),
        ("city,size\n", "no rows"),
        (CLEAN.replace("\n", ""), "--data-binary"),
        ("Oslo,1.5\nOslo,2.5\n", "row of data"),
        (CLEAN + "Total,4.5\n", "totals row"),
        ('{"a": 1}\n{"a": 2}', "JSON Lines"),
        ('{"data": []}', '"rows"'),
        ("[[1, 2]]", "Row 0 is a list"),
        ('[{"a": [1]}]', "lists, objects"),
        ('[{"a\\u0000": 1}]', "NUL"),
        ("[" * 5_000, "not valid JSON"),
        (b"PAR1\0\0\0\0PAR1", "Parquet"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_is_not_read_is_refused_by_its_cause(data, cause):
    data = data if isinstance(data, bytes) else data.encode()
    with pytest.raises(InvalidInput, match=cause):
        take_in(read_table(data, ReadOptions()))


def test_a_point_that_may_separate_thousands_is_reported():
    (notice,) = read_table(b"mass;share\n3.750;0.125\n950;1.5\n", ReadOptions()).notices
    assert (notice.code, notice.column) == ("ambiguous_number", "mass")


def test_too_many_columns():
    with pytest.raises(TooLarge, match="columns"):
        read(",".join(f"c{at}" for at in range(20_001)) + "\n")


CELLS = st.text('ab1é,;|\t"\n ', min_size=1, max_size=5).map(lambda text: text.strip() or "x")


@quick
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;|\t"))
def test_written_cells_come_back(rows, separator):
    csv.writer(file := io.StringIO(), delimiter=separator).writerows([("p", "q"), *rows])
    assert read(file.getvalue()).rows() == rows


@quick
@given(st.binary(max_size=20) | st.text('a1,;"\n\r [{}]:*\xa0', max_size=20).map(str.encode))
def test_any_bytes_give_a_table_or_a_refusal(data):
    with suppress(InvalidInput):
        columns, profile = take_in(read_table(data, ReadOptions()))
        assert len(columns) == len(profile.columns) > 0
