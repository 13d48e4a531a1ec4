"""Dictionary encoding on threads, against pandas and NumPy."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from inshi.data import IdColumn

ROW_COUNT = 50_000


@pytest.mark.parametrize("thread_count", [1, 2])
@pytest.mark.parametrize("distinct_count", [3, 5000, 10**9])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_strings_get_codes_in_order_of_appearance(thread_count, distinct_count, is_sorted):
    numbers = np.random.default_rng(0).integers(distinct_count, size=ROW_COUNT)
    strings = (np.sort(numbers) if is_sorted else numbers).astype(str)
    expected_codes, expected_values = pd.factorize(strings)
    column = IdColumn.factorize(pa.array(strings), "id", thread_count)
    assert column.values.to_pylist() == expected_values.tolist()
    assert_array_equal(column.codes, expected_codes)
    assert_array_equal(column.counts, np.bincount(expected_codes))


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64", "uint16", "uint32", "uint64"])
@pytest.mark.parametrize("location", ["lowest", "highest", "whole range"])
def test_integers_keep_their_values_at_the_limits_of_their_type(dtype, location):
    limits = np.iinfo(dtype)
    low = limits.max - 99 if location == "highest" else limits.min
    high = limits.min + 99 if location == "lowest" else limits.max
    integers = np.random.default_rng(0).integers(low, high, ROW_COUNT, dtype, endpoint=True)
    integers[:2] = low, high
    column = IdColumn.factorize(pa.array(integers), "id", 2)
    assert column.values.take(column.codes).to_pylist() == integers.astype(str).tolist()
    assert sorted(column.counts[column.counts > 0]) == sorted(np.unique_counts(integers).counts)


def test_rows_are_mapped_through_a_table():
    random = np.random.default_rng(0)
    column = IdColumn.factorize(pa.array(random.integers(50, size=ROW_COUNT)), "id", 2)
    table = random.integers(-1, 9, len(column.values), np.int32)
    assert_array_equal(column.map_rows(table), table[column.codes])
    with pytest.raises(ValueError, match="expected one from 0 to below 3"):
        column.map_rows(table[:3])
