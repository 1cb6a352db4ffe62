"""Each form and layout of a file, as an upload and as the body of a prediction."""

import gzip
import io
import json
from datetime import date

import polars as pl
import pytest

from service.errors import TooLarge
from service.tables.reading import ReadOptions, read_table
from tests.service.file_forms import WRITERS, workbook, zipped
from tests.service.model_calls import import_stump, ok, refused

HEADER, BODY = (
    "city,x,colour,z\n",
    "São Paulo,1.5,red,7\nCrème,20,blue,8\nOslo,,red,9\nRome,30,red,6\n",
)
CLEAN = HEADER + BODY
TABLE = pl.read_csv(CLEAN.encode())
SHEET = [TABLE.columns, *TABLE.rows()]
PREDICTIONS = ["low", "high", "low", "high"]
AS_R_WRITES = '"city" "x" "colour" "z"\n' + "".join(
    f'"{at}" "{city}" {x or "NA"} "{colour}" {z}\n'
    for at, (city, x, colour, z) in enumerate(TABLE.rows(), 1)
)

# The file, and words that its warnings must have.
READ = {
    **{form: (write(TABLE), "") for form, write in WRITERS.items()},
    **{f"gzip of {form}": (gzip.compress(WRITERS[form](TABLE)), "") for form in ("csv", "xlsx")},
    "zip": (zipped(CLEAN), ""),
    "assumed encoding": (CLEAN.encode("cp1252"), '"São Paulo,1.5,red,7". If that looks wrong'),
    "declared separator": ("sep=;\r\n" + CLEAN.replace(",", ";"), ""),
    "mixed line ends": (CLEAN.replace("\n", "\r", 1).replace("\n", "\r\n", 2), ""),
    "blank rows": (CLEAN.replace("\nO", "\n \n,,,\nO"), "Blank rows skipped: 2"),
    "trailing separators": (HEADER + BODY.replace("\n", ",\n"), ""),
    "spaces": (CLEAN.replace(",", " , "), ""),
    "title": ("Cities\nExported:,2024-01-31\n\n" + CLEAN, 'line 1 ("Cities"), line 2'),
    "padded title": ("Cities,,,\n,,,\n" + CLEAN, 'line 1 ("Cities")'),
    "title with commas": ("A, b, c, d\n" + CLEAN.replace(",", ";"), "line 1"),
    "wide title": ("By,me,on,Monday\n\n" + CLEAN, "line 1"),
    "comments": ("# a, b, c, d\n" + CLEAN.replace("\nO", "\n# more\nO"), 'line 5 ("# more")'),
    "notes": (CLEAN + "\nAll cities\nNo towns, sorry\n", 'line 7 ("All cities"), line 8'),
    "padded notes": (CLEAN + "Source: us,,,\n", 'line 6 ("Source: us")'),
    "worded title": ("Report: a, b, c, d\n" + CLEAN, "line 1"),
    "rule": (HEADER + "----,---,---,---\n" + BODY, "under the header: line 2"),
    "units": (HEADER + ",(mm),,kg\n" + BODY, "units: line 2"),
    "groups above names": (",Size,,\n" + CLEAN, 'line 1 ("Size")'),
    "repeated header": (CLEAN.replace("\nO", f"\n\ufeff{HEADER}O"), "again: line 4"),
    "write.table": (AS_R_WRITES, "one name short"),
    "python's NaN": (json.dumps(TABLE.to_dicts()).replace("null", "NaN"), ""),
    "sheets": (workbook(empty=[], first=SHEET, second=[[1]]), 'sheet "first" was read'),
    "margins": (workbook(a=[[], [None, "Cities"], *([None, *row] for row in SHEET)]), "line 2"),
}
REFUSED = {
    "empty": ("", 422, "empty"),
    "too long": (CLEAN.replace("blue", "blue,1"), 422, "Line 3 has 5 cells"),
    "too short": ("Title\n" + CLEAN + "Bern,1\n", 422, "Line 7 has 2 cells"),
    "two headers": (HEADER + "name,length,hue,depth\n" + BODY, 422, "Line 2 has words"),
    "repeated names": ("\n" + CLEAN.replace(",z", ",x"), 422, "line 2 has repeated"),
    "json comment": ('[\n// all\n{"x": 1}]', 422, "in line 2, near"),
    "nul": (CLEAN * 9 + "\0", 422, "NUL"),
    "html": ("<!DOCTYPE html>\n<p>a, b</p>\n", 422, "HTML"),
    "pdf": ("%PDF-1.7\n1 0 obj\n", 422, "PDF"),
    "image": (b"\x89PNG\r\n\x1a\n\0\0", 422, "image"),
    "prose": ("Here is the table you asked for.\nIt is attached.\n", 422, "prose"),
    "two encodings": (b"a\n\xc3\xa9\n" + b"b\n" * 2**20 + b"\xe9\n", 422, "Line 1048579"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-12], 422, "gzip"),
    "two tables": (zipped(CLEAN, CLEAN), 422, "2 files"),
    "far cell": (workbook(a={0: ["x"], 999_999: [None] * 9_999 + [1]}), 413, "1,000,000 rows"),
    "long cell": (CLEAN.replace("Oslo", "o" * (2**20 + 1)), 413, '"city" has a cell'),
    "deep": ('[{"x": "]]", "y": ' + "[" * 99 + "]" * 99 + "}]", 422, "100 deep"),
}


