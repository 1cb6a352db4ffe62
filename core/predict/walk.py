"""Walking coded rows down laid-out trees, many in step so that their waits for memory overlap."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Indexes, Words
from core.kernels import helper, inline, int64, kernel
from core.model.coding import Codes
from core.model.intervals import Ruler
from core.predict.layout import (
    ANY_MARKERS,
    CODE_BITS,
    CODE_LIST,
    NO_MARKERS,
    ONLY_BITS,
    WIDE_CUT,
    Layout,
    Shares,
    parts_of,
)

BLOCK = 256


class Walkers(NamedTuple):
    """Scratch space for one block of rows."""

    slot: Indexes  # where each row is, and finally its leaf
    moving: Indexes

    @staticmethod
    def new() -> "Walkers":
        return Walkers(np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.uint32))


@helper
def _rare_side(marker: np.uint64, words: Words, code: np.uint64) -> bool:
    if marker == WIDE_CUT:
        return bool(code > words[0])
    low, high = np.int64(1), np.int64(words[0]) // 2 + 1
    while low < high:
        middle = (low + high) >> 1
        if words[middle] == code:
            return bool(words[0] & np.uint64(1))
        low, high = (middle + 1, high) if words[middle] < code else (low, middle)
    return not words[0] & np.uint64(1)


@inline
def _step(slots: Words, slot: np.uint32, codes: Codes, row: np.uint64, markers: int) -> np.uint64:
    child, column, cut = parts_of(slots[slot])
    code = np.uint64(codes[row, column])
    if markers == NO_MARKERS:
        return np.uint64(child + np.uint64(code > cut))
    extra = child + np.uint64(2)
    if markers == ANY_MARKERS and cut in (WIDE_CUT, CODE_LIST):
        return np.uint64(child + np.uint64(_rare_side(cut, slots[extra:], code)))
    has_bits = np.uint64(cut == CODE_BITS)
    # Other splits read their own slot again, which costs no wait for memory.
    place = np.uint64(slot) + has_bits * (extra + (code >> np.uint64(6)) - np.uint64(slot))
    bit = slots[place] >> (code & np.uint64(63))
    return np.uint64(child + (np.uint64(code > cut) | (bit & has_bits)))


@inline
def _walk(slots: Words, depth: int, codes: Codes, walkers: Walkers, markers: int) -> None:
    """All rows take the usual number of steps; then only those still moving go on."""
    slot, moving = walkers
    for row in range(len(codes)):
        slot[row], moving[row] = _step(slots, np.uint32(0), codes, np.uint64(row), markers), row
    for _ in range(depth - 1):
        for row in range(len(codes)):
            slot[row] = _step(slots, slot[row], codes, np.uint64(row), markers)
    count = np.uint64(len(codes))
    while count:
        kept = np.uint64(0)
        for at in range(count):
            row = moving[at]
            before = slot[row]
            after = _step(slots, before, codes, np.uint64(row), markers)
            slot[row], moving[kept] = after, row
            kept += np.uint64(after != before)
        count = kept


@helper
def walk(layout: Layout, tree: int, codes: Codes, walkers: Walkers) -> None:
    """Find the leaves of at most BLOCK rows."""
    slots, depth = layout.slots[layout.start[tree] :], layout.usual_depth[tree]
    # Each constant gives a loop without the tests that it rules out.
    if layout.markers[tree] == NO_MARKERS:
        _walk(slots, depth, codes, walkers, int64(NO_MARKERS))
    elif layout.markers[tree] == ONLY_BITS:
        _walk(slots, depth, codes, walkers, int64(ONLY_BITS))
    else:
        _walk(slots, depth, codes, walkers, int64(ANY_MARKERS))


@inline
def add_shares(shares: Shares, output: float, sums: Floats) -> None:
    index = np.uint32(output)
    for at in range(np.uint64(shares.start[index]), np.uint64(shares.start[index + np.uint32(1)])):
        sums[np.uint32(shares.label[at])] += shares.share[at]


@kernel
def add_trees(
    layout: Layout, codes: Codes, sums: Floats, squares: Floats, ruler: Ruler, walkers: Walkers
) -> None:
    """Add every tree's output to [row, column] sums: its shares, or else to the columns in turn.

    If `squares` is not empty, it gets the leaves' mean squares around the ruler's centre.
    """
    for tree in range(len(layout.markers)):
        output, column = layout.output[layout.start[tree] :], np.uint64(tree % sums.shape[1])
        for low in range(0, len(codes), BLOCK):
            block = sums[low : low + BLOCK]
            walk(layout, tree, codes[low : low + BLOCK], walkers)
            if len(layout.shares.label):
                for row in range(len(block)):
                    add_shares(layout.shares, output[walkers.slot[row]], block[row])
            else:
                for row in range(len(block)):
                    block[row, column] += output[walkers.slot[row]]
            for row in range(len(block) if len(squares) else 0):
                slot = walkers.slot[row]
                spread = parts_of(layout.slots[layout.start[tree] + slot])[2] * ruler.unit
                squares[low + row] += (output[slot] - ruler.centre) ** 2 + spread**2


@kernel
def add_trees_by_row(layout: Layout, codes: Codes, sums: Floats, walkers: Walkers) -> None:
    """As `add_trees`, for a row or a few: it is then the trees that go in step."""
    slot, moving = walkers
    for row in range(len(codes)):
        for low in range(0, len(layout.markers), BLOCK):
            start = layout.start[low : min(low + BLOCK, len(layout.markers))]
            for tree in range(len(start)):
                slot[tree], moving[tree] = 0, tree
            count = np.uint64(len(start))
            while count:
                kept = np.uint64(0)
                for at in range(count):
                    lane = moving[at]
                    slots, before = layout.slots[start[lane] :], slot[lane]
                    after = _step(slots, before, codes, np.uint64(row), int64(ANY_MARKERS))
                    slot[lane], moving[kept] = after, lane
                    kept += np.uint64(after != before)
                count = kept
            for tree in range(len(start)):
                output = layout.output[start[tree] + slot[tree]]
                if len(layout.shares.label):
                    add_shares(layout.shares, output, sums[row])
                else:
                    sums[row, (low + tree) % sums.shape[1]] += output
