"""The largest tree with all that is known of its subtrees, from which any of them is published."""

import io
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import orjson

from core.arrays import Floats
from core.errors import InvalidInput
from core.evaluate.report import CpRow, Notice, TrainingScore, ValidationMethod, ValidationScore
from core.explain.describe import report_of
from core.learners.base import Trained
from core.learners.cart.pruning import ROUNDING, splits_kept
from core.learners.cart.scores import NodeScores
from core.model.document import encode, load
from core.model.model import Model
from core.model.subtrees import prune

NO_SPLIT = "no_split"  # the one warning that depends on the cp


class Scored(NamedTuple):
    """One set of rows in every subtree."""

    nodes: NodeScores
    rows: int
    spread: float  # of the target, for r2


class CpTable(NamedTuple):
    """A row per subtree, from the root alone to the largest."""

    cp: Floats
    rel_error: Floats
    cv_error: Floats  # empty without folds
    cv_se: Floats


def fold_cps(cps: Floats) -> Floats:
    """Where the folds' trees stand in for each row: the geometric middle of its range of cp."""
    return np.append(10 * cps[0], np.sqrt(cps[1:] * cps[:-1]))


@dataclass(frozen=True)
class PruningSequence:
    model: Model
    complexity: Floats
    table: CpTable
    training: Scored
    validation: Scored | None
    validation_method: ValidationMethod

    def row_at(self, cp: float) -> int:
        if cp * (1 + ROUNDING) < self.table.cp[-1]:
            raise InvalidInput(
                f"The tree was grown to min_cp {self.table.cp[-1]:g}, so it cannot be pruned at "
                f"{cp:g}. Train again with a smaller min_cp.",
                "/cp",
            )
        return int(np.count_nonzero(splits_kept(self.table.cp, cp)))

    def publish(self, row: int, pruning: bytes, cp_by_fold: Floats | None = None) -> Trained:
        """The subtree in this row. Folds are scored at that row too, unless told otherwise."""
        cp, decision = self.table.cp[row], self.model.decision
        tree = prune(self.model.trees[0], splits_kept(self.complexity, cp))
        model = replace(self.model, trees=(tree,), thresholds=None)
        report = report_of(model)
        nodes, rows, spread = self.training
        report.training = TrainingScore(
            metrics=nodes.metrics(np.array([cp]), decision, rows, spread)
        )
        report.validation = ValidationScore(method=self.validation_method, metrics=None)
        forecasts = None
        if self.validation:
            nodes, rows, spread = self.validation
            if cp_by_fold is None:
                folds = nodes.fold.max() + 1
                cp_by_fold = np.full(folds, fold_cps(self.table.cp)[row] if folds > 1 else cp)
            report.validation.metrics = nodes.metrics(cp_by_fold, decision, rows, spread)
            forecasts = nodes.forecasts(cp_by_fold, rows)
        report.cp_table = self._cp_rows(row)
        if tree.leaf_count == 1:
            detail = (
                "The tree has no split, so it predicts the same for every row: no split was "
                "allowed by min_split and min_leaf, or none was worth its cp."
            )
            report.warnings.append(Notice(code=NO_SPLIT, detail=detail))
        return Trained(model, report, encode(model), pruning, forecasts)

    def _cp_rows(self, chosen: int) -> list[CpRow]:
        cps, rel_error, cv_error, cv_se = self.table
        ascending = np.sort(self.complexity)
        splits = len(ascending) - np.searchsorted(ascending, cps * (1 + ROUNDING), side="right")
        return [
            CpRow(
                cp=cps[row],
                splits=splits[row],
                rel_error=rel_error[row],
                cv_error=cv_error[row] if len(cv_error) else None,
                cv_se=cv_se[row] if len(cv_se) else None,
                chosen=row == chosen,
            )
            for row in range(len(cps))
        ]

    def to_bytes(self) -> bytes:
        """A NumPy archive of plain arrays. It is stored, so its names must stay as they are."""
        arrays: dict[str, Any] = {"complexity": self.complexity, **self.table._asdict()}
        about: dict[str, Any] = {"validation_method": self.validation_method}
        for name, scored in (("training", self.training), ("validation", self.validation)):
            if scored:
                about[name] = {"rows": scored.rows, "spread": scored.spread}
                arrays |= {f"{name}.{key}": part for key, part in scored.nodes._asdict().items()}
        for name, text in (("about", orjson.dumps(about)), ("document", encode(self.model))):
            arrays[name] = np.frombuffer(text, np.uint8)
        archive = io.BytesIO()
        np.savez(archive, **arrays)
        return archive.getvalue()

    @staticmethod
    def from_bytes(data: bytes) -> "PruningSequence":
        arrays = np.load(io.BytesIO(data))
        about = orjson.loads(arrays["about"].tobytes())

        def scored(name: str) -> Scored:
            nodes = NodeScores(*(arrays[f"{name}.{key}"] for key in NodeScores._fields))
            return Scored(nodes, **about[name])

        return PruningSequence(
            load(arrays["document"].tobytes()),
            arrays["complexity"],
            CpTable(*(arrays[key] for key in CpTable._fields)),
            scored("training"),
            scored("validation") if "validation" in about else None,
            about["validation_method"],
        )


def prune_again(pruning: bytes, cp: float) -> Trained:
    sequence = PruningSequence.from_bytes(pruning)
    return sequence.publish(sequence.row_at(cp), pruning)
