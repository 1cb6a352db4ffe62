"""A conditional inference tree straight from Strasser and Weber's formulas."""

import numpy as np
from scipy.stats import chi2


def linear_statistic(g, h, w):
    """Its distance from its expectation under permutation, and its covariance."""
    n, h = w.sum(), h - w @ h / w.sum()
    variance = (h.T * w) @ h / n
    spread = (n * (g.T * w) @ g - np.outer(w @ g, w @ g)) / (n - 1)
    return ((g.T * w) @ h).ravel(), np.kron(spread, variance)


def standardised(g, h, w):
    gap, covariance = linear_statistic(g, h, w)
    variance = np.diag(covariance)
    return gap / np.sqrt(np.where(variance > 1e-9, variance, np.inf))


def dummies(values):
    return (values[:, None] == np.unique(values)).astype(float)


def best_of(candidates, x, h, w, least):
    """The set of values on the left, and its statistic."""
    best, largest = None, 0.0
    for values in candidates:
        left = np.isin(x, values)
        if min(w[left].sum(), w[~left].sum()) >= least:
            found = np.abs(standardised(left[:, None] * 1.0, h, w)).max()
            if found > largest * (1 + 1e-9):
                best, largest = values, found
    return best, largest


def prefixes(values):
    return [values[:count] for count in range(1, len(values))]


class SlowCtree:
    def __init__(self, table, learner):
        self.table, self.learner = table, learner
        self.splits, self.leaves = [], []
        self.grow(np.arange(len(table)))

    def observed(self, feature, rows):
        rows = rows[~np.isnan(self.table.values[feature, rows])]
        y = self.table.outcomes[rows]
        h = dummies(y) if self.table.target.classes else y[:, None]
        return self.table.values[feature, rows], h, self.table.weights[rows]

    def is_categorical(self, feature):
        return self.table.features[feature].kind == "categorical"

    def tests(self, rows):
        for feature in range(len(self.table.features)):
            x, h, w = self.observed(feature, rows)
            if w.sum() < self.learner.min_split:
                continue
            if np.ptp(x) == 0 or not np.ptp(h, axis=0).any():
                yield feature, 0.0, 1.0
                continue
            g = dummies(x) if self.is_categorical(feature) else x[:, None]
            gap, covariance = linear_statistic(g, h, w)
            statistic = gap @ np.linalg.pinv(covariance, rcond=1e-10, hermitian=True) @ gap
            df = np.linalg.matrix_rank(covariance, rtol=1e-10, hermitian=True)
            yield feature, statistic, chi2.sf(statistic, df)

    def cut(self, feature, rows):
        x, h, w = self.observed(feature, rows)
        least = max(self.learner.min_leaf, w.sum() / 100 + 1)
        orders = [np.unique(x)]
        if self.is_categorical(feature):
            keys = standardised(dummies(x), h, w).reshape(-1, h.shape[1]).T
            orders = [np.unique(x)[np.argsort(-key.round(9), kind="stable")] for key in keys]
            orders = [orders[label] for label in np.argsort(w @ h, kind="stable")[::-1]]
        return best_of([part for order in orders for part in prefixes(order)], x, h, w, least)[0]

    def surrogates(self, feature, rows, left):
        found = []
        for other in range(len(self.table.features)):
            x = self.table.values[other, rows]
            has = ~np.isnan(x)
            if other != feature and not self.is_categorical(other):
                x, side, w = x[has], left[has], self.table.weights[rows[has]]
                values, statistic = best_of(prefixes(np.unique(x)), x, side[:, None] * 1.0, w, 0)
                if values is not None:
                    flipped = w[(x <= values[-1]) == side].sum() < w.sum() / 2
                    found.append((-round(statistic, 9), other, values[-1], flipped))
        return [entry[1:] for entry in sorted(found)[: self.learner.surrogates]]

    def grow(self, rows):
        tests = list(self.tests(rows))
        ranked = sorted(tests, key=lambda test: (-(1 - test[2]), -test[1]))
        for feature, statistic, p in ranked[:2]:
            adjusted = 1 - (1 - p) ** len(tests)
            if adjusted < self.learner.alpha and (values := self.cut(feature, rows)) is not None:
                left = self.place(feature, values, rows)
                self.splits.append((feature, len(rows), statistic, adjusted))
                self.grow(rows[left])
                self.grow(rows[~left])
                return
        self.leaves.append(rows.tolist())

    def place(self, feature, values, rows):
        x, w = self.table.values[feature, rows], self.table.weights[rows]
        left, placed = np.isin(x, values), ~np.isnan(x)
        heavier_left = w[left].sum() > w[placed & ~left].sum()
        for other, threshold, flipped in self.surrogates(feature, rows[placed], left[placed]):
            x = self.table.values[other, rows]
            left = np.where(placed, left, (x <= threshold) != flipped)
            placed |= ~np.isnan(x)
        return np.where(placed, left, heavier_left)
