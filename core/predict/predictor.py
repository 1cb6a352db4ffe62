"""A model laid out for scoring."""

from concurrent.futures import Executor
from functools import partial

import numpy as np

from core.arrays import Floats
from core.errors import InvalidInput
from core.model.coding import Coding
from core.model.intervals import Ruler
from core.model.model import Model
from core.model.routing import find_leaves
from core.predict.effects import Effects
from core.predict.layout import join, lay_out
from core.predict.predictions import (
    Predictions,
    from_link,
    from_means,
    from_scores,
    node_predictions,
)
from core.predict.sweep import FEWEST_ROWS, Sweeper, can_sweep, sweep_trees
from core.predict.walk import Walkers, add_trees, add_trees_by_row

__all__ = ["Predictions", "Predictor"]

# Rows that pass through all the trees together. Few keep their codes in the processor's cache;
# many spread the cost of fetching a large tree.
_LEAST_ROWS, _MOST_ROWS = 8192, 32_768
_FEW_ROWS = 4
_WORTH_A_THREAD = 200_000  # steps down a tree, or their equal


class Predictor:
    """Holds what scoring needs, and not the model."""

    def __init__(self, model: Model) -> None:
        self.features, self.target = model.features, model.target
        self.gives_intervals = model.intervals is not None
        with_trees = _SingleTree if model.is_single_tree else _Ensemble
        self._scorer = with_trees(model) if model.trees else _Linear(model)
        self.work_per_row = self._scorer.work_per_row  # steps down a tree, or their equal
        spec_bytes = sum(200 * (1 + len(feature.levels)) for feature in self.features)
        self.nbytes = spec_bytes + array_bytes(tuple(vars(self._scorer).values()))

    def predict(
        self, values: Floats, executor: Executor | None = None, interval: float | None = None
    ) -> Predictions:
        """Score a C-contiguous [feature, row] matrix. No row's result depends on the others."""
        if len(values) != len(self.features):
            raise ValueError(f"Expected {len(self.features)} features, not {len(values)}.")
        if interval is not None and not self.gives_intervals:
            raise InvalidInput(
                "Only a regression forest with enough rows out of bag gives intervals.", "/interval"
            )
        rows = values.shape[1]
        size = self._scorer.rows_at_once(rows)
        if rows <= size:
            return self._scorer.score(values, range(rows), interval)
        first, *others = (range(low, min(low + size, rows)) for low in range(0, rows, size))
        score = partial(self._scorer.score, values, interval=interval)
        later = (executor.map if executor else map)(score, others)
        parts = [score(first), *later]  # this thread is awake already, so it takes a part too
        return Predictions.joined(parts)


def array_bytes(held: object) -> int:
    return sum(map(array_bytes, held)) if isinstance(held, tuple) else getattr(held, "nbytes", 0)


class _SingleTree:
    """Walks the values themselves, since surrogates need to know which are missing."""

    def __init__(self, model: Model) -> None:
        (tree,) = model.trees
        self._nodes, self._by_node = tree.nodes, node_predictions(model, tree)
        self.work_per_row = 3 * len(model.features) + min(len(tree.nodes.rules.feature), 10_000)

    def rows_at_once(self, rows: int) -> int:
        return _MOST_ROWS

    def score(self, values: Floats, rows: range, interval: float | None) -> Predictions:
        reached = find_leaves(self._nodes, values, rows)
        outcomes, shares, _ = self._by_node
        return Predictions(outcomes[reached], None if shares is None else shares[reached])


class _Linear:
    def __init__(self, model: Model) -> None:
        assert model.linear is not None
        self._effects, self._link = Effects.of(model.linear), model.linear.link
        self._classes = len(model.target.classes)
        # RuleFit has a baseline even if it selected no rule.
        self._baseline = 0.0 if model.baseline is None else model.baseline[0]
        self.work_per_row = 3 * len(model.features)

    def rows_at_once(self, rows: int) -> int:
        return _MOST_ROWS

    def score(self, values: Floats, rows: range, interval: float | None) -> Predictions:
        scores = self._effects.scores(values, rows) + self._baseline
        return from_link(scores, self._link, self._classes)


class _Ensemble:
    def __init__(self, model: Model) -> None:
        assert model.thresholds is not None
        may_miss = np.diff(model.thresholds.start) > 0
        self._coding = Coding.of(model.features, model.thresholds, may_miss)
        majority = model.combine == "majority"
        laid_out = (lay_out(tree, self._coding, majority).layout for tree in model.trees)
        self._layout = join(laid_out, len(model.trees))
        self._can_sweep = can_sweep(self._layout, self._coding)
        self._trees, self._classes = len(model.trees), len(model.target.classes)
        self._score_count = model.target.score_count
        steps = self._trees if self._can_sweep else int(self._layout.usual_depth.sum())
        self.work_per_row = steps + 3 * len(model.features)
        self._baseline, self._intervals = model.baseline, model.intervals
        self._effects = None if model.linear is None else Effects.of(model.linear)

    def rows_at_once(self, rows: int) -> int:
        """An even share of the rows, in an even number of parts."""
        if rows * self.work_per_row < 2 * _WORTH_A_THREAD:
            return rows
        wanted = np.clip(len(self._layout.slots) // self._trees, _LEAST_ROWS, _MOST_ROWS)
        parts = 2 * -(-rows // (2 * int(wanted)))
        return -(-rows // parts)

    def score(self, values: Floats, rows: range, interval: float | None) -> Predictions:
        shape = len(rows), self._score_count
        squares = np.zeros(0 if interval is None else len(rows))
        layout, coding = self._layout, self._coding
        if self._can_sweep and interval is None and len(rows) >= FEWEST_ROWS:
            sums, codes = np.zeros(shape, order="F"), coding.encode(values, rows, "F")
            sweep_trees(layout, codes.T, coding.code_counts, sums.T, Sweeper.new())
            sums = np.ascontiguousarray(sums)  # so that rows add up as they do after a walk
        elif interval is None and len(rows) <= _FEW_ROWS:
            sums = np.zeros(shape)
            add_trees_by_row(layout, coding.encode(values, rows), sums, Walkers.new())
        else:
            sums, codes = np.zeros(shape), coding.encode(values, rows)
            ruler = self._intervals.ruler if self._intervals else Ruler(0.0, 0.0)
            add_trees(layout, codes, sums, squares, ruler, Walkers.new())
        if self._effects is not None:
            sums[:, 0] += self._effects.scores(values, rows)
        if self._baseline is not None:
            return from_scores(sums + self._baseline, self._classes)
        predictions = from_means(np.divide(sums, self._trees, out=sums), self._classes)
        if interval is None or self._intervals is None:
            return predictions
        bounds = self._intervals.bounds(sums[:, 0], squares / self._trees, interval)
        return predictions._replace(bounds=bounds)
