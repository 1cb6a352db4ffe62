"""Agreement with R's party on every recorded case."""

from functools import cache

import numpy as np
import pytest

from core.explain.rules import tree_view
from core.growth.conditional.grower import grow
from core.growth.conditional.workspace import Room
from core.learners.ctree import Ctree
from core.model.document import decode
from core.model.routing import find_leaves
from core.predict.predictor import Predictor
from core.tasks import InPlace, Tasks
from tests.core.reference import case_names, fit, load_case, same_sides, table_of, values_of

each_case = pytest.mark.parametrize("name", case_names("ctree"))
# Where party's ranking of surrogates departs from its own statistic.
MISRANKED = {("ctree_airquality_surrogates", 2), ("ctree_airquality_surrogates", 9)}


def close(expected):
    return pytest.approx(expected, rel=1e-8, abs=1e-13)


def learner_of(case):
    options = case["options"]
    return Ctree(
        alpha=1 - options["mincriterion"],
        min_split=options["minsplit"],
        min_leaf=options["minbucket"],
        max_depth=options["maxdepth"] or None,
        surrogates=options["maxsurrogate"],
    )


@cache
def fitted(name):
    case = load_case(name)
    trained = fit(table_of(case), learner_of(case))
    return case, trained, decode(trained.document)


def pair_nodes(case, model):
    ours, theirs = tree_view(model).nodes, {node["id"]: node for node in case["expected"]["nodes"]}
    pending = [(ours[0], theirs[1])]
    while pending:
        node, expected = pending.pop()
        yield node, expected
        assert (node.split is not None) == ("split" in expected)
        if node.split:
            step = 1 if same_sides(node.split, expected["split"]) else -1
            for child, key in zip((node.left, node.right)[::step], ("left", "right"), strict=True):
                pending.append((ours[child], theirs[expected[key]]))


@each_case
def test_nodes_and_surrogates(name):
    case, trained, model = fitted(name)
    names = [feature.name for feature in model.features]
    for node, expected in pair_nodes(case, model):
        assert (node.rows, node.weight) == (expected["n"], expected["weight"])
        if case["classes"]:
            assert node.prediction == expected["prediction"]
            assert list(node.counts.values()) == expected["counts"]
        else:
            assert node.prediction == close(expected["prediction"])
        if node.split:
            feature = names.index(node.split.left.feature)
            assert node.split.statistic == close(expected["tests"]["statistic"][feature])
            assert node.split.p_value == close(expected["tests"]["p_adjusted"][feature])
        if node.split and (name, expected["id"]) not in MISRANKED:
            for surrogate, theirs in zip(node.surrogates, expected["surrogates"], strict=True):
                assert same_sides(surrogate, theirs)
    assert trained.report.leaves == sum("split" not in node for node in case["expected"]["nodes"])


@each_case
def test_every_feature_in_every_node(name):
    case, _, model = fitted(name)
    table, right = table_of(case), model.trees[0].nodes.right
    reached = find_leaves(model.trees[0].nodes, table.values)
    grower = Ctree(max_depth=1).grower(table, Tasks(InPlace()))
    for node, expected in pair_nodes(case, model):
        if "tests" not in expected or not any(expected["tests"]["df"]):
            continue
        last = node.node
        while right[last]:
            last = right[last]
        room = Room.for_problem(grower.problem, len(table.target.classes))
        inside = (reached >= node.node) & (reached <= last)
        grow(grower.problem, grower.limits, 0.05, room, inside, lambda nodes: None)
        theirs = {key: np.array(values, float) for key, values in expected["tests"].items()}
        tested = ~np.isnan(theirs["statistic"])  # the others have too few rows
        adjusted = 1 - (1 - room.tests.p_value) ** tested.sum()
        # party does not centre its sums, and loses digits on the penguins' year.
        statistic = np.nan_to_num(theirs["statistic"])
        assert room.tests.statistic == pytest.approx(statistic, rel=1e-8, abs=1e-10)
        assert room.tests.df == close(np.nan_to_num(theirs["df"]))
        assert adjusted[tested] == close(theirs["p_adjusted"][tested])


@each_case
def test_predictions_and_probes(name):
    case, _, model = fitted(name)
    our_node = {expected["id"]: node.node for node, expected in pair_nodes(case, model)}
    for part, expected in case["expected"]["predictions"].items():
        if expected is None:
            continue
        probes = part == "probes"
        values = (
            values_of(case, expected["rows"]) if probes else table_of(case, f"{part}_rows").values
        )
        kept = np.ones(values.shape[1], bool)
        if name == "ctree_airquality_surrogates":
            kept = ~np.isnan(values[3])  # both misranked nodes split on month
        reached = find_leaves(model.trees[0].nodes, values)
        assert (reached == [our_node[node] for node in expected["node"]])[kept].all()
        outcomes, probabilities, _ = Predictor(model).predict(values)
        if case["classes"]:
            assert [case["classes"][label] for label in outcomes] == expected["class"]
            assert probabilities == close(np.array(expected["prob"]))
        else:
            assert outcomes[kept] == close(np.array(expected["value"])[kept])
