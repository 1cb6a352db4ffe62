"""The totals of the bins that a node occupies, at a cost that follows its rows, not the bins."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Indexes, Words, aligned_zeros
from core.growth.binned.splits import CODE, RESPONSE, ROWS, WEIGHT
from core.growth.instructions import add_together, count_bits, lowest_bit
from core.kernels import inline
from core.model.coding import Codes

# An addition to a bin waits for the one before it, so in a large node rows take turns among copies.
_COPIES, _ROWS_PER_CODE_FOR_COPIES = 4, 8
_FEW_WORDS = 16
_ONE, _SIX, _LOW_BITS = np.uint64(1), np.uint64(6), np.uint64(63)


class Buckets(NamedTuple):
    """All zero between uses, but for the lists."""

    totals: Floats  # four numbers per code
    codes_seen: Words  # a bit per code
    words_seen: Words  # a bit per word of those, where they are many
    code_list: Indexes
    word_list: Indexes

    @staticmethod
    def with_room(codes: int) -> "Buckets":
        words = codes // 64 + 1
        return Buckets(
            aligned_zeros(4 * _COPIES * codes),
            np.zeros(words, np.uint64),
            np.zeros(words // 64 + 1, np.uint64),
            np.empty(codes + 4, np.uint32),
            np.empty(words + 4, np.uint32),
        )


class Column(NamedTuple):
    """Row r of one feature has the code `codes[r * stride]`."""

    codes: Codes
    stride: int
    code_count: int


@inline
def total_bins(
    column: Column, rows: Indexes, targets: Floats, buckets: Buckets, out: Floats
) -> int:
    """Fill `out` in the order of the codes. `targets` has a weight and a response per row."""
    codes, stride, totals = column.codes, np.uint64(column.stride), buckets.totals
    if column.code_count <= 2 * len(rows) + 16:
        copies = _COPIES if len(rows) >= _ROWS_PER_CODE_FOR_COPIES * column.code_count else 1
        size = 4 * column.code_count
        for at in range(len(rows)):
            place = (at & (copies - 1)) * size + 4 * codes[rows[at] * stride]
            add_together(totals, place, (targets[2 * at], targets[2 * at + 1], 1.0, 0.0))
        for copy in range(1, copies):
            other = totals[copy * size :]
            for at in range(size):
                totals[at] += other[at]
                other[at] = 0.0
        count = np.uint64(0)
        for each in range(column.code_count):
            count += np.uint64(_move_out(totals, np.uint64(each), out, count))
        return int(count)
    for at in range(len(rows)):
        code = np.uint64(codes[rows[at] * stride])
        add_together(totals, 4 * code, (targets[2 * at], targets[2 * at + 1], 1.0, 0.0))
        buckets.codes_seen[code >> _SIX] |= _ONE << (code & _LOW_BITS)
    count = _list_codes(column, rows, buckets)
    for at in range(count):
        _move_out(totals, np.uint64(buckets.code_list[at]), out, np.uint64(at))
    return int(count)


@inline
def _move_out(totals: Floats, code: np.uint64, out: Floats, place: np.uint64) -> bool:
    """Return whether the bin had rows; if not, the next one will take its place."""
    bucket = totals[np.uint64(4) * code :]
    weight, response, rows = bucket[WEIGHT], bucket[RESPONSE], bucket[ROWS]
    bucket[WEIGHT] = bucket[RESPONSE] = bucket[ROWS] = 0.0
    out[place, WEIGHT], out[place, RESPONSE] = weight, response
    out[place, ROWS], out[place, CODE] = rows, np.int64(code)
    return bool(rows > 0)


@inline
def _list_codes(column: Column, rows: Indexes, buckets: Buckets) -> np.uint64:
    words, count = (column.code_count + 63) >> 6, np.uint64(0)
    if words <= _FEW_WORDS:
        for each in range(words):
            count = _drain(buckets.codes_seen, np.uint64(each), buckets.code_list, count)
        return count
    for at in range(len(rows)):
        word = np.uint64(column.codes[rows[at] * np.uint64(column.stride)]) >> _SIX
        buckets.words_seen[word >> _SIX] |= _ONE << (word & _LOW_BITS)
    occupied = np.uint64(0)
    for top in range((words + 63) >> 6):
        if buckets.words_seen[top]:
            occupied = _drain(buckets.words_seen, np.uint64(top), buckets.word_list, occupied)
    for at in range(occupied):
        count = _drain(
            buckets.codes_seen, np.uint64(buckets.word_list[at]), buckets.code_list, count
        )
    return count


@inline
def _drain(bitmap: Words, word: np.uint64, places: Indexes, count: np.uint64) -> np.uint64:
    """List and clear one word's bits. Four at a time, set or not, to spare a branch."""
    bits, bitmap[word] = bitmap[word], 0
    end = count + count_bits(bits)
    while True:
        for _ in range(4):
            places[count] = (word << _SIX) + lowest_bit(bits)
            bits &= bits - _ONE
            count += _ONE
        if not bits:
            return end
