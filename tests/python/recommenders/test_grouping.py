"""Grouping events by user, on enough events for several threads."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from inshi import _core


@pytest.mark.parametrize("thread_count", [1, 2, 7])
@pytest.mark.parametrize("user_count", [3, 5000])
def test_lists_are_the_rows_of_the_summed_matrix(user_count, thread_count):
    random = np.random.default_rng(0)
    users, items, values = random.integers(1, [[user_count], [40], [5]], (3, 70_000), np.int32)
    lists = _core.group_by_user(users, items, values, user_count, False, thread_count)
    expected = sparse.csr_array((values, (users, items)), (user_count, 40))
    assert_array_equal(lists.offsets, expected.indptr)
    assert_array_equal(lists.items, expected.indices)
    assert_array_equal(lists.values, expected.data)
