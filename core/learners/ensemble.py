"""What forests and boosting have in common: their bins and their size."""

from typing import Annotated, Literal

from pydantic import Field

from core.data.table import Table
from core.errors import InvalidInput
from core.growth.binned.bins import BinnedTable, bin_table
from core.learners.base import Learner
from core.model.document import MAX_DOCUMENT_BYTES
from core.model.tree import MAX_DEPTH
from core.tasks import Tasks

Depth = Annotated[int, Field(strict=True, ge=1, le=MAX_DEPTH)]
Share = Annotated[float, Field(strict=True, gt=0, le=1)]

_MOST_THRESHOLDS = 5_000_000  # they must fit in the document's header


class Ensemble(Learner):
    bins: Annotated[int, Field(strict=True, ge=2, le=65_000)] | Literal["exact"] = Field(
        default=255, description="Per feature. One with no more values than this is cut exactly."
    )

    def bin(self, table: Table, tasks: Tasks) -> BinnedTable:
        binned = bin_table(table, len(table) if self.bins == "exact" else self.bins, tasks)
        if (count := len(binned.coding.thresholds.values)) > _MOST_THRESHOLDS:
            raise InvalidInput(
                f"The features would have {count:,} thresholds, and a model holds at most "
                f"{_MOST_THRESHOLDS:,}. Ask for fewer bins.",
                "/learner/bins",
            )
        return binned


def fits_in_a_document(tree_bytes: float, trees: int) -> bool:
    return tree_bytes * trees <= MAX_DOCUMENT_BYTES


def check_size(tree_bytes: float, trees: int, advice: str) -> None:
    """Fail on the evidence of the first trees, not after growing them all."""
    if not fits_in_a_document(tree_bytes, trees):
        raise InvalidInput(
            f"{trees:,} such trees would take about {tree_bytes * trees / 2**20:,.0f} MiB, and the "
            f"limit is {MAX_DOCUMENT_BYTES // 2**20} MiB. Ask for at most "
            f"{int(0.95 * MAX_DOCUMENT_BYTES / tree_bytes):,} trees, or {advice}.",
            "/learner/trees",
        )
