"""Warnings about a training table that hold whatever the learner: leaks and imbalance.

To find a leak, sort the rows by one feature and guess each row's target from the row before it.
No row sees its own target, so a feature with many values cannot score by rote. For a numeric
target this is von Neumann's ratio of successive differences, which estimates 1 - R².
"""

from collections.abc import Iterator

import numpy as np

from core.arrays import Floats, Longs
from core.data.spec import label_text
from core.data.table import Table
from core.evaluate.report import Notice

# A leak leaves at most this share of the loss of guessing by chance.
_LEAK_LOSS = {"classification": 0.08, "regression": 0.02}
_LEAST_ROWS = 50
_SAMPLE_ROWS, _CLASS_ROWS = 2_000, 50
# A look at a tenth of the sample clears nearly every feature.
_SCREEN_SHARE, _SCREEN_LOSS = 0.1, 0.5
_MOST_LEAKS = 10
_SEVERE_RATIO = 20


def cautions(table: Table) -> list[Notice]:
    return [*_leaks(table), *_imbalance(table)]


def _leaks(table: Table) -> Iterator[Notice]:
    if len(table) < _LEAST_ROWS:
        return
    screened = _losses(table, np.arange(len(table.features)), _sample(table, _SCREEN_SHARE))
    suspects = np.flatnonzero(screened <= _SCREEN_LOSS)
    if not len(suspects):
        return
    losses = _losses(table, suspects, _sample(table, 1))
    for at in np.argsort(losses, kind="stable")[:_MOST_LEAKS]:
        if losses[at] <= _LEAK_LOSS[table.target.task]:
            name = table.features[suspects[at]].name
            detail = (
                f"'{name}' alone all but gives away the target '{table.target.name}', by its "
                f"values or by where it is missing: it removes {1 - losses[at]:.0%} of the error "
                "of guessing. If it is derived from the target, or not yet known when you "
                'predict, the metrics are too good: put it in "exclude" and train again.'
            )
            yield Notice(code="leak", detail=detail, column=name)


def _sample(table: Table, share: float) -> Longs:
    """Rows in random order, with the classes as even as they can be, so that rare ones count."""
    random = np.random.default_rng(0)
    if table.target.task == "regression":
        return random.choice(len(table), min(len(table), int(share * _SAMPLE_ROWS)), replace=False)
    classes = table.outcomes.astype(np.intp)
    counts = np.bincount(classes)
    quota = share * max(_CLASS_ROWS, _SAMPLE_ROWS / len(counts))
    chances = quota / np.maximum(counts, 1)
    return random.permutation(np.flatnonzero(random.random(len(table)) < chances[classes]))


def _losses(table: Table, features: Longs, rows: Longs) -> Floats:
    """Per feature, the loss of guessing from the neighbour, as a share of the loss by chance."""
    values, outcomes = table.values[np.ix_(features, rows)], table.outcomes[rows]
    _, groups, counts = np.unique(outcomes, return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return np.ones(len(features))
    order = np.argsort(values, axis=1, kind="stable")  # missing values end up together
    if table.target.task == "classification":
        chance = 1 - np.square(counts / len(rows)).sum()
        scales = [(np.diff(outcomes[order]) != 0) / chance]
    else:
        ranks = (counts.cumsum() - counts / 2)[groups]  # these show a leak of a skewed target
        amounts = (outcomes - outcomes.min()) / np.ptp(outcomes)
        scales = [np.diff(each[order]) ** 2 / (2 * each.var()) for each in (amounts, ranks)]
    # Levels have no order, so the first row of each is guessed no better than by chance.
    unordered = np.array([table.features[at].kind == "categorical" for at in features], bool)
    is_first = (np.diff(np.take_along_axis(values, order, axis=1)) > 0) & unordered[:, None]
    losses: Floats = np.min([np.where(is_first, 1, each).mean(axis=1) for each in scales], axis=0)
    return losses


def _imbalance(table: Table) -> Iterator[Notice]:
    if table.target.task == "regression":
        return
    classes = table.outcomes.astype(np.intp)
    counts, weights = np.bincount(classes), np.bincount(classes, table.weights)
    rarest, commonest = np.where(counts, weights, np.inf).argmin(), weights.argmax()
    if weights[commonest] < _SEVERE_RATIO * weights[rarest]:
        return
    rare, common = (label_text(table.target.classes[at]) for at in (rarest, commonest))
    ratio = weights[commonest] / weights[rarest]
    detail = (
        f"The class '{common}' ({counts[commonest]:,} rows) outweighs '{rare}' "
        f"({counts[rarest]:,}) by {ratio:,.0f} to 1, so a model can have a low error and never "
        f"predict '{rare}'. Judge it by auc, log_loss and the confusion matrix. To favour rare "
        'classes, give a "weight" column, "priors" or "costs" for cart, or "balanced" for a forest.'
    )
    yield Notice(code="imbalance", detail=detail, column=table.target.name)
