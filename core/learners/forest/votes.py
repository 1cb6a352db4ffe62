"""What a forest's trees say about the training rows, in bag and out of it, added tree by tree."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Longs
from core.data.table import Table
from core.evaluate.metrics import score_predictions
from core.evaluate.report import Metrics
from core.evaluate.validation import Unseen
from core.kernels import inline, kernel
from core.learners.forest.planting import Studied
from core.model.intervals import Intervals, Ruler
from core.predict.layout import Shares
from core.predict.predictions import from_means
from core.predict.walk import add_shares


class _Tally(NamedTuple):
    sums: Floats  # [row, column], of all trees
    # Of the trees that did not see the row:
    unseen_sums: Floats
    trees: Floats
    squares: Floats  # of the outputs, around the centre
    loss: Floats


class Votes:
    def __init__(self, table: Table, ruler: Ruler) -> None:
        self._table, self._classes, self._trees = table, len(table.target.classes), 0
        self._ruler, self._centre = ruler, 0.0 if self._classes else ruler.centre
        self._variances = np.zeros(len(table))  # summed over the trees that did not see the row
        shape = len(table), table.target.score_count
        self._tally = _Tally(np.zeros(shape), np.zeros(shape), *np.zeros((3, len(table))))

    def add(self, tree: Studied) -> float | None:
        """Return the out-of-bag error, or rmse, so far."""
        self._trees += 1
        table, tally = self._table, self._tally
        unseen = np.flatnonzero(tree.out_of_bag)
        _add(tally, tree.output, tree.shares, unseen, self._centre)
        if tree.variance is not None:
            self._variances += tree.variance * tree.out_of_bag
        loss, weight = _rescore(tally, unseen, table.outcomes, table.weights, self._classes)
        return (loss / weight) ** (1 if self._classes else 0.5) if weight else None

    def training_metrics(self) -> Metrics:
        means = self._tally.sums / self._trees
        return score_predictions(from_means(means, self._classes), self._table)

    def unseen(self) -> Unseen | None:
        rows, means, _ = self._out_of_bag(1)
        if not len(rows):
            return None
        return Unseen(from_means(means, self._classes), self._table.labels_of(rows))

    def intervals(self) -> Intervals | None:
        rows, means, squares = self._out_of_bag(2)
        squares += self._variances[rows] / self._tally.trees[rows]
        return Intervals.calibrate(self._table.outcomes[rows], means[:, 0], squares, self._ruler)

    def squared_error_with(self, trees: int) -> float:
        """What a larger forest would lose: these few trees' loss, less what their number adds."""
        rows, means, squares = self._out_of_bag(2)
        if not len(rows):
            return 0.0
        outcomes, counts = self._table.outcomes[rows], self._tally.trees[rows]
        lengths = ((means - self._centre) ** 2).sum(axis=1)
        if self._classes > 2:  # the Brier score
            losses = lengths - 2 * means[np.arange(len(rows)), outcomes.astype(np.int64)] + 1
        else:
            losses = (means[:, 0] - outcomes) ** 2
        variances = (squares - lengths) * counts / (counts - 1)
        losses += variances * (1 / trees - 1 / counts)
        return float(np.average(losses, weights=self._table.weights[rows]))

    def _out_of_bag(self, fewest_trees: int) -> tuple[Longs, Floats, Floats]:
        """The rows that enough trees did not see, with those trees' mean output and square."""
        tally = self._tally
        rows = np.flatnonzero(tally.trees >= fewest_trees)
        counts = tally.trees[rows]
        return rows, tally.unseen_sums[rows] / counts[:, None], tally.squares[rows] / counts


@kernel
def _add(tally: _Tally, output: Floats, shares: Shares, unseen: Longs, centre: float) -> None:
    for row in range(len(output)):
        _add_output(shares, output[row], tally.sums[row])
    for row in unseen:
        _add_output(shares, output[row], tally.unseen_sums[row])
        tally.trees[row] += 1
        if len(shares.label):
            for at in range(shares.start[int(output[row])], shares.start[int(output[row]) + 1]):
                tally.squares[row] += shares.share[at] ** 2
        else:
            tally.squares[row] += (output[row] - centre) ** 2


@inline
def _add_output(shares: Shares, output: float, sums: Floats) -> None:
    if len(shares.label):
        add_shares(shares, output, sums)
    else:
        sums[0] += output


@kernel
def _rescore(
    tally: _Tally, changed: Longs, outcomes: Floats, weights: Floats, classes: int
) -> tuple[float, float]:
    """Return the total loss and weight of the rows that some tree has not seen."""
    for row in changed:
        sums, outcome = tally.unseen_sums[row], outcomes[row]
        if classes > 2:
            own, beaten = sums[int(outcome)], False
            for label in range(classes):
                beaten |= (sums[label] > own) | ((sums[label] == own) & (label < outcome))
            tally.loss[row] = beaten
        elif classes:
            tally.loss[row] = (2 * sums[0] > tally.trees[row]) != outcome
        else:
            tally.loss[row] = (sums[0] / tally.trees[row] - outcome) ** 2
    loss = weight = 0.0
    for row in range(len(outcomes)):
        loss += weights[row] * tally.loss[row]
        weight += weights[row] * min(tally.trees[row], 1.0)
    return loss, weight
