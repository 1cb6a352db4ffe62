"""What each feature adds to a prediction, for every method."""

from concurrent.futures import Executor
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from core.arrays import Floats, Longs, sum_by
from core.explain.tree_shap import Grove, Outputs
from core.model.model import Model
from core.model.tree import ClassLeaves, Nodes, Tree, starts, sum_over_leaves
from core.predict.effects import Effects
from core.predict.predictor import array_bytes

Scale = Literal["value", "probability", "log_odds", "score", "probit", "linear_probability"]

_LINK_SCALES: dict[str, Scale] = {"identity": "linear_probability", "probit": "probit"}
_ROWS_PER_TASK = 64
_WORK_PER_GROUP, _MOST_GROUPS = 25_000, 8  # of trees, which threads share even for one row


class Explanations(NamedTuple):
    baseline: Floats
    output: Floats
    contributions: Floats  # [feature, row]


class _Cells(NamedTuple):
    """The outputs of leaves, as entries of a [node, class] table. Numbers are in class 0."""

    node: Longs
    label: Longs
    output: Floats


class Explainer:
    def __init__(self, model: Model) -> None:
        self.scale = _scale_of(model)
        self._classes, self._linear = len(model.target.classes), model.linear
        self._is_sum = model.combine == "sum" or not model.trees
        self._start = np.zeros(1) if model.baseline is None else model.baseline
        self._trees = _Trees(model) if model.trees else None
        self.work_per_row = len(model.features) + (self._trees.work if self._trees else 0)
        self.nbytes = array_bytes(tuple(vars(self._trees).values())) if self._trees else 0

    def explain(
        self, values: Floats, labels: Longs, executor: Executor | None = None
    ) -> Explanations:
        """Each row's output for its class in `labels`, which are all 0 in a regression."""
        rows = values.shape[1]
        found = Explanations(np.empty(rows), np.empty(rows), np.empty(values.shape))
        for label in np.unique(labels).tolist():
            chosen = labels == label
            parts = self._of_class(values.compress(chosen, axis=1), label, executor)
            for whole, part in zip(found, parts, strict=True):
                whole[..., chosen] = part
        return found

    def _of_class(self, values: Floats, label: int, executor: Executor | None) -> Explanations:
        # A sum has one score for two classes, that of the second.
        score = label if self._classes > 2 or not self._is_sum else 0
        start = np.full(values.shape[1], self._start[score] if self._is_sum else 0.0)
        parts = [Explanations(start, start, np.zeros(values.shape))]
        if self._trees:
            parts.append(self._trees.explain(values, score, executor))
        if self._linear:
            effects, means = Effects.of(self._linear), [e.mean for e in self._linear.effects]
            baseline = np.full(len(start), self._linear.intercept + sum(means))
            terms = effects.terms(values) - np.array(means)[:, None]
            parts.append(Explanations(baseline, effects.scores(values, range(len(start))), terms))
        baseline, output, contributions = (
            np.sum(each, axis=0) for each in zip(*parts, strict=True)
        )
        if self._is_sum and self._classes == 2 and label == 0:
            whole = 1.0 if self.scale == "linear_probability" else 0.0
            return Explanations(whole - baseline, whole - output, -contributions)
        return Explanations(baseline, output, contributions)


def _scale_of(model: Model) -> Scale:
    if not model.target.classes:
        return "value"
    if model.linear:
        return _LINK_SCALES.get(model.linear.link, "log_odds")
    if model.combine != "sum":
        return "probability"
    return "log_odds" if len(model.target.classes) == 2 else "score"


class _Trees:
    def __init__(self, model: Model) -> None:
        self._scores = model.target.score_count if model.combine == "sum" else 0
        self._count, self._baselines = len(model.trees), np.zeros(len(model.target.classes) or 1)
        shapes: list[Nodes] = []
        weights, cells, first = [], [], 0
        for index, tree in enumerate(model.trees):
            by_leaf, (leaf, label, output) = _leaves_of(model, tree)
            label = label + (index % self._scores if self._scores else 0)
            means = sum_by(label, output * by_leaf[leaf] / by_leaf.sum(), len(self._baselines))
            if not isinstance(tree.leaves, ClassLeaves):
                output = output - means[label]  # so that a large common offset costs no precision
            self._baselines += means
            shapes.append(tree.nodes)
            weights.append(sum_over_leaves(tree.nodes.right, by_leaf[:, None])[:, 0])
            cells.append((first + np.flatnonzero(tree.is_leaf)[leaf], label, output))
            first += len(tree.nodes.right)
        self._are_centred = bool(self._scores or not model.target.classes)
        self._grove = Grove.of(shapes, np.concatenate(weights))
        node, label, output = map(np.concatenate, zip(*cells, strict=True))
        order = np.argsort(label.astype(np.uint16), kind="stable")
        self._outputs = Outputs(node[order], output[order])
        self._first_output = starts(np.bincount(label, minlength=len(self._baselines)))
        sizes = np.diff(self._grove.start).astype(np.int64)
        self.work = int(sizes @ self._grove.points) // max(self._scores, 1)

    def explain(self, values: Floats, score: int, executor: Executor | None) -> Explanations:
        grove, own = self._grove, slice(*self._first_output[score : score + 2])
        outputs = Outputs(self._outputs.leaf[own], self._outputs.value[own])
        trees = (
            np.arange(score, self._count, self._scores) if self._scores else np.arange(self._count)
        )
        # By the model alone, so that no row's sums depend on the threads or on other rows.
        groups = np.array_split(trees, np.clip(self.work // _WORK_PER_GROUP, 1, _MOST_GROUPS))
        tasks = [*product(range(0, values.shape[1], _ROWS_PER_TASK), groups)]

        def part(task: tuple[int, Longs]) -> Floats:
            low, group = task
            return grove.contributions(group, outputs, values[:, low : low + _ROWS_PER_TASK])

        run = executor.map if executor and len(tasks) > 1 else map
        contributions = np.zeros(values.shape)
        for (low, _), found in zip(tasks, run(part, tasks), strict=True):
            contributions[:, low : low + _ROWS_PER_TASK] += found
        baseline = np.full(values.shape[1], self._baselines[score])
        output = grove.sums(trees, outputs, values) + baseline * self._are_centred
        divisor = 1 if self._scores else self._count
        return Explanations(baseline / divisor, output / divisor, contributions / divisor)


def _leaves_of(model: Model, tree: Tree) -> tuple[Floats, _Cells]:
    """The leaves' training weights and their outputs, with leaves counted in place of nodes."""
    leaves, every_leaf = tree.leaves, np.arange(tree.leaf_count)
    if not isinstance(leaves, ClassLeaves):
        return leaves.weight, _Cells(every_leaf, np.zeros_like(every_leaf), leaves.value)
    leaf, label = np.divmod(leaves.cell, leaves.classes)
    weight = np.bincount(leaf, leaves.weight).astype(np.float64)
    if model.combine == "majority":
        return weight, _Cells(every_leaf, leaves.commonest().astype(np.int64), np.ones(len(weight)))
    factors = model.decision.class_weights
    counts = leaves.weight if factors is None else leaves.weight * factors[label]
    return weight, _Cells(leaf, label, counts / np.bincount(leaf, counts)[leaf])
