"""The receiver operating characteristic of one class against the rest."""

import numpy as np
from pydantic import BaseModel, Field

from core.arrays import Flags, Floats, sum_by
from core.data.spec import Label
from core.evaluate.metrics import RocCells, area_under_roc

_MOST_POINTS = 500


class RocCurve(BaseModel):
    label: Label
    auc: float = Field(description="Of the whole curve, even if its points are thinned.")
    thresholds: list[float | None] = Field(
        description="A row is called positive from this probability up. The first is null."
    )
    false_positive_rates: list[float]
    true_positive_rates: list[float]


def roc_curve(label: Label, chances: Floats, is_class: Flags, weights: Floats) -> RocCurve:
    """Needs rows of the class, and others."""
    thresholds, rank = np.unique(chances, return_inverse=True)
    false, true = (
        np.append(0, sum_by(rank, weights * side, len(thresholds))[::-1].cumsum())
        for side in (~is_class, is_class)
    )
    false, true = false / false[-1], true / true[-1]
    kept = np.arange(len(true))
    if len(kept) > _MOST_POINTS:  # evenly along the curve, so that its steep part keeps its shape
        kept = np.unique(np.searchsorted(false + true, np.linspace(0, 2, _MOST_POINTS)))
    return RocCurve(
        label=label,
        auc=area_under_roc([RocCells.of(rank, len(thresholds), is_class)], weights),
        thresholds=[thresholds[-point] if point else None for point in kept],
        false_positive_rates=false[kept].tolist(),
        true_positive_rates=true[kept].tolist(),
    )
