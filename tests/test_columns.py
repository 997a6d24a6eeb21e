"""Conversions between Arrow and NumPy, against pyarrow's own `pa.array`."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from lerobot_sieve.dataset import columns

DTYPES = ["bool", "int8", "uint16", "int32", "int64", "uint64", "float16", "float32", "float64"]
USE_EVERY_CONVERSION = """
import sys
import numpy as np
import pyarrow as pa
from lerobot_sieve.dataset.columns import *

for values in (np.eye(3), np.eye(3, dtype=bool), np.ma.masked_equal(np.eye(3, dtype=int), 1)):
    to_numpy(table_of({"values": values})["values"])
as_text(with_nulls(from_lists([np.arange(2)]), np.array([0, -1])))
empty_values(from_text_lists([["a"]]).type, 2)
assert "pandas" not in sys.modules
"""


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(11,), (11, 3), (11, 2, 3), (11, 0)])
def test_values_cross_both_ways_even_when_strided_or_sliced(dtype, shape):
    values = np.random.default_rng(0).integers(3, size=shape).astype(dtype)[::-1]
    array = columns.from_numpy(values)
    assert array.to_pylist() == values.tolist()
    for column in (array[3:], pa.chunked_array([array[3:5], array[5:]])):
        np.testing.assert_array_equal(columns.to_exact_numpy(column), values[3:], strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_masked_values_are_nulls(dtype):
    values = np.ma.masked_array(np.ones((3, 2), dtype), [[0, 1], [0, 0], [1, 0]])
    array = columns.from_numpy(values)
    assert array.to_pylist() == values.tolist()
    exact = columns.to_exact_numpy(array[1:])
    assert exact.dtype == dtype and exact.tolist() == values[1:].tolist()
    np.testing.assert_array_equal(columns.to_numpy(array), [[1, np.nan], [1, 1], [np.nan, 1]])


def test_an_integer_beside_a_null_stays_exact():
    array = pa.array([2**63 - 1, None])
    assert columns.from_numpy(columns.to_exact_numpy(array)).equals(array)


@pytest.mark.parametrize("kind", [pa.list_(pa.float32()), pa.large_list(pa.float32()), pa.list_(pa.float32(), 2)])
def test_numbers_are_viewed_and_not_copied(kind):
    array = pa.array([[0, 1], [2, 3], [4, 5]], kind)
    view = columns.to_numpy(array[1:])
    assert view.tolist() == [[2, 3], [4, 5]]
    assert np.shares_memory(view, array.values.to_numpy()) and not view.flags.writeable


@pytest.mark.parametrize("rows", [["a"], [[1], [1, 2]], [[1], None], [[[1], [1, 2]]]])
def test_only_numbers_of_one_shape_become_an_array(rows):
    assert columns.to_numpy(pa.array(rows)) is None


def test_one_value_a_row_is_unwrapped_unless_asked():
    assert columns.from_numpy(np.ones((2, 1))).to_pylist() == [1, 1]
    assert columns.from_numpy(np.ones((2, 1)), unwrap=False).to_pylist() == [[1], [1]]


def test_text_and_lists_and_nulls():
    assert columns.from_texts(["", "畳む", "a\0b", "\udcff"]).equals(pa.array(["", "畳む", "a\0b", "?"]))
    assert columns.from_text_lists([["a", "b"], []]).equals(pa.array([["a", "b"], []]))
    lists = columns.from_lists([np.arange(2), np.arange(0)])
    assert columns.with_nulls(lists, np.array([1, -1, 0])).equals(pa.array([[], None, [0, 1]]))
    assert columns.as_text(pa.array([{"a": b"\xff"}, None])).to_pylist() == ['{"a": "ff"}', None]


def test_no_conversion_imports_pandas():
    subprocess.run([sys.executable, "-c", USE_EVERY_CONVERSION], check=True)
