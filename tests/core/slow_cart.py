"""CART written for obviousness: every division is tried, and every subtree is priced in full."""

import math
from dataclasses import dataclass, field
from itertools import combinations, pairwise

import numpy as np

SLACK = 1e-9


@dataclass
class Rule:
    feature: int
    threshold: float = 0.0
    flipped: bool = False
    level_left: dict | None = None

    def side(self, value):
        """True for left, and None if the rule cannot tell."""
        if math.isnan(value):
            return None
        if self.level_left is not None:
            return self.level_left.get(value)
        return bool(value < self.threshold) != self.flipped


@dataclass
class Node:
    rows: np.ndarray
    prediction: float
    risk: float
    gain: float = 0.0
    rules: list = field(default_factory=list)
    missing_left: bool = True
    children: tuple = ()

    def goes_left(self, values):
        sides = (rule.side(values[rule.feature]) for rule in self.rules)
        return next((side for side in sides if side is not None), self.missing_left)

    def cheapest(self, price):
        """The least risk plus price per split, and the leaves of the smallest such subtree."""
        if self.children:
            (left, left_leaves), (right, right_leaves) = (c.cheapest(price) for c in self.children)
            if left + right + price < self.risk * (1 - SLACK):
                return left + right + price, left_leaves + right_leaves
        return self.risk, [self]

    def leaf_for(self, values, leaves):
        if any(self is leaf for leaf in leaves):
            return self
        return self.children[not self.goes_left(values)].leaf_for(values, leaves)


