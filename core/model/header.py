"""Checking all of a document but its trees."""

from collections.abc import Sequence

import msgspec
import numpy as np

from core.arrays import Floats
from core.data.spec import MAX_CLASSES, MAX_LEVELS, MAX_MARKERS, Label, Notation, label_text
from core.model.checks import require, require_length
from core.model.decision import Decision
from core.model.linear import Effect
from core.model.methods import FORMS
from core.model.model import Model
from core.model.schema import MAX_TOTAL, Document
from core.model.thresholds import Thresholds


def read_header(document: Document[msgspec.Raw], trees: int) -> Model:
    """The model, still without its trees."""
    _check_spec(document)
    _check_method(document, trees)
    _check_linear(document)
    return Model(
        document.method,
        document.features,
        document.target,
        (),
        _decision(document),
        _thresholds(document),
        document.combine,
        _baseline(document, trees),
        document.intervals,
        document.linear,
    )


def _check_method(document: Document[msgspec.Raw], trees: int) -> None:
    method, regression = document.method, document.target.task == "regression"
    form = FORMS[method]
    ways = [way for way in form.combine if not (regression and way == "majority")]
    require(document.combine in ways, "/combine", f"This model combines by {' or '.join(ways)}.")
    if form.trees == "one":
        require(trees == 1, "/trees", f"A {method} model has one tree, not {trees}.")
    elif form.trees == "none":
        require(trees == 0, "/trees", f"The method {method} has no trees.")
    elif form.trees == "one or more":
        require(trees > 0, "/trees", f"A {method} model has at least one tree.")
    if not form.has_costs:
        for name in ("class_weights", "costs"):
            require(not getattr(document, name), f"/{name}", f"Only a CART model has {name}.")
    if intervals := document.intervals:
        require(
            form.has_intervals and regression, "/intervals", "Only a regression forest has them."
        )
        errors = np.array(intervals.errors)
        numbers = np.append(errors, [*intervals.ruler, intervals.floor])
        require(
            2 <= len(errors) <= 10_000
            and (np.abs(numbers) <= MAX_TOTAL).all()
            and (np.diff(errors) >= 0).all()
            and intervals.floor >= 0,
            "/intervals",
            f"Expected 2 to 10,000 ascending errors, a floor from 0, nothing past {MAX_TOTAL:g}.",
        )


def _check_linear(document: Document[msgspec.Raw]) -> None:
    method, linear, classes = document.method, document.linear, len(document.target.classes)
    if not FORMS[method].links:
        require(linear is None, "/linear", f"A {method} model has no linear part.")
        return
    require(linear is not None, "/linear", f"The method {method} needs a linear part.")
    assert linear is not None
    require(classes <= 2, "/target/classes", f"The method {method} takes at most two classes.")
    links = FORMS[method].links if classes else ("identity",)
    require(linear.link in links, "/linear/link", f"This model's link is {' or '.join(links)}.")
    require_length(linear.effects, len(document.features), "/linear/effects", "feature")
    for index, (feature, effect) in enumerate(zip(document.features, linear.effects, strict=True)):
        at = f"/linear/effects/{index}"
        require_length(effect.levels, len(feature.levels), f"{at}/levels", "level")
        require(effect.low <= effect.high, f"{at}/low", "Expected low to be at most high.")
        if feature.levels:
            bare = Effect(levels=effect.levels, missing=effect.missing, mean=effect.mean)
            require(effect == bare, at, "A feature with levels has no slope, centre or bounds.")


def _baseline(document: Document[msgspec.Raw], trees: int) -> Floats | None:
    if document.combine != "sum":
        require(not document.baseline, "/baseline", "Only a sum has a baseline.")
        return None
    scores = document.target.score_count
    require_length(document.baseline, scores, "/baseline", "score")
    require(trees % scores == 0, "/trees", f"Expected a multiple of {scores} trees, not {trees}.")
    return np.array(document.baseline)


def _check_spec(document: Document[msgspec.Raw]) -> None:
    target, names = document.target, {document.target.name}
    if target.task == "classification":
        _check_labels(target.classes, 2, MAX_CLASSES, "/target/classes")
    else:
        require(not target.classes, "/target/classes", "A regression has no classes.")
    _check_notation(target.notation, "/target")
    for index, feature in enumerate(document.features):
        at = f"/features/{index}"
        _check_notation(feature.notation, at)
        require(feature.name not in names, f"{at}/name", "Another column has this name.")
        names.add(feature.name)
        if feature.kind in ("categorical", "ordered"):
            _check_labels(feature.levels, 1, MAX_LEVELS, f"{at}/levels")
        else:
            require(not feature.levels, f"{at}/levels", f"A {feature.kind} feature has no levels.")


def _check_notation(notation: Notation, at: str) -> None:
    detail = f"Expected at most {MAX_MARKERS} markers, and a unit of at most 40 characters."
    fits = len(notation.missing or ()) <= MAX_MARKERS and len(notation.unit) <= 40
    require(fits, f"{at}/notation", detail)


def _check_labels(labels: Sequence[Label], fewest: int, most: int, pointer: str) -> None:
    detail = f"Expected from {fewest} to {most:,} labels, and found {len(labels):,}."
    require(fewest <= len(labels) <= most, pointer, detail)
    distinct = min(len(set(labels)), len({label_text(label) for label in labels}))
    require(distinct == len(labels), pointer, "A label is listed twice.")
    require(
        all(-(2**63) <= label < 2**64 for label in labels if isinstance(label, int)),
        pointer,
        "A whole number as a label must fit in 64 bits; write a longer one as text.",
    )


def _thresholds(document: Document[msgspec.Raw]) -> Thresholds:
    require_length(document.thresholds, len(document.features), "/thresholds", "feature")
    table = Thresholds.from_lists(document.thresholds)
    for index, values in enumerate(table.lists()):
        detail = "A feature's thresholds are listed once each, ascending."
        require((values[1:] > values[:-1]).all(), f"/thresholds/{index}", detail)
    return table


def _decision(document: Document[msgspec.Raw]) -> Decision:
    classes = len(document.target.classes)
    class_weights = costs = None
    if document.class_weights:
        require_length(document.class_weights, classes, "/class_weights", "class")
        class_weights = np.array(document.class_weights)
    if document.costs:
        require_length(document.costs, classes, "/costs", "class")
        for index, row in enumerate(document.costs):
            require_length(row, classes, f"/costs/{index}", "class")
        costs = np.array(document.costs)
        require(costs.any(), "/costs", "Some mistake must cost more than zero.")
    return Decision(class_weights, costs)