@pytest.fixture(scope="module")
def model(client):
    import_stump(client, "file-forms")
    return "/v1/models/file-forms"


def stored(client, content, query=""):
    dataset = ok(client.post(f"/v1/datasets{query}", content=content), 201)
    return dataset, ok(client.get(f"/v1/datasets/{dataset['id']}/rows"))["items"]


@pytest.mark.parametrize("case", READ)
def test_a_file_reads_as_the_clean_one(client, model, case):
    content, words = READ[case]
    dataset, rows = stored(client, content)
    assert [{name: row[name] for name in TABLE.columns} for row in rows] == TABLE.to_dicts()
    answer = ok(client.post(f"{model}/predict", content=content))
    assert [each["prediction"] for each in answer["predictions"]] == PREDICTIONS
    for reply in (dataset, answer):
        assert words in " ".join(warning["detail"] for warning in reply["warnings"])


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_its_cause(client, model, case):
    content, status, words = REFUSED[case]
    for path in ("/v1/datasets", f"{model}/predict"):
        assert words in refused(client.post(path, content=content), status)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (HEADER, "no rows"),
        ("Title\n" + CLEAN + "Total,51.5,,30\n\nSource: us\n", "line 7"),
        ("\nred,1.5,7\nred,2.5,8\nblue,3.5,9\n", "Line 2"),
    ],
)
def test_an_upload_needs_a_header_and_rows_of_data(client, content, words):
    assert words in refused(client.post("/v1/datasets", content=content))


@pytest.mark.parametrize(
    "content",
    [
        "# of rooms,city\n3,Oslo\n4,Rome\n",
        ",x\na,b\nc,d\n",
        "name,x,y\nOslo,1,2\nNew York,,\n",
        "name,x,y\n\nOslo,1,2\n\nRome,,\n",
        "x,y\nunknown,none\n1,2\n",
        "x^,y\n1,2\n3,4\n",
        "land,2019,2020\nPeru,1,2\nChad,3,4\n",
    ],
)
def test_real_rows_and_headers_stay(content):
    table = read_table(content.encode(), ReadOptions())
    assert (table.frame.height, table.lines[0]) == (2, 1)


def test_a_title_above_a_single_column():
    assert read_table(b"Sizes\n\nx\n1\n2\n", ReadOptions()).frame.columns == ["x"]


def test_options_settle_what_the_content_cannot(client):
    _, rows = stored(client, "city,x\nŁódź,1\n".encode("cp1250"), "?encoding=cp1250")
    assert rows == [{"city": "Łódź", "x": 1}]
    assert stored(client, "a,b\nc,d\ne,f\n", "?header_line=2")[1] == [{"c": "e", "d": "f"}]
    book = workbook(first=SHEET, second=[["y"], [1]])
    assert stored(client, book, "?sheet=second")[1] == [{"y": 1}]
    assert '"first", "second"' in refused(client.post("/v1/datasets?sheet=z", content=book))
    for encoding in ("klingon", "zlib", "idna", "undefined", "utf-32", "a%00"):
        refused(client.post(f"/v1/datasets?encoding={encoding}", content=CLEAN))


def test_a_sheet_reads_as_its_csv():
    rows = [["code", "mixed", "day"], ["007", 1e-12, date(2024, 1, 31)], [12, "n/a", "#DIV/0!"]]
    saved = b"code,mixed,day\n007,1e-12,2024-01-31\n12,n/a,\n"
    sheet, csv = (read_table(data, ReadOptions()).frame for data in (workbook(a=rows), saved))
    assert sheet.equals(csv)


@pytest.mark.parametrize(
    "pack", [gzip.compress, zipped, lambda data: gzip.compress(data[:999]) * 99]
)
def test_the_size_limit_holds_after_unpacking(pack):
    with pytest.raises(TooLarge, match="Unpacked"):
        read_table(pack(b"1\n" * 10_000), ReadOptions(), 5_000)
    with pytest.raises(TooLarge, match="Unpacked"):
        read_table(workbook(a=[["x" * 30_000]]), ReadOptions(), 20_000)


def test_json_lines_stay_records(client, model):
    line = '{"x": 20, "colour": "red"}\n'
    assert len(ok(client.post(f"{model}/predict", content=line))["predictions"]) == 1
    assert "Row 1 lacks" in refused(client.post(f"{model}/predict", content=line + '{"x": 1}\n'))


def test_a_messy_file_is_evaluated_and_scored_in_a_batch(client, model):
    labelled = TABLE.with_columns(y=pl.Series(PREDICTIONS)).write_csv(separator=";")
    dataset, _ = stored(client, gzip.compress(f"Title\r\n{labelled}".encode("cp1252")))
    body = {"dataset": dataset["id"]}
    assert ok(client.post(f"{model}/evaluate", json=body))["metrics"]["error"] == 0
    job = ok(client.post(f"{model}/batch-predictions?wait=170", json=body | {"format": "csv"}), 202)
    result = pl.read_csv(io.BytesIO(client.get(job["result"]["url"]).content))
    assert result["prediction"].to_list() == PREDICTIONS


def test_utf_16_without_its_mark_needs_the_encoding(client):
    body = "city,size\nSão Paulo,1\nOslo,2\n".encode("utf-16-le")
    assert "?encoding=utf-16-le" in refused(client.post("/v1/datasets", content=body))
    dataset = ok(client.post("/v1/datasets?encoding=utf-16-le", content=body), 201)
    assert dataset["columns"][0]["commonest"][1]["level"] == "São Paulo"