class SlowCart:
    def __init__(self, table, learner):
        self.table, self.learner = table, learner.resolved(table.target, len(table))
        self.classes = len(table.target.classes)
        if self.classes:
            self.labels = table.outcomes.astype(int)
            shares = np.bincount(self.labels, table.weights, self.classes) / table.weights.sum()
            priors, costs = learner.prior_vector(table.target), learner.cost_matrix(table.target)
            priors = shares if priors is None else priors
            costs = 1 - np.eye(self.classes) if costs is None else costs
            altered = priors * costs.sum(axis=1)
            self.split_factors = altered / altered.sum() / shares
            self.loss = (priors / shares)[:, None] * costs
        self.root = self.grow(np.arange(len(table)))

    def losses(self, rows, prediction):
        if self.classes:
            return self.loss[self.labels[rows], prediction]
        return (self.table.outcomes[rows] - prediction) ** 2

    def leaf(self, rows):
        weights = self.table.weights[rows]
        if not self.classes:
            mean = np.average(self.table.outcomes[rows], weights=weights)
            return Node(rows, mean, weights @ self.losses(rows, mean))
        risks = np.array([weights @ self.losses(rows, label) for label in range(self.classes)])
        return Node(rows, int(np.argmax(risks <= risks.min() * (1 + SLACK))), risks.min())

    def impurities(self, rows, members):
        """The weighted impurity of each group in a [group, row] table of flags."""
        weights = self.table.weights[rows]
        if not self.classes:
            outcomes, weights = self.table.outcomes[rows], members * weights
            means = weights @ outcomes / weights.sum(axis=1)
            return (weights * (outcomes - means[:, None]) ** 2).sum(axis=1)
        by_row = weights[:, None] * np.eye(self.classes)[self.labels[rows]]
        counts = members @ by_row * self.split_factors
        shares = counts / counts.sum(axis=1, keepdims=True)
        impurity = {
            "gini": 1 - (shares**2).sum(axis=1),
            "entropy": -(shares * np.log(np.where(shares, shares, 1))).sum(axis=1),
            "misclassification": 1 - shares.max(axis=1),
        }
        return counts.sum(axis=1) * impurity[self.learner.criterion]

    def divisions(self, feature, values):
        """Every rule on this feature, with the rows that it sends left."""
        distinct = np.unique(values)
        if self.table.features[feature].kind != "categorical":
            for low, high in pairwise(distinct.tolist()):
                yield Rule(feature, (low + high) / 2), values <= low
            return
        for size in range(1, len(distinct)):
            for left in combinations(distinct[:-1], size):
                sides = {level: level in left for level in distinct}
                yield Rule(feature, level_left=sides), np.isin(values, left)

    def best_split(self, rows):
        best_gain, best = 0.0, None
        for feature, column in enumerate(self.table.values):
            present = rows[~np.isnan(column[rows])]
            options = list(self.divisions(feature, column[present]))
            if not options:
                continue
            left = np.array([members for _, members in options])
            gains = self.impurities(present, np.ones((1, len(present))))
            gains = gains - self.impurities(present, left) - self.impurities(present, ~left)
            gains[np.minimum(left.sum(axis=1), (~left).sum(axis=1)) < self.learner.min_leaf] = 0
            for gain, (rule, _) in zip(gains.tolist(), options, strict=True):
                if gain > best_gain + SLACK:
                    best_gain, best = gain, rule
        return best_gain, best

    def imitations(self, feature, rows, placed, left, majority_left):
        values, weights = self.table.values[feature, placed], self.table.weights[placed]
        known = ~np.isnan(values)
        if self.table.features[feature].kind == "categorical":
            sides = {}
            for level in np.unique(values[known]):
                lead = weights[values == level] @ np.where(left[values == level], 1, -1)
                sides[level] = bool(lead > 0) if lead else majority_left
            hits = np.array([sides.get(value) for value in values]) == left
            if min(hits.sum(), (known & ~hits).sum()) >= 2:
                yield weights[hits].sum(), Rule(feature, level_left=sides)
            return
        column = self.table.values[feature, rows]
        for rule, _ in self.divisions(feature, column[~np.isnan(column)]):
            below = values < rule.threshold
            if min(below.sum(), (known & ~below).sum()) >= 2:
                for flipped in (False, True):
                    hits = known & ((below != flipped) == left)
                    yield weights[hits].sum(), Rule(feature, rule.threshold, flipped)

    def add_surrogates(self, node, split):
        column = self.table.values[split.feature]
        placed = node.rows[~np.isnan(column[node.rows])]
        left = np.array([split.side(value) for value in column[placed]])
        sides = [self.table.weights[placed][side].sum() for side in (left, ~left)]
        node.missing_left = bool(sides[0] >= sides[1])
        found = []
        for feature in set(range(len(self.table.features))) - {split.feature}:
            options = self.imitations(feature, node.rows, placed, left, node.missing_left)
            agreeing, rule = max(options, key=lambda o: round(o[0], 9), default=(0, None))
            if agreeing > max(sides) + SLACK:
                found.append((-round(agreeing, 9), feature, rule))
        node.rules += [rule for *_, rule in sorted(found)[: self.learner.surrogates]]

    def grow(self, rows, depth=0):
        node = self.leaf(rows)
        if len(rows) < self.learner.min_split or depth == self.learner.max_depth or not node.risk:
            return node
        node.gain, split = self.best_split(rows)
        if split:
            node.rules = [split]
            # Surrogates are slow, and matter only with gaps or levels that a node may lack.
            if np.isnan(self.table.values).any() or any(
                len(f.levels) > 2 for f in self.table.features
            ):
                self.add_surrogates(node, split)
            left = np.array([node.goes_left(self.table.values[:, row]) for row in rows])
            node.children = self.grow(rows[left], depth + 1), self.grow(rows[~left], depth + 1)
        return node

    def leaves(self, cp):
        return self.root.cheapest(cp * self.root.risk)[1]

    def held_out_predictions(self, fold_of_row, cps):
        """[row of the cp table, row of the data]"""
        weights = self.table.weights
        points = [10 * cps[0], *(np.sqrt(high * low) for high, low in pairwise(cps))]
        predictions = np.zeros((len(cps), len(weights)), int if self.classes else float)
        for fold in np.unique(fold_of_row):
            tree = self.grow(np.flatnonzero(fold_of_row != fold))
            unit = self.root.risk * weights[tree.rows].sum() / weights.sum()
            for index, cp in enumerate(points):
                _, leaves = tree.cheapest(cp * unit)
                for row in np.flatnonzero(fold_of_row == fold):
                    leaf = tree.leaf_for(self.table.values[:, row], leaves)
                    predictions[index, row] = leaf.prediction
        return predictions

    def cv_errors(self, predictions, rows):
        """The cp table's cv_error and cv_se, on these rows."""
        losses = np.array([self.losses(rows, predicted[rows]) for predicted in predictions])
        weights = self.table.weights[rows]
        total = losses @ weights
        deviation = np.sqrt(np.maximum(losses**2 @ weights - total**2 / weights.sum(), 0))
        return total / self.root.risk, deviation / self.root.risk


def assert_same_cp_table(report, slow, fold_of_row):
    """Each row's tree is the cheapest at its cp, and no longer so just below it."""
    cps = [row.cp for row in report.cp_table]
    for row, following in zip(report.cp_table, [*report.cp_table[1:], None], strict=True):
        leaves = slow.leaves(row.cp)
        assert row.splits == len(leaves) - 1
        assert np.isclose(row.rel_error, sum(leaf.risk for leaf in leaves) / slow.root.risk)
        if following:
            assert following.splits == len(slow.leaves(row.cp * (1 - 1e-5))) - 1
    if fold_of_row is None:
        return None
    predictions = slow.held_out_predictions(fold_of_row, cps)
    errors, deviations = slow.cv_errors(predictions, np.arange(len(fold_of_row)))
    assert np.allclose([row.cv_error for row in report.cp_table], errors, rtol=1e-8)
    assert np.allclose([row.cv_se for row in report.cp_table], deviations, rtol=1e-7)
    return predictions
