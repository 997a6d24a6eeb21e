"""Move columns between Arrow and NumPy, in the plain types that every lerobot version loads.

`pa.array`, `pa.scalar` and `Array.to_numpy` import pandas, which adds a quarter of a second to a run of about one.
So numbers cross by DLPack or as buffers, which copies nothing, and text goes through Arrow's StringBuilder.
"""

import json
from collections.abc import Iterable, Mapping, Sequence, Sized
from math import prod
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from pyarrow.lib import StringBuilder

Column: TypeAlias = pa.Array | pa.ChunkedArray
STANDARD_COLUMNS = ("timestamp", "frame_index", "episode_index", "index", "task_index")
IMAGE_TYPE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def leaf_type(kind: pa.DataType) -> pa.DataType:
    """The type of the single values, under any lists, dictionary encoding and extension types."""
    if isinstance(kind, pa.BaseExtensionType):
        return leaf_type(kind.storage_type)
    if is_list(kind) or pa.types.is_dictionary(kind):
        return leaf_type(kind.value_type)
    return kind


def is_numeric(kind: pa.DataType) -> bool:
    """Whether it holds numbers or booleans, in lists or not."""
    leaf = leaf_type(kind)
    return pa.types.is_integer(leaf) or pa.types.is_floating(leaf) or pa.types.is_boolean(leaf)


def is_bytes(kind: pa.DataType) -> bool:
    return pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind)


