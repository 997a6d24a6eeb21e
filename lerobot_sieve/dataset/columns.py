"""Move columns between Arrow and NumPy, in the plain types that every lerobot version loads.

pyarrow's own converters import pandas, which takes longer than a small selection does.
"""

import json
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import TypeAlias

import numpy as np
import pyarrow as pa

Column: TypeAlias = pa.Array | pa.ChunkedArray
STANDARD_COLUMNS = ("timestamp", "frame_index", "episode_index", "index", "task_index")
IMAGE_TYPE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def leaf_type(kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.BaseExtensionType):
        return leaf_type(kind.storage_type)
    return leaf_type(kind.value_type) if is_list(kind) or pa.types.is_dictionary(kind) else kind


def is_numeric(kind: pa.DataType) -> bool:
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
    leaf = leaf_type(kind)
    if pa.types.is_floating(leaf):
        return f"float{leaf.bit_width}"
    return str(leaf) if is_numeric(leaf) else "string"


def single(column: Column) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if isinstance(column, pa.DictionaryArray):
        return column.dictionary_decode()
    return column.storage if isinstance(column, pa.ExtensionArray) else column


def to_numpy(column: Column) -> np.ndarray | None:
    """(rows, *shape), with NaN for nulls; None unless the column is numbers of one shape."""
    values = to_exact_numpy(column)
    return None if values is None else nulls_as_nan(values)


def to_exact_numpy(column: Column) -> np.ndarray | None:
    """The same in the column's own type, since a float cannot hold every integer. Any nulls are masked."""
    values = single(column)
    if not is_numeric(values.type):
        return None
    shape = [len(column)]
    while is_list(values.type):
        is_fixed = pa.types.is_fixed_size_list(values.type)
        sizes = np.array([values.type.list_size]) if is_fixed else np.diff(_view(values.offsets))
        if values.null_count or not len(sizes) or (sizes != sizes[0]).any():
            return None
        start = values.offset * sizes[0] if is_fixed else values.offsets[0].as_py()
        shape.append(int(sizes[0]))
        values = single(values.values.slice(start, len(values) * shape[-1]))
    if not values.null_count:
        return _view(values).reshape(shape)
    is_null = _view(values.is_null())
    numbers = _view(values).copy()
    numbers[is_null] = np.nan if numbers.dtype.kind == "f" else 0
    return np.ma.masked_array(numbers, is_null).reshape(shape)


def nulls_as_nan(values: np.ndarray) -> np.ndarray:
    return np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else values


def from_numpy(values: np.ndarray, unwrap: bool = True) -> pa.Array:
    """Nested lists, but plain numbers where a row has one value: lerobot takes shape [1] to mean that."""
    flat = np.ascontiguousarray(values).ravel()
    data = np.packbits(flat, bitorder="little") if flat.dtype == bool else flat
    validity = None
    if isinstance(values, np.ma.MaskedArray):
        validity = pa.py_buffer(np.packbits(~np.ma.getmaskarray(values).ravel(), bitorder="little"))
    array = pa.Array.from_buffers(pa.from_numpy_dtype(flat.dtype), len(flat), [validity, pa.py_buffer(data)])
    for depth in range(values.ndim - 1, 0, -1) if values.shape[1:] != (1,) or not unwrap else ():
        offsets = np.arange(np.prod(values.shape[:depth]) + 1, dtype=np.int32) * np.int32(values.shape[depth])
        array = pa.Array.from_buffers(
            pa.list_(array.type), len(offsets) - 1, [None, pa.py_buffer(offsets)], children=[array]
        )
    return array


def with_nulls(values: pa.Array, at: np.ndarray) -> pa.Array:
    """Spread values over a longer column. `at` gives each row's value, or -1 for a null."""
    validity = pa.py_buffer(np.packbits(at >= 0, bitorder="little"))
    return values.take(pa.Array.from_buffers(pa.int64(), len(at), [validity, pa.py_buffer(at.astype(np.int64))]))


def from_lists(rows: Sequence[np.ndarray]) -> pa.Array:
    return _in_lists(rows, from_numpy(np.concatenate(rows)))


def table_of(arrays: Mapping[str, pa.Array | np.ndarray]) -> pa.Table:
    converted = [from_numpy(array) if isinstance(array, np.ndarray) else array for array in arrays.values()]
    return pa.Table.from_arrays(converted, list(arrays))


def from_texts(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def from_text_lists(rows: Sequence[Sequence[str]]) -> pa.Array:
    return _in_lists(rows, from_texts([text for row in rows for text in row]))


def as_text(column: Column) -> pa.Array:
    """Text stays text, and what lerobot has no type for becomes JSON. A null stays null."""
    values = single(column)
    if is_text(values.type) or pa.types.is_null(values.type):
        return values.cast(pa.string())
    texts = from_texts([json.dumps(value, ensure_ascii=False, default=_spelled_out) for value in values.to_pylist()])
    return with_nulls(texts, np.where(_view(values.is_null()), -1, np.arange(len(values))))


def empty_values(kind: pa.DataType, count: int) -> pa.Array:
    """That many empty texts, bytes or lists."""
    if is_list(kind):
        return _in_lists([()] * count, pa.nulls(0, kind.value_type)).cast(kind)
    return from_texts([""] * count).cast(kind)


def _in_lists(rows: Iterable[Sized], values: pa.Array) -> pa.Array:
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return pa.Array.from_buffers(
        pa.list_(values.type), len(offsets) - 1, [None, pa.py_buffer(offsets)], children=[values]
    )


def _spelled_out(value: object) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)


def _view(array: pa.Array) -> np.ndarray:
    data = array.buffers()[1] or b""
    if pa.types.is_boolean(array.type):
        bits = np.frombuffer(data, np.uint8)[array.offset // 8 : (array.offset + len(array) + 7) // 8]
        return np.unpackbits(bits, bitorder="little")[array.offset % 8 :][: len(array)].view(bool)
    return np.frombuffer(data, dtype_name(array.type), array.offset + len(array))[array.offset :]
