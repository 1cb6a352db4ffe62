import csv
import gzip
import io
from contextlib import suppress

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import InvalidInput
from service.datasets.intake import take_in
from service.errors import TooLarge
from service.tables import blocks
from service.tables.reading import ReadOptions, read_table
from service.tables.text import Text
from tests.service.file_forms import WRITERS, zipped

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
        (CLEAN + "Bern\n", "Line 5 has 1 cells"),
        (CLEAN + '"Bern, CH",1\nBern\n', "Line 6 has 1 cells"),
        (CLEAN + "Bern,1,2\n", "Line 5 has 3 cells"),
        (CLEAN + '"Bern,1\nBonn,2\n', "Line 5 cannot be read"),
        ("a,a\n1,2\n", "repeated names"),
        ("city,size\n", "no rows"),
        (CLEAN.replace("\n", ""), "--data-binary"),
        ("Oslo,1.5\nOslo,2.5\n", "row of data"),
        (CLEAN + "Total,4.5\n", "totals row"),
        ('{"a": 1}\n{"a": 2', "Line 2 is not valid JSON"),
        ('{"data": []}', '"rows"'),
        ("[[1, 2]]", "Row 0 is a list"),
        ('[{"a": [1]}]', "lists, objects"),
        ('[{"a\\u0000": 1}]', "NUL"),
        ("[" * 5_000, "nested more than 100"),
        (b"PAR1\0\0\0\0PAR1", "Parquet"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_is_not_read_is_refused_by_its_cause(data, cause):
    data = data if isinstance(data, bytes) else data.encode()
    with pytest.raises(InvalidInput, match=cause):
        take_in(read_table(data, ReadOptions()), ReadOptions())


def test_semicolons_are_recorded():
    assert read_table(b"mass;share\n3.750;0.125\n", ReadOptions()).semicolons
    assert not read_table(CLEAN.encode(), ReadOptions()).semicolons


def test_too_many_columns():
    with pytest.raises(TooLarge, match="columns"):
        read(",".join(f"c{at}" for at in range(20_001)) + "\n")


CELLS = st.text('ab1é,;|\t"\n ', min_size=1, max_size=5).map(lambda text: text.strip() or "x")


@quick
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;|\t"))
def test_written_cells_come_back(rows, separator):
    csv.writer(file := io.StringIO(), delimiter=separator).writerows([("p", "q"), *rows])
    assert read_table(file.getvalue().encode(), ReadOptions(header_line=1)).frame.rows() == rows


@quick
@given(st.binary(max_size=20) | st.text('a1,;"\n\r [{}]:*\xa0', max_size=20).map(str.encode))
def test_any_bytes_give_a_table_or_a_refusal(data):
    with suppress(InvalidInput):
        columns, profile = take_in(read_table(data, ReadOptions()), ReadOptions())
        assert len(columns) == len(profile.columns) > 0


@quick
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"), max_size=30))
def test_utf8_is_never_misread(content):
    text = Text(io.BytesIO(content.encode()), None)
    assert (text.whole(100), text.notices) == (content.encode(), [])


WORDS = st.text('abé€,;|"\n ', min_size=1, max_size=6).map(lambda text: f"x{text}y")
NUMBERS = st.floats(-1e15, 1e15).map(lambda number: float(f"{number:.15g}"))


@quick
@given(
    st.lists(st.tuples(WORDS, NUMBERS), min_size=1, max_size=5),
    st.sampled_from([*WRITERS]),
    st.sampled_from([bytes, gzip.compress, zipped]),
)
def test_any_table_comes_back_from_any_form(rows, form, pack):
    written = WRITERS[form](pl.DataFrame(rows, ["name", "size"], orient="row"))
    frame = read(pack(written))
    assert frame.columns == ["name", "size"]
    assert [(name, float(size)) for name, size in frame.rows()] == rows


TABLE = pl.DataFrame({"name": ["é", "b"], "size": [1.5, 2]})
FILES = [write(TABLE) for write in WRITERS.values()]
FILES += [gzip.compress(FILES[0], mtime=0), zipped(FILES[0])]


@settings(quick, max_examples=600)
@given(
    st.sampled_from(FILES), st.floats(0, 1), st.binary(max_size=3), st.sampled_from([1, 3, 9999])
)
def test_a_damaged_file_gives_a_table_or_a_refusal(data, share, patch, lost):
    at = int(share * len(data))
    with suppress(InvalidInput, TooLarge):
        assert take_in(
            read_table(data[:at] + patch + data[at + lost :], ReadOptions()), ReadOptions()
        )[0]


def test_a_large_messy_file_is_not_read_row_by_row(monkeypatch, tmp_path):
    lengths, row_by_row = [], blocks._row_by_row
    monkeypatch.setattr(
        blocks,
        "_row_by_row",
        lambda text, *rest: lengths.append(len(text)) or row_by_row(text, *rest),
    )
    rows = '"a;\r\nb";1,5\r\n' * 100_000 + "a plain cell;2\r\n" * 700_000
    content = f"Title;\r\n\r\nname;size\r\n{rows}\r\nCrème;3\r\n\r\nSource: us\r\n"
    (path := tmp_path / "table").write_bytes(content.encode("cp1252"))
    with path.open("rb") as file:
        table = read_table(file, ReadOptions())
    assert (table.frame.height, table.frame.row(-1)) == (800_001, ("Crème", "3"))
    assert table.lines == (3, 900_005)
    assert sum(lengths) < 2**19
