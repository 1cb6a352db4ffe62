"""A model laid out for scoring."""

from typing import NamedTuple

from core.arrays import Floats, Longs
from core.model.model import Model
from core.model.routing import find_leaves
from core.model.tree import Tree, node_totals


class Predictions(NamedTuple):
    outcomes: Floats | Longs  # numbers, or indexes of classes
    probabilities: Floats | None  # [row, class]


def node_predictions(model: Model, tree: Tree) -> Predictions:
    """What each node would predict if it were a leaf."""
    summary = node_totals(tree).summary
    if model.target.task == "regression":
        return Predictions(summary[:, 0], None)
    probabilities = model.decision.probabilities(summary)
    return Predictions(model.decision.choose(probabilities), probabilities)


class Predictor:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._nodes = model.trees[0].nodes
        self._by_node = node_predictions(model, model.trees[0])

    def predict(self, values: Floats) -> Predictions:
        """Score a C-contiguous [feature, row] matrix."""
        if len(values) != len(self.model.features):
            raise ValueError(f"Expected {len(self.model.features)} features, not {len(values)}.")
        reached = find_leaves(self._nodes, values)
        outcomes, probabilities = self._by_node
        return Predictions(
            outcomes[reached], None if probabilities is None else probabilities[reached]
        )
