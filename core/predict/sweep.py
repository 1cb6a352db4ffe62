"""Scoring small trees by sweeping each split over a block of rows.

Every row meets every split, which is more work than walking, but the rows are bytes side by side
and the processor moves dozens of them in one instruction.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Indexes, Ints, Words
from core.kernels import inline, kernel
from core.model.coding import Codes, Coding
from core.predict.layout import CODE_BITS, Layout, parts_of

Bytes = NDArray[np.uint8]

FEWEST_ROWS = 32  # below this, walking is quicker
_BLOCK = 2048
_BYTE_VALUES = 256
_LOW = np.uint64(0xFFFFFFFF)


class Sweeper(NamedTuple):
    slot: Bytes  # where each row of the block is
    splits: Indexes  # the slots still to sweep

    @staticmethod
    def new() -> "Sweeper":
        return Sweeper(np.empty(_BLOCK, np.uint8), np.empty(_BYTE_VALUES, np.uint32))


def can_sweep(layout: Layout, coding: Coding) -> bool:
    """Slots and codes must each fit in a byte, and leaves must hold one number."""
    largest = max(int(np.diff(layout.start).max()), coding.highest + 1)
    return largest <= _BYTE_VALUES and len(layout.shares.label) == 0


@kernel
def sweep_trees(layout: Layout, codes: Codes, counts: Ints, sums: Floats, sweeper: Sweeper) -> None:
    """As `add_trees`, with [column, row] codes and sums. `counts` has each feature's codes."""
    for low in range(0, codes.shape[1], _BLOCK):
        slot = sweeper.slot[: min(_BLOCK, codes.shape[1] - low)]
        for tree in range(len(layout.markers)):
            slots, output = layout.slots[layout.start[tree] :], layout.output[layout.start[tree] :]
            for row in range(len(slot)):
                slot[row] = 0
            sweeper.splits[0], pending = 0, 1
            while pending:
                pending -= 1
                here = sweeper.splits[pending]
                child, column, cut = parts_of(slots[here])
                if child == here:
                    continue
                move = np.uint8(here), np.uint8(child)
                if cut == CODE_BITS:
                    words = slots[child + np.uint64(2) :][: (counts[column] + 63) // 64]
                    _sweep_levels(slot, codes[column, low:], move, words)
                else:
                    _sweep_cut(slot, codes[column, low:], move, np.uint8(cut))
                sweeper.splits[pending], sweeper.splits[pending + 1] = child, child + np.uint64(1)
                pending += 2
            total = sums[tree % len(sums), low:]
            for row in range(len(slot)):
                total[row] += output[slot[row]]


@inline
def _sweep_cut(slot: Bytes, codes: Codes, move: tuple[np.uint8, np.uint8], cut: np.uint8) -> None:
    here, child = move
    for row in range(len(slot)):
        moved = np.uint8(child + np.uint8(codes[row] > cut))
        slot[row] = moved if slot[row] == here else slot[row]


@inline
def _sweep_levels(slot: Bytes, codes: Codes, move: tuple[np.uint8, np.uint8], words: Words) -> None:
    """A pass for each 32 codes, whose bits then fit in a lane."""
    here, child = move
    for part in range(2 * len(words)):
        bits, own = np.uint32(words[part >> 1] >> np.uint64(32 * (part & 1)) & _LOW), np.uint8(part)
        for row in range(len(slot) if bits else 0):
            right = np.uint32(bits >> np.uint32(codes[row] & 31)) & np.uint32(1)
            moves = (slot[row] == here) & (np.uint8(codes[row] >> 5) == own) & (right != 0)
            slot[row] = np.uint8(child + np.uint8(1)) if moves else slot[row]
    for row in range(len(slot)):
        slot[row] = child if slot[row] == here else slot[row]
