"""Threads that share the steps of one kernel, which are too short to be tasks.

The leader announces a step, and each member's part of it goes to whoever claims it first: that
member or the leader. So an assistant that the system has not scheduled holds nobody up.
"""

import numpy as np

from core.arrays import Longs
from core.growth.instructions import advance_shared, load_shared, yield_processor
from core.kernels import helper, inline, int64

_LINE = 16  # counters lie this far apart, so that no two share a cache line
_ANNOUNCED = 0
_SPINS = 2000  # before a waiting thread offers its processor to others


def new_signals(members: int) -> Longs:
    return np.zeros(_LINE * (1 + 2 * members), np.int64)


@inline
def _claimed(member: int) -> int:
    return _LINE * (1 + 2 * member)


@inline
def _finished(member: int) -> int:
    return _LINE * (2 + 2 * member)


@helper
def _wait_past(signals: Longs, counter: int, step: int) -> int:
    spins, reached = 0, load_shared(signals, counter)
    while reached <= step:
        spins += 1
        if spins > _SPINS:
            yield_processor()
        reached = load_shared(signals, counter)
    return reached


@inline
def announce(signals: Longs) -> int:
    step = int(signals[_ANNOUNCED]) + 1
    advance_shared(signals, _ANNOUNCED, step)
    return step


@inline
def next_step(signals: Longs, last: int) -> int:
    return _wait_past(signals, int64(_ANNOUNCED), last)


@inline
def claim(signals: Longs, member: int, step: int) -> bool:
    return advance_shared(signals, _claimed(member), step)


@inline
def finish(signals: Longs, member: int, step: int) -> None:
    advance_shared(signals, _finished(member), step)


@inline
def wait_for(signals: Longs, member: int, step: int) -> None:
    _wait_past(signals, _finished(member), step - 1)
