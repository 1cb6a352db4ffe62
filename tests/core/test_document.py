"""A document comes back as it went in, and no other text gets as far as a kernel."""

import json
import os
import subprocess
import sys
from functools import cache
from itertools import product
from pathlib import Path
from random import Random

import jsonschema
import numpy as np
import pytest

from core.errors import InvalidInput
from core.explain.describe import report_of
from core.explain.rules import rules_view, tree_view
from core.learners.boosting.learner import Boosting
from core.learners.cart.learner import Cart
from core.learners.ctree import Ctree
from core.learners.forest.learner import Forest
from core.learners.linear.elastic_net import ElasticNet
from core.learners.linear.learner import LinearRegression
from core.learners.linear.rulefit import RuleFit
from core.model.document import decode, encode, json_schema
from core.model.methods import FORMS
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
    learners = Ctree(surrogates=1), LinearRegression(), ElasticNet(), RuleFit(trees=3, choose="min")
    others = [fit(random_table(0, 200, 2, 0.2), each) for each in learners]
    return [trained.document.decode() for trained in trees + ensembles + others]


def test_every_method_follows_the_published_schema():
    parsed = [json.loads(text) for text in documents()]
    assert {document["method"] for document in parsed} == set(FORMS)
    validator = jsonschema.Draft202012Validator(json_schema())
    validator.check_schema(validator.schema)
    for document in parsed:
        validator.validate(document)


def damaged(text, count):
    """Copies with one entry changed or removed."""
    random, paths = Random(0), list(places(json.loads(text)))[1:]
    for (*path, last), value in random.sample(list(product(paths, ODD_VALUES)), count):
        document = holder = json.loads(text)
        for key in path:
            holder = holder[key]
        holder[last] = value
        if value is ...:
            del holder[last]
        yield json.dumps(document).encode()


def assert_works(model, values):
    outcomes, probabilities, bounds = Predictor(model).predict(
        values, None, model.intervals and 0.9
    )
    assert np.isfinite(outcomes).all()
    assert bounds is None or np.isfinite(bounds).all()
    assert probabilities is None or np.allclose(probabilities.sum(axis=1), 1)
    assert encode(decode(encode(model))) == encode(model)
    report_of(model)
    if model.trees:
        assert len(rules_view(model).rules) == model.trees[0].leaf_count
        assert len(tree_view(model).nodes) == len(model.trees[0].is_leaf)


def test_a_damaged_document_is_refused_or_works():
    values, accepted = random_table(1, 30, 0, 0.2).values, 0
    for text in documents():
        for copy in damaged(text, 140):
            try:
                model = decode(copy)
            except InvalidInput:
                continue
            assert_works(model, values[: len(model.features)])
            accepted += 1
    assert accepted > 100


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
