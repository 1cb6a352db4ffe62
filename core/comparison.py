"""Several candidates on the same folds or test rows, ranked, with paired differences."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from core.arrays import Floats
from core.data.table import Table
from core.errors import InvalidInput
from core.evaluate.bootstrap import Bootstrap, Scorer, interval, resample
from core.evaluate.metrics import score_predictions
from core.evaluate.ranking import Changes, Difference, Ranking, Standing
from core.evaluate.report import ClassificationMetrics, MetricName, Metrics
from core.evaluate.validation import Folds, TestRows
from core.learners.base import Learner
from core.predict.predictor import Predictor
from core.tasks import InPlace, Tasks

_HIGHER_IS_BETTER = ("auc", "r2")
_MOST_CLASSES_IN_A_MATRIX = 30
_MOST_FOLDS_THAT_CHOOSE = 100


class Candidate(NamedTuple):
    name: str
    learner: Learner
    without: frozenset[str] = frozenset()


class _Outcome(NamedTuple):
    metrics: Metrics
    scorer: Scorer
    unseen: Floats  # the predictions, kept only where they are compared
    seen: Floats


class _Contest(NamedTuple):
    table: Table
    candidates: Sequence[Candidate]
    validation: Folds | TestRows
    metric: MetricName
    paired: set[int]
    seed: int

    def outcomes(self, tasks: Tasks) -> list[_Outcome]:
        """On a cluster, a candidate that has neither folds nor trees to spread is one task."""
        found = {}
        if tasks.cluster and isinstance(self.validation, TestRows):
            whole = [
                at for at, each in enumerate(self.candidates) if not each.learner.spreads_itself
            ]
            for at, outcome in zip(whole, tasks.map(_Contest.run, self, whole), strict=True):
                found[at] = outcome
                tasks.advance(self.candidates[at].learner.steps(self.table))
        return [found.get(at) or self.run(at, tasks) for at in range(len(self.candidates))]

    def run(self, at: int, tasks: Tasks | None = None) -> _Outcome:
        name, learner, without = self.candidates[at]
        validation, seed, tasks = self.validation, self.seed, tasks or Tasks(InPlace())
        is_paired = at in self.paired
        table, seen = _without(self.table, without), np.empty(0)
        try:
            if not table.features:
                raise InvalidInput("No feature that varies is left to it.")
            if isinstance(validation, TestRows) or is_paired:
                model = learner.fit_model(table, seed, tasks)
                seen = Predictor(model).predict(table.values, tasks.executor).outcomes.astype(float)
            if isinstance(validation, Folds):
                unseen = learner.out_of_fold(table, validation, seed, tasks)
            else:
                test = replace(validation, table=_without(validation.table, without))
                unseen = test.predicted_by(model, tasks.executor)
        except InvalidInput as error:
            raise InvalidInput(
                f'The candidate "{name}" failed. {error.detail}', "/candidates"
            ) from None
        metrics = score_predictions(*unseen)
        is_large = len(table.target.classes) > _MOST_CLASSES_IN_A_MATRIX
        if isinstance(metrics, ClassificationMetrics) and is_large:
            metrics.confusion_matrix = []
        kept = slice(None if is_paired else 0)
        predicted = unseen.predictions.outcomes[kept].astype(float)
        return _Outcome(metrics, Scorer(unseen, [self.metric]), predicted, seen[kept].copy())


def compare(
    table: Table,
    candidates: Sequence[Candidate],
    validation: Folds | TestRows,
    metric: MetricName,
    bootstrap: Bootstrap,
    seed: int,
    tasks: Tasks,
) -> Ranking:
    """A candidate without some feature is also compared with the one that has them all, if any."""
    whole = [None if each.without else each.learner for each in candidates]
    twins = {
        at: whole.index(each.learner)
        for at, each in enumerate(candidates)
        if each.without and each.learner in whole
    }
    paired = {*twins, *twins.values()}
    for at, (_, learner, _) in enumerate(candidates):
        refits = validation.count + (at in paired) if isinstance(validation, Folds) else 1
        tasks.expect(refits * learner.steps(table))
    outcomes = _Contest(table, candidates, validation, metric, paired, seed).outcomes(tasks)

    scorers, sign = [each.scorer for each in outcomes], -1 if metric in _HIGHER_IS_BETTER else 1
    estimates, draws, rows = resample(scorers, len(table.target.classes), bootstrap, seed, tasks)
    values, draws = estimates[:, 0], draws[:, :, 0]
    if np.isnan(values).any():
        detail = f"The validation rows have one value of the target, so they define no {metric}."
        raise InvalidInput(detail, "/metric")

    def difference(at: int, other: int) -> Difference:
        return Difference(
            against=candidates[other].name,
            value=values[at] - values[other],
            interval=interval(draws[:, at] - draws[:, other], bootstrap.level),
        )

    def changes(at: int, twin: int) -> Changes:
        return Changes(
            difference=difference(at, twin),
            validation_rows=np.count_nonzero(outcomes[at].unseen != outcomes[twin].unseen),
            training_rows=np.count_nonzero(outcomes[at].seen != outcomes[twin].seen),
        )

    order: list[int] = np.argsort(sign * values, kind="stable").tolist()
    standings = [
        Standing(
            name=candidates[at].name,
            rank=1 + np.count_nonzero(sign * values < sign * values[at]),
            learner=candidates[at].learner.model_dump(mode="json"),
            without=sorted(candidates[at].without),
            value=values[at],
            interval=interval(draws[:, at], bootstrap.level),
            difference=difference(at, order[0]),
            changed=changes(at, twins[at]) if at in twins else None,
            metrics=outcomes[at].metrics,
        )
        for at in order
    ]
    return Ranking(
        metric=metric,
        validation=validation.method,
        level=bootstrap.level,
        resample_rows=rows,
        winner=standings[0].name,
        value_of_choosing=_value_of_choosing(scorers, validation, table, metric, sign),
        candidates=standings,
    )


def _without(table: Table, names: frozenset[str]) -> Table:
    if not names:
        return table
    kept = [at for at, feature in enumerate(table.features) if feature.name not in names]
    features = tuple(table.features[at] for at in kept)
    return replace(table, features=features, values=table.values[kept])


def _value_of_choosing(
    scorers: list[Scorer], folds: Folds | TestRows, table: Table, metric: MetricName, sign: int
) -> float | None:
    """The winner's own value flatters it. Here each fold scores the other folds' winner."""
    if not isinstance(folds, Folds) or folds.count > _MOST_FOLDS_THAT_CHOOSE:
        return None
    values, weights = [], []
    for fold in range(folds.count):
        held, others = (
            np.flatnonzero((folds.assignment == fold) == side) for side in (True, False)
        )
        best = np.argmin([sign * scorer.of(others)[0] for scorer in scorers])
        values.append(scorers[best].of(held)[0])
        weights.append(table.weights[held].sum())
    power = 2 if metric == "rmse" else 1
    value = float(np.average(np.power(values, power), weights=weights)) ** (1 / power)
    return None if np.isnan(value) else value