def is_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return is_text(kind.value_type)
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def is_image(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and sorted(field.name for field in kind) == ["bytes", "path"]


def dtype_name(kind: pa.DataType) -> str:
    """The `dtype` that meta/info.json gives such a column."""
    leaf = leaf_type(kind)
    if pa.types.is_floating(leaf):
        return f"float{leaf.bit_width}"
    if is_numeric(leaf):
        return str(leaf)
    return "string"


def single(column: Column) -> pa.Array:
    """The column as one array, without dictionary encoding or an extension type around it."""
    array = _unchunked(column)
    if isinstance(array, pa.DictionaryArray):
        return array.dictionary_decode()
    if isinstance(array, pa.ExtensionArray):
        return array.storage
    return array


def to_numpy(column: Column) -> np.ndarray | None:
    """(rows, *shape), with NaN for nulls; None unless the column is numbers of one shape. It may be read-only."""
    values = to_exact_numpy(column)
    if values is None:
        return None
    return nulls_as_nan(values)


def to_exact_numpy(column: Column) -> np.ndarray | None:
    """The same in the column's own type, since a float cannot hold every integer. Any nulls are masked."""
    array = single(column)
    if not is_numeric(array.type):
        return None
    shape = [len(column)]
    while is_list(array.type):
        size = _common_size(array)
        if size is None:
            return None
        shape.append(size)
        array = single(array.flatten())
    if array.null_count:
        return _masked_numbers(array).reshape(shape)
    return _numbers(array).reshape(shape)


def nulls_as_nan(values: np.ndarray) -> np.ndarray:
    """A masked array as floats with NaN, and any other as it is."""
    if np.ma.isMaskedArray(values):
        return np.ma.filled(values.astype(float), np.nan)
    return values


def from_numpy(values: np.ndarray, unwrap: bool = True) -> pa.Array:
    """A row for each entry of the first axis, with nested lists for the other axes, and nulls for masked values.

    With `unwrap`, (rows, 1) gives plain numbers, which is what lerobot takes the shape [1] to mean.
    """
    array = _flat_array(np.asarray(values).ravel())
    if isinstance(values, np.ma.MaskedArray):
        array = _with_nulls_where(array, np.ma.getmaskarray(values).ravel())
    if unwrap and values.shape[1:] == (1,):
        return array
    for axis in reversed(range(1, values.ndim)):
        list_count = prod(values.shape[:axis])
        offsets = np.arange(list_count + 1, dtype=np.int32) * np.int32(values.shape[axis])
        array = pa.ListArray.from_arrays(_flat_array(offsets), array)
    return array


def with_nulls(values: pa.Array, at: np.ndarray) -> pa.Array:
    """Spread values over a longer column. `at` gives each row's value, or -1 for a null."""
    values_then_null = pa.concat_arrays([values, pa.nulls(1, values.type)])
    positions = np.where(at < 0, len(values), at.astype(np.int64))
    return values_then_null.take(_flat_array(positions))


def from_lists(rows: Sequence[np.ndarray]) -> pa.Array:
    """A column of lists, which may differ in length."""
    return in_lists(rows, from_numpy(np.concatenate(rows)))


def in_lists(rows: Iterable[Sized], values: pa.Array) -> pa.Array:
    """Cut `values` into lists as long as the rows."""
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return pa.ListArray.from_arrays(_flat_array(offsets), values)


def table_of(arrays: Mapping[str, pa.Array | np.ndarray]) -> pa.Table:
    """A table of these columns, by name. Those of NumPy go through `from_numpy`."""
    columns = []
    for array in arrays.values():
        if isinstance(array, np.ndarray):
            array = from_numpy(array)
        columns.append(array)
    return pa.Table.from_arrays(columns, list(arrays))


def from_texts(texts: Sequence[str]) -> pa.Array:
    """A column of text. What UTF-8 cannot hold, such as an undecodable file name, becomes a question mark."""
    builder = StringBuilder()
    builder.append_values([text.encode(errors="replace") for text in texts])
    return builder.finish()


def from_text_lists(rows: Sequence[Sequence[str]]) -> pa.Array:
    """A column of lists of text."""
    texts: list[str] = []
    for row in rows:
        texts.extend(row)
    return in_lists(rows, from_texts(texts))


def as_text(column: Column) -> pa.Array:
    """Text stays text, and what lerobot has no type for becomes JSON. A null stays null."""
    array = single(column)
    if is_text(array.type) or pa.types.is_null(array.type):
        return array.cast(pa.string())
    texts = [json.dumps(value, ensure_ascii=False, default=_spelled_out) for value in array.to_pylist()]
    return _with_nulls_where(from_texts(texts), _numbers(array.is_null()))


def empty_values(kind: pa.DataType, count: int) -> pa.Array:
    """That many empty texts, bytes or lists."""
    if is_list(kind):
        no_values = pa.nulls(0, kind.value_type)
        return in_lists([()] * count, no_values).cast(kind)
    return from_texts([""] * count).cast(kind)


def _unchunked(column: Column) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 1:
        return column.chunk(0)  # Combining would copy it.
    return column.combine_chunks()


def _common_size(lists: pa.Array) -> int | None:
    """The length of every list, if none is null and they have just one."""
    if lists.null_count:
        return None
    if pa.types.is_fixed_size_list(lists.type):
        return lists.type.list_size
    sizes = np.diff(_numbers(lists.offsets))
    if not len(sizes) or (sizes != sizes[0]).any():
        return None
    return int(sizes[0])


def _numbers(array: pa.Array) -> np.ndarray:
    """Of a flat array with no nulls. Arrow packs booleans into bits, so they cross as bytes, and are copied."""
    if pa.types.is_boolean(array.type):
        return np.from_dlpack(array.cast(pa.uint8())).astype(bool)
    return np.from_dlpack(array)


def _masked_numbers(array: pa.Array) -> np.ma.MaskedArray:
    """Under the mask lies NaN, or zero in a type that has no NaN."""
    is_null = _numbers(array.is_null())
    present = _numbers(array.drop_null())
    numbers = np.zeros(len(array), present.dtype)
    numbers[~is_null] = present
    if numbers.dtype.kind == "f":
        numbers[is_null] = np.nan
    return np.ma.masked_array(numbers, is_null)


def _flat_array(numbers: np.ndarray) -> pa.Array:
    """The reverse of `_numbers`, for a contiguous array of one axis."""
    if numbers.dtype == bool:
        return _flat_array(numbers.view(np.uint8)).cast(pa.bool_())
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, pa.py_buffer(numbers)])


def _with_nulls_where(array: pa.Array, is_null: np.ndarray) -> pa.Array:
    return with_nulls(array, np.where(is_null, -1, np.arange(len(array))))


def _spelled_out(value: object) -> str:
    """For what JSON has no form of."""
    if isinstance(value, bytes):
        return value.hex()
    return str(value)
