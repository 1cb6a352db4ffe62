"""A document comes back as it went in, and no other text gets as far as a kernel."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import InvalidInput
from core.explain.describe import report_of
from core.explain.rules import rules_view, tree_view
from core.learners.boosting.learner import Boosting
from core.learners.cart.learner import Cart
from core.learners.forest.learner import Forest
from core.model.document import decode, encode, json_schema
from core.predict.predictor import Predictor
from tests.core.reference import fit
from tests.core.tables import random_table


@cache
def example(classes):
    table = random_table(0, 200, classes, 0.2, weighted=classes != 2)
    extra = {"priors": {"c0": 0.4, "c1": 0.6}, "costs": {"c0": {"c1": 2.0}}} if classes == 2 else {}
    return table, fit(table, Cart(prune="none", **extra))


@pytest.mark.parametrize("classes", [0, 2, 12])
def test_a_document_comes_back_whole_however_it_is_laid_out(classes):
    table, trained = example(classes)
    parsed = json.loads(trained.document)
    model = decode(json.dumps(parsed, indent=2, sort_keys=True).encode())
    assert encode(model) == trained.document
    for ours, original in zip(
        *(Predictor(m).predict(table.values) for m in (model, trained.model)), strict=True
    ):
        assert np.array_equal(ours, original)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 6)):
            yield from places(value[key], (*path, key))


ODD_VALUES = [None, True, -1, -3, 0, 1, 2, 4, 99, 2**31 - 1, 2**70, 0.5, 1e308, -1e60, 1e-320]
ODD_VALUES += ["", "L", "L..", "é", "categorical", "numeric", "date", [], [0], [[]], {}, ...]


@cache
def documents():
    if handed_over := os.environ.get("DAMAGE_DOCUMENTS"):
        return json.loads(Path(handed_over).read_text())
    learners = Forest(trees=2, min_leaf=9), Boosting(trees=1, max_leaves=5, early_stopping=False)
    ensembles = [fit(random_table(0, 200, k, 0.2), each) for k in (0, 2, 3) for each in learners]
    trees = [example(classes)[1] for classes in (0, 2, 12)]
    return [trained.document.decode() for trained in trees + ensembles]


def test_every_method_follows_the_published_schema():
    for text in documents():
        jsonschema.validate(json.loads(text), json_schema())


@settings(max_examples=1200, derandomize=True, deadline=None)
@given(st.integers(0, 8), st.data())
def test_a_damaged_document_is_refused_or_works(which, data):
    document = holder = json.loads(documents()[which])
    *path, last = data.draw(st.sampled_from(list(places(document))[1:]))
    for key in path:
        holder = holder[key]
    holder[last] = data.draw(st.sampled_from(ODD_VALUES))
    if holder[last] is ...:
        del holder[last]
    try:
        model = decode(json.dumps(document).encode())
    except InvalidInput:
        return
    values = random_table(1, 30, 0, 0.2).values[: len(model.features)]
    outcomes, probabilities, bounds = Predictor(model).predict(
        values, None, model.intervals and 0.9
    )
    assert np.isfinite(outcomes).all()
    assert bounds is None or np.isfinite(bounds).all()
    assert probabilities is None or np.allclose(probabilities.sum(axis=1), 1)
    assert encode(decode(encode(model))) == encode(model)
    assert len(rules_view(model).rules) == model.trees[0].leaf_count
    report_of(model)
    assert len(tree_view(model).nodes) == len(model.trees[0].is_leaf)


def test_nor_does_it_lead_a_kernel_out_of_bounds(tmp_path):
    """The same damage, with the kernels run by Python, which checks every index."""
    handed_over = tmp_path / "documents.json"  # growth cannot run in plain Python
    handed_over.write_text(json.dumps(documents()))
    settings = {"NUMBA_DISABLE_JIT": "1", "DAMAGE_DOCUMENTS": str(handed_over)}
    test = f"{__file__}::test_a_damaged_document_is_refused_or_works"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test]
    result = subprocess.run(command, env=os.environ | settings, capture_output=True)
    assert result.returncode == 0, result.stdout.decode()


def with_tree(**fields):
    document = json.loads(example(2)[1].document)
    document["trees"] = [
        {"shape": "L..", "feature": [0], "cut": [0], "counts": [1, -2, 1]} | fields
    ]
    return json.dumps(document).encode()


@pytest.mark.parametrize(
    ("text", "pointer"),
    [
        (b"", ""),
        (b"\xff", ""),
        (b'{"x":' + b"[" * 500_000, ""),
        (b'{"format_version": 2}', "/format_version"),
        (b'{"format_version":1,"trees":[' + b"{}," * 2_000_000 + b"{}]}", ""),
        ({"shape": "L."}, "/trees/0/shape"),
        ({"shape": ".L."}, "/trees/0/shape"),
        ({"shape": "L." * 2000 + "."}, "/trees/0/shape"),
        ({"feature": [5]}, "/trees/0/feature/0"),
        ({"cut": [500]}, "/trees/0/cut/0"),
        ({"cut": [-1]}, "/trees/0/cut/0"),
        ({"counts": [1, -1e30]}, "/trees/0/counts"),
        ({"counts": [1, -3]}, "/trees/0/counts"),
        ({"feature": [2], "cut": [2**31 - 1]}, "/trees/0/levels"),
        ({"feature": [2], "cut": [2], "levels": [1, 0], "sides": "LR"}, "/trees/0/levels"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_the_place(text, pointer):
    decode(with_tree())
    with pytest.raises(InvalidInput) as caught:
        decode(text if isinstance(text, bytes) else with_tree(**text))
    assert caught.value.pointer == pointer
