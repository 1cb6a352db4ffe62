import numba
import numpy as np
import pytest

from core.growth.sorting import sort_by_key


@numba.njit
def sort(order, key):
    sort_by_key(order, key, len(key))


@pytest.mark.parametrize("count", [0, 1, 128, 129, 5000])
def test_levels_are_sorted_as_a_stable_sort_would(count):
    numbers = np.random.default_rng(count).normal(size=count)
    for key in numbers, numbers.round(), np.sort(numbers), -np.sort(numbers), np.zeros(count):
        order = np.full(count + 3, -7, np.int32)
        sort(order, key)
        assert order.tolist() == [*np.argsort(key, kind="stable"), -7, -7, -7]
