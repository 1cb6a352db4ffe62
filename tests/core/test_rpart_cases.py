"""Agreement with R's rpart on every recorded case."""

from functools import cache

import numpy as np
import pytest

from core.evaluate.validation import Folds
from core.explain.rules import tree_view
from core.learners.cart.learner import Cart
from core.model.document import decode
from core.model.routing import find_leaves
from core.predict.predictor import Predictor
from tests.core.reference import case_names, fit, load_case, same_sides, table_of, values_of
from tests.core.slow_cart import SlowCart, assert_same_cp_table

# With usesurrogate 0, rpart leaves a row that lacks the split's feature at an inner node.
CASES = [name for name in case_names("rpart") if name != "rpart_airquality_no_surrogates"]


def close(expected):
    return pytest.approx(expected, rel=1e-8, abs=1e-10)


def learner_of(case, **changes):
    options, classes = case["options"], case["classes"]
    settings = {
        "min_split": options["minsplit"],
        "min_leaf": options["minbucket"],
        "max_depth": options["maxdepth"],
        "min_cp": options["cp"],
        "surrogates": options["maxsurrogate"],
        "criterion": {"gini": "gini", "information": "entropy", None: None}[options["split"]],
        "prune": options["prune_cp"] or "none",
    }
    if options["prior"]:
        settings["priors"] = dict(zip(classes, options["prior"], strict=True))
    if options["loss"]:
        rows = (dict(zip(classes, row, strict=True)) for row in options["loss"])
        settings["costs"] = dict(zip(classes, rows, strict=True))
    return Cart(**settings | changes)


def folds_of(case):
    return Folds("fold_column", np.array(case["folds"]) - 1) if case["folds"] else None


@cache
def fitted(name):
    case = load_case(name)
    trained = fit(table_of(case), learner_of(case), folds_of(case))
    return case, trained, decode(trained.document)


def pair_nodes(case, model):
    """Yield each of rpart's nodes with ours, and whether both call the same side left."""
    ours, theirs = tree_view(model).nodes, {node["id"]: node for node in case["expected"]["nodes"]}
    pending = [(ours[0], theirs[1])]
    while pending:
        node, expected = pending.pop()
        same = same_sides(node.split, expected["split"]) if "split" in expected else None
        yield node, expected, same
        if same is not None:
            children = (node.left, node.right) if same else (node.right, node.left)
            for child, key in zip(children, ("left", "right"), strict=True):
                pending.append((ours[child], theirs[expected[key]]))


@pytest.mark.parametrize("name", CASES)
def test_nodes_and_surrogates(name):
    case, _, model = fitted(name)
    for node, expected, same in pair_nodes(case, model):
        assert node.rows == expected["n"]
        assert node.weight == close(expected["weight"])
        if case["classes"]:
            assert node.prediction == expected["prediction"]
            assert list(node.counts.values()) == close(expected["counts"])
            assert list(node.probabilities.values()) == close(expected["prob"])
        else:
            assert node.prediction == close(expected["prediction"])
        if same is None:
            assert node.split is None or not case["flags"]["textbook_tree"]
            continue
        scale = 1 if case["classes"] else expected["risk"]
        assert node.split.gain == close(expected["split"]["improve"] * scale)
        for surrogate, theirs in zip(node.surrogates, expected["surrogates"], strict=True):
            assert same_sides(surrogate, theirs) == same
            assert surrogate.agreement == close(theirs["agree"])
            assert surrogate.gain / node.split.gain == close(theirs["adj"])


TEXTBOOK = [name for name in CASES if load_case(name)["flags"]["textbook_tree"]]


@pytest.mark.parametrize("name", TEXTBOOK)
def test_predictions_and_probes(name):
    case, _, model = fitted(name)
    our_node = {expected["id"]: node.node for node, expected, _ in pair_nodes(case, model)}
    for part, expected in case["expected"]["predictions"].items():
        if expected is None:
            continue
        probes = part == "probes"
        values = (
            values_of(case, expected["rows"]) if probes else table_of(case, f"{part}_rows").values
        )
        reached = find_leaves(model.trees[0].nodes, values)
        assert reached.tolist() == [our_node[node] for node in expected["node"]]
        outcomes, probabilities, _ = Predictor(model).predict(values)
        if case["classes"]:
            assert [case["classes"][label] for label in outcomes] == expected["class"]
            assert probabilities == close(np.array(expected["prob"]))
        else:
            assert outcomes == close(expected["value"])


@pytest.mark.parametrize("name", TEXTBOOK)
def test_importance_and_training_error(name):
    case, trained, _ = fitted(name)
    importance = {entry.feature: entry.value for entry in trained.report.importance if entry.value}
    assert importance == close(case["expected"]["importance"])
    if not case["weights"]:  # ours is weighted, and the recorded one is not
        metrics = trained.report.training.metrics
        error = metrics.error if case["classes"] else metrics.rmse**2
        assert error == close(case["expected"]["train_error"])


# The flags describe the main tree. In these cases rpart's approximate pruning shows in a fold's.
INEXACT_FOLDS = ["rpart_hmda_information", "rpart_hmda_prior", "rpart_titanic_figure1"]
EXACT_TABLES = [name for name in TEXTBOOK if load_case(name)["flags"]["textbook_cp_table"]]


@pytest.mark.parametrize("name", EXACT_TABLES)
def test_cp_table(name):
    case, trained, _ = fitted(name)
    expected = case["expected"]["loss_fixed"] or case["expected"]
    for row, theirs in zip(trained.report.cp_table, expected["cp_table"], strict=True):
        assert [row.cp, row.splits, row.rel_error] == close(
            [theirs["cp"], theirs["nsplit"], theirs["rel_error"]]
        )
        if name not in INEXACT_FOLDS:
            assert [row.cv_error, row.cv_se] == close([theirs["xerror"], theirs["xstd"]])


@pytest.mark.parametrize("name", sorted(set(CASES) - set(EXACT_TABLES)) + INEXACT_FOLDS)
def test_where_rpart_approximates_we_prune_exactly(name):
    case, trained, _ = fitted(name)
    slow, folds = SlowCart(table_of(case), learner_of(case)), folds_of(case)
    assert_same_cp_table(trained.report, slow, folds and folds.assignment)


@pytest.mark.parametrize("rule", ["min", "one_se"])
@pytest.mark.parametrize("name", TEXTBOOK)
def test_chosen_size(name, rule):
    case = load_case(name)
    expected = (case["expected"]["loss_fixed"] or case["expected"])["selected"][rule]
    report = fit(table_of(case), learner_of(case, prune=rule), folds_of(case)).report
    if (name, rule) == ("rpart_hmda_information", "min"):
        # Exact pruning of the folds moves the minimum; the slow version confirms those errors.
        lowest = min(report.cp_table, key=lambda row: row.cv_error)
        assert (lowest.chosen, lowest.splits) == (True, 4)
        return
    assert report.leaves == len(expected["leaves"])
    assert [row.splits for row in report.cp_table if row.chosen] == [expected["nsplit"]]
