"""Each quick way to a prediction gives what the plain way does."""

import json

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.data.spec import Feature, Target, label_text
from core.errors import InvalidInput
from core.predict.predictor import Predictions
from service.predictions.json_writer import JsonWriter
from service.tables.encoding import Encoder
from tests.service.model_calls import import_stump, ok, refused

CELLS = [
    None,
    0,
    1,
    1.0,
    2.5,
    -0.0,
    2**53 + 1,
    10**400,
    True,
    False,
    "1",
    "true",
    "a",
    "A",
    "NA",
    [1],
]
FEATURES = [
    Feature("x", "numeric"),
    Feature("x", "categorical", (0, 1, 2**53 + 1)),
    Feature("x", "categorical", (False, True)),
    Feature("x", "categorical", ("a", "1")),
]


def outcome(encoder, rows):
    try:
        return encoder.records(rows).values[0].tolist()
    except InvalidInput:
        return None


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(FEATURES), st.lists(st.sampled_from(CELLS), min_size=1, max_size=3))
def test_a_column_means_what_its_cells_mean_alone(feature, cells):
    encoder, rows = Encoder([feature]), [{"x": cell} for cell in cells]
    alone, together = [outcome(encoder, [row]) for row in rows], outcome(encoder, rows * 20)
    if None in alone:
        assert together is None
    else:
        assert np.array_equal(together, np.tile(np.ravel(alone), 20), equal_nan=True)


@pytest.mark.parametrize("classes", [("100%", '%b"\\', "é\n"), (0, 1.5, 2**63), (False, True)])
def test_classes_are_written_as_json_would(classes):
    shares = np.random.default_rng(0).dirichlet([0.1] * len(classes), 15_000)
    predictions = Predictions(shares.argmax(axis=1), shares)
    written = JsonWriter(Target("y", "classification", classes)).rows(predictions)
    keys = [label_text(label) for label in classes]
    expected = [
        {"prediction": classes[row.argmax()], "probabilities": dict(zip(keys, row, strict=True))}
        for row in shares
    ]
    assert json.dumps(json.loads(b"[%b]" % written)) == json.dumps(expected)


@pytest.mark.parametrize(
    "rows",
    [
        [{"x": 1, "colour": "red"}, {"X": "30", "colour": "green"}],
        [{"x": None, "colour": None}] * 3000,
        [{"x": "abc", "colour": "red"}],
        [{"x": 1}],
        [],
    ],
)
@pytest.mark.parametrize(
    ("query", "accept"),
    [
        ("", "*/*"),
        ("strict=yes&absent=missing", "application/json, text/plain, */*"),
        ("strict=true&strict=false&keep=x&keep=colour", "text/csv"),
        ("interval=0.1", "*/*"),
        ("keep=", "*/*"),
    ],
)
def test_the_shortcut_answers_as_the_route_does(client, name, rows, query, accept):
    import_stump(client, name)
    path, request = f"/v1/models/{name}/predict?{query}", {"rows": rows}
    routed, quick = (  # the first also loads the version
        client.post(path + more, json=request, headers={"Accept": accept, "X-Request-ID": "a"})
        for more in ("&format=json", "")
    )
    assert (quick.status_code, quick.content) == (routed.status_code, routed.content)
    assert {**quick.headers, "date": ""} == {**routed.headers, "date": ""}


@pytest.mark.parametrize("cells", [[1], [None, "30", 2.5] * 20, ["abc"], []])
@pytest.mark.parametrize("query", ["", "absent=missing"])
def test_the_shortcut_answers_tensors_as_the_route_does(client, name, cells, query):
    import_stump(client, name)
    request = {"inputs": [{"name": "x", "datatype": "FP64", "shape": [len(cells)], "data": cells}]}
    path = f"/v2/models/{name}/versions/1/infer?{query}"
    routed, quick = (client.post(path + more, json=request) for more in ("&other=1", ""))
    assert (quick.status_code, quick.content) == (routed.status_code, routed.content)
    assert quick.is_success == (bool(query) and cells != ["abc"])


@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"rows": rows}])
def test_a_large_body_is_read_in_parts_that_keep_their_row_numbers(client, name, wrap):
    import_stump(client, name)
    path = f"/v1/models/{name}/predict"
    rows = [{"x": row % 20, "colour": "red"} for row in range(60_000)]
    rows[45_678] = {"X": 18, "colour": "green"}
    reply = ok(client.post(path, content=orjson.dumps(wrap(rows))))
    assert [each["prediction"] for each in reply["predictions"]] == (
        ["low"] * 10 + ["high"] * 10
    ) * 3000
    assert [warning["row"] for warning in reply["warnings"]] == [45_678]
    rows[56_789]["x"] = "abc"
    assert "row 56789" in refused(client.post(path, content=orjson.dumps(wrap(rows))))
    assert "belongs in the URL" in refused(client.post(path, json={"rows": rows, "strict": True}))
