"""Small invented tables."""

import numpy as np

from core.data.spec import Feature, Target
from core.data.table import Table


def target_of(classes):
    if not classes:
        return Target("y", "regression")
    return Target("y", "classification", tuple(f"c{label}" for label in range(classes)))


def random_table(seed, rows, classes, missing, weighted=False):
    """Related features of every kind, some with ties. Levels are their own numbers."""
    random = np.random.default_rng(seed)
    hidden = random.standard_normal((2, rows))
    noisy = hidden[[0, 0, 0, 1, 1]] + 0.7 * random.standard_normal((5, rows))
    steps = np.clip(np.floor(noisy * 1.5 + 2.5), 0, 4)
    values = np.array([noisy[0], steps[1], (2 * steps[2]) % 5, steps[3], np.round(noisy[4], 1)])
    values[random.random(values.shape) < missing] = np.nan
    features = (
        Feature("x0", "numeric"),
        Feature("x1", "numeric"),
        Feature("x2", "categorical", tuple(range(5))),
        Feature("x3", "ordered", tuple(range(5))),
        Feature("x4", "numeric"),
    )
    outcomes = hidden[0] + np.abs(hidden[1]) + 0.3 * random.standard_normal(rows)
    if classes:
        outcomes = np.argsort(np.argsort(outcomes)) * classes // rows
    weights = random.uniform(0.2, 3, rows) if weighted else np.ones(rows)
    return Table(features, target_of(classes), values, outcomes.astype(float), weights)


def one_feature(values, outcomes, classes=0, levels=0):
    feature = Feature("x", "categorical" if levels else "numeric", tuple(range(levels)))
    values, outcomes = np.array([values], float), np.array(outcomes, float)
    return Table((feature,), target_of(classes), values, outcomes, np.ones(len(outcomes)))


def without_categories(table):
    features = tuple(Feature(feature.name, "numeric") for feature in table.features)
    return Table(features, table.target, table.values, table.outcomes, table.weights)
