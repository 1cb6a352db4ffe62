"""A cell means the same in an upload, a prediction, an evaluation and a batch job."""

import io
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tests.service.model_calls import ok, refused, train

RANDOM = np.random.default_rng(0)
AMOUNTS = (RANDOM.integers(2_000, 60_000, 120) / 4).tolist()
DAYS = [date(2023, 1, 1) + timedelta(days) for days in RANDOM.integers(0, 700, 120).tolist()]
ANSWERS = RANDOM.choice(["yes", "no", "Crème"], 120).tolist()
TARGETS = [
    round(amount / 1000 + day.toordinal() / 100 % 7 + len(answer), 2)
    for amount, day, answer in zip(AMOUNTS, DAYS, ANSWERS, strict=True)
]


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def table(number=str, day=str, gap="", separator=",", answer=str):
    columns = {
        "amount": [gap if row % 9 == 0 else number(each) for row, each in enumerate(AMOUNTS)],
        "day": [*map(day, DAYS)],
        "answer": [answer(each) if row % 5 == 0 else each for row, each in enumerate(ANSWERS)],
        "y": [*map(german if number is german else str, TARGETS)],
    }
    return pl.DataFrame(columns).write_csv(separator=separator).encode()


FORMS = {
    "german": (table(german, "{:%d.%m.%Y}".format, "#N/A", ";"), ""),
    "american": (table("${:,.2f}".format, "{:%m/%d/%y}".format, "N/A"), ""),
    "french": (table(lambda n: f"{german(n).replace('.', chr(0x202F))} €", separator=";"), ""),
    "units": (table("{} mm".format, "{:%d %b %Y} 00:00".format, answer=str.upper), ""),
    "markers": (table("{:e}".format, "{:%B %d, %Y}".format, "-999"), "missing=-999"),
}


def predictions(client, name, body, query=""):
    reply = ok(client.post(f"/v1/models/{name}/predict?{query}", content=body))
    return [each["prediction"] for each in reply["predictions"]]


def batch(client, name, dataset):
    job = client.post(f"/v1/models/{name}/batch-predictions?wait=60", json={"dataset": dataset})
    file = client.get(ok(job, 202)["result"]["url"]).content
    return pl.read_csv(io.BytesIO(file))["prediction"].to_list()


def fit(client, name, body, query="", **request):
    ok(client.post(f"/v1/datasets?name={name}&{query}", content=body), 201)
    request |= {"model": name, "dataset": name, "target": "y", "validation": "none"}
    return client.post("/v1/jobs?wait=170", json={"learner": {"min_leaf": 2}, **request})


@pytest.mark.parametrize("form", FORMS)
def test_a_written_table_gives_the_clean_one_s_model(client, name, form):
    body, query = FORMS[form]
    ok(fit(client, f"{name}-clean", table()), 202)
    ok(fit(client, name, body, query), 202)
    expected = predictions(client, f"{name}-clean", table())
    assert len(set(expected)) > 10
    records = pl.read_csv(body, separator=chr(body[6]), infer_schema=False).write_json()
    for sent in (table(), body, records):
        assert predictions(client, name, sent) == expected
    assert batch(client, name, name) == batch(client, name, f"{name}-clean") == expected
    clean, written = (
        ok(client.post(f"/v1/models/{each}/evaluate", json={"dataset": each}))["metrics"]
        for each in (f"{name}-clean", name)
    )
    assert written == clean

    document = client.get(f"/v1/models/{name}/document").content
    ok(client.post(f"/v1/models/{name}-copy/versions", content=document), 201)
    assert predictions(client, f"{name}-copy", records) == expected


def test_a_clean_model_reads_written_cells_or_names_the_cause(client, name):
    ok(fit(client, name, table()), 202)
    expected = predictions(client, name, table())
    assert predictions(client, name, FORMS["german"][0]) == expected
    assert predictions(client, name, *FORMS["markers"]) == expected
    url = f"/v1/models/{name}/predict"
    assert '"mm"' in refused(client.post(url, content=FORMS["units"][0]))

    row = {"amount": 1234, "day": "2024-02-01", "answer": "no"}
    clean = ok(client.post(url, json={"rows": [row]}))
    for cells, option in (
        ({"amount": "1,234"}, "decimal=."),
        ({"day": "1/2/24"}, "date_order=dmy"),
    ):
        body = {"rows": [row | cells]}
        assert f"?{option.partition('=')[0]}=" in refused(client.post(url, json=body))
        assert ok(client.post(f"{url}?{option}", json=body)) == clean


def test_doubtful_numbers_are_refused_at_upload(client, name):
    body = b"mass;length\n3.750;39,1\n950;40,2\n"
    assert "?decimal=" in refused(client.post("/v1/datasets", content=body))
    ok(client.post(f"/v1/datasets?name={name}&decimal=,", content=body), 201)
    assert ok(client.get(f"/v1/datasets/{name}/rows"))["items"][0] == {"mass": 3750, "length": 39.1}


def test_swappable_dates_need_an_order_and_rules_print_dates(client, name):
    lines = [f"{day:02}/{month:02}/2024,{month > 6}" for month in range(1, 13) for day in (1, 2, 3)]
    body = "\n".join(["day,y", *lines]).encode()
    lenient = {"day": {"invalid": "missing"}}
    assert "date_order" in refused(fit(client, name, body, columns=lenient))
    ok(fit(client, name, body, columns={"day": {"date_order": "dmy"}}), 202)
    assert "2024-06-17" in client.get(f"/v1/models/{name}/rules").text
    assert predictions(client, name, b'{"rows": [{"day": "01/12/2024"}]}') == [True]
    assert batch(client, name, name) == [False] * 18 + [True] * 18


def test_stray_cells_are_missing_in_predictions_if_they_were_in_training(client, name):
    body = table(gap="about 39")
    assert "about 39" in refused(fit(client, name, body))
    ok(fit(client, name, body, columns={"amount": {"invalid": "missing"}}), 202)
    expected = predictions(client, name, table())
    reply = ok(client.post(f"/v1/models/{name}/predict", content=body))
    assert [each["prediction"] for each in reply["predictions"]] == expected
    assert [warning["code"] for warning in reply["warnings"]] == ["invalid_cells"]
    assert batch(client, name, name) == expected
    refused(client.post(f"/v1/models/{name}/predict?strict=true", content=body))


def test_missing_replaces_the_markers(client, name):
    body = b"country,y\n" + b"NA,1\nZA,0\n-,1\n" * 10
    dataset = ok(client.post(f"/v1/datasets?name={name}&missing=-", content=body), 201)
    assert (dataset["columns"][0]["distinct"], dataset["columns"][0]["markers"]) == (2, {"-": 10})
    train(client, f"{name}-usual", body, target="y")
    ok(fit(client, name, body, "missing=-"), 202)
    levels = [
        ok(client.get(f"/v1/models/{each}"))["features"][0]["levels"]
        for each in (name, f"{name}-usual")
    ]
    assert levels == [["NA", "ZA"], ["-", "ZA"]]
