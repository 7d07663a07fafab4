"""Arrow arrays as vectors and columns, for every format that pyarrow reads.

Numbers are viewed through their buffers: `to_numpy` and `pyarrow.array` import pandas where it is
installed, and that takes longer than a small audit.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyarrow import types

from embaudit.errors import InputError
from embaudit.io import names
from embaudit.io.arrays import objects
from embaudit.io.limits import MAX_NESTING
from embaudit.io.matrix import check_dims, not_pooled, nullable, ragged, rows_from, with_null_rows
from embaudit.io.sparse import dense_blocks
from embaudit.io.table import Block, Column, Kind, Table, check_header

FEW_ROWS = 50_000  # fewer strings are converted sooner than pyarrow.compute is imported
PROBED_ROWS = 2000  # if so many texts all differ, they are ids
SPARK_VECTOR = {"type", "size", "indices", "values"}


class ArrowTable(Table):
    """Record batches of one schema. A field inside a record is named `record.field`."""

    def __init__(
        self,
        name: str,
        schema: pa.Schema,
        batches: Callable[[list[str]], Iterable[pa.RecordBatch]],
        rows: int | None = None,
    ) -> None:
        """`batches` is given the top-level columns that are needed."""
        self.name, self.batches, self.rows = name, batches, rows
        check_header(schema.names)
        leaves = list(_leaves(schema, ()))
        self.paths = {".".join(path): path for path, _ in leaves}
        self.fields = {".".join(path): kind for path, kind in leaves}
        metadata = schema.metadata or {}
        for index in json.loads(metadata.get(b"pandas", "{}")).get("index_columns", []):
            if isinstance(index, str) and index in self.fields and not names.usual([index], names.LABEL):
                self.fields[index] = "index"
        features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features") or {}
        self.class_names = {
            key: feature["names"]
            for key, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and feature.get("names")
        }

    def _blocks(self, vector: Sequence[str], columns: Sequence[str]) -> Iterator[Block]:
        first_row = 0
        chunks: dict[str, list[pa.Array]] = {name: [] for name in columns}
        for batch in self.batches(list(dict.fromkeys(self.paths[name][0] for name in (*vector, *columns)))):
            for name in columns:
                chunks[name].append(self._pick(batch, name))
            with rows_from(first_row):
                yield from map(Block, to_matrices({name: self._pick(batch, name) for name in vector}))
            first_row += batch.num_rows
        yield Block(columns={name: self._with_class_names(to_column(chunks[name]), name) for name in columns})

    def _pick(self, batch: pa.RecordBatch, name: str) -> pa.Array:
        top, *inner = self.paths[name]
        array = batch.column(top)
        for key in inner:
            array = array.flatten()[array.type.get_field_index(key)]
        return array

    def _with_class_names(self, column: Column, name: str) -> Column:
        if name not in self.class_names or self.fields[name] != "integer":
            return column
        classes = self.class_names[name]
        codes = np.append(column.values.astype(np.int64), -1)[column.positions()]
        if len(codes) and not -1 <= codes.min() <= codes.max() < len(classes):
            raise InputError(f"{name!r} holds numbers outside the {len(classes):,} classes that it names.")
        return Column(objects(classes), codes)


def to_column(chunks: Sequence[pa.Array]) -> Column:
    """One column from its chunks. A text that many rows share becomes a Python string only once."""
    if not any(map(len, chunks)):
        return Column(np.empty(0, object))
    whole = pa.chunked_array([_storage(chunk) for chunk in chunks])
    if _is_string(whole.type) and len(whole) > FEW_ROWS and len(set(whole[:PROBED_ROWS].to_pylist())) < PROBED_ROWS:
        whole = whole.cast(pa.large_string()).dictionary_encode()
    elif types.is_dictionary(whole.type):
        whole = _one_dictionary(whole)
    else:
        return Column.concatenate([_plain_column(chunk) for chunk in whole.chunks])
    indices = [chunk.indices for chunk in whole.chunks]
    places = np.concatenate([np.where(_valid(each), _numbers(each).astype(np.int64), -1) for each in indices])
    return _plain_column(whole.chunks[-1].dictionary).take(places)


def _one_dictionary(whole: pa.ChunkedArray) -> pa.ChunkedArray:
    first = whole.chunks[0].dictionary
    if all(chunk.dictionary.equals(first) for chunk in whole.chunks):
        return whole
    return whole.cast(pa.dictionary(pa.int64(), first.type)).unify_dictionaries()


def starts_with_ink(cells: pa.StringArray) -> bool:
    """Whether no cell is empty or starts with a space, found without importing pyarrow.compute."""
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return bool(np.diff(bounds).all() and (np.frombuffer(data or b"", np.uint8)[bounds[:-1]] > ord(" ")).all())


def _plain_column(array: pa.Array) -> Column:
    if types.is_integer(array.type) or types.is_floating(array.type):
        index = np.where(_valid(array), np.arange(len(array)), -1) if array.null_count else None
        return Column(_numbers(array).copy(), index)
    if array.type == pa.binary(16):
        from uuid import UUID

        return Column(objects([each and str(UUID(bytes=each)) for each in array.to_pylist()]))
    return Column(objects(array.to_pylist()))


def to_matrices(arrays: dict[str, pa.Array]) -> Iterator[np.ndarray]:
    """Blocks of vectors from one column of them, or from a column for each dimension."""
    if not arrays:
        return
    name, array = next(iter(arrays.items()))
    array = _decoded(array)
    if len(arrays) > 1 or _kind(array.type) in ("float", "integer"):
        yield np.stack([_reals(each, key) for key, each in arrays.items()]).T
    elif types.is_null(array.type):
        yield np.empty((len(array), 0), np.float32)
    elif _is_spark_vector(array.type):
        yield from _spark_matrices(array, name)
    elif _is_list(array.type):
        yield list_matrix(array, name)
    elif _is_string(array.type):
        from embaudit.io.vector_text import parse_column

        yield parse_column(array)
    else:
        raise InputError(f"{name!r} holds {array.type}, not vectors. Save each as a list of numbers.")


def list_matrix(array: pa.Array, name: str) -> np.ndarray:
    lengths, values = _unnest(array)
    while _is_list(values.type):
        inner, values = _unnest(values)
        if lengths.max(initial=0) > 1 and inner.max(initial=0) > 1:
            raise not_pooled(f"lists of lists in {name!r}")
        lengths = np.diff(np.append(0, inner.cumsum())[np.append(0, lengths.cumsum())])
    present = np.flatnonzero(lengths)
    if not len(present):
        return np.empty((len(array), 0), np.float32)
    dims = int(lengths[present[0]])
    check_dims(dims)
    if len(odd := present[lengths[present] != dims]):
        raise ragged(int(odd[0]), int(lengths[odd[0]]), dims)
    return with_null_rows(_reals(values, name).reshape(-1, dims), present, len(array))


def _spark_matrices(array: pa.StructArray, name: str) -> Iterator[np.ndarray]:
    """Spark stores a dense vector (type 1) as its values, and a sparse one (type 0) with their places."""
    form, size, indices, values = (
        array.flatten()[array.type.get_field_index(key)] for key in ("type", "size", "indices", "values")
    )
    sparse = _reals(form, name) == 0
    counts, numbers = _unnest(values)
    lengths = np.where(sparse, _reals(size, name), counts).astype(np.int64)
    dims = int(lengths[np.argmax(lengths > 0)]) if len(array) else 0
    check_dims(dims)
    if len(odd := np.flatnonzero((lengths != dims) & (lengths != 0))):
        raise ragged(int(odd[0]), int(lengths[odd[0]]), dims)
    starts = np.append(0, counts.cumsum())
    rows = np.repeat(np.arange(len(array)), counts)
    places = np.arange(len(rows)) - starts[rows]
    index_counts, given = _unnest(indices)
    if (index_counts != counts)[sparse].any():
        raise InputError(f"a sparse vector in {name!r} has more or fewer indices than values.")
    places[sparse[rows]] = _reals(given, name)[np.repeat(sparse, index_counts)]
    reals, first = _reals(numbers, name), 0
    for block in dense_blocks(reals.astype(nullable(reals.dtype), copy=False), places, starts, dims):
        block[lengths[first : first + len(block)] == 0] = np.nan
        first += len(block)
        yield block


def _unnest(array: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Each list's length, 0 for a null one, and all their values in order."""
    if types.is_null(array.type):
        return np.zeros(len(array), np.int64), array[:0]
    if array.null_count or types.is_list_view(array.type) or types.is_large_list_view(array.type):
        lengths = np.where(_valid(array), _numbers(array.value_lengths()), 0)
        return lengths, _storage(array.flatten())
    if types.is_fixed_size_list(array.type):
        offsets = (array.offset + np.arange(len(array) + 1)) * array.type.list_size
    else:
        offsets = _numbers(array.offsets) if len(array) else np.zeros(1, np.int64)
    return np.diff(offsets), _storage(array.values[int(offsets[0]) : int(offsets[-1])])


def _reals(array: pa.Array, name: str) -> np.ndarray:
    """Numbers in their stored type, with NaN for null."""
    array = _decoded(array)
    if types.is_boolean(array.type):
        array = array.cast(pa.uint8())
    elif types.is_decimal(array.type) or types.is_null(array.type):
        array = array.cast(pa.float64())
    elif _kind(array.type) not in ("float", "integer"):
        raise InputError(f"{name!r} holds {array.type}, but vectors must be numbers.")
    numbers = _numbers(array)
    if array.null_count:
        numbers = numbers.astype(nullable(numbers.dtype))
        numbers[~_valid(array)] = np.nan
    return numbers


def _numbers(array: pa.Array) -> np.ndarray:
    letter = "f" if types.is_floating(array.type) else "i" if types.is_signed_integer(array.type) else "u"
    dtype = np.dtype(f"{letter}{array.type.byte_width}")
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)


def _valid(array: pa.Array) -> np.ndarray:
    if not array.null_count:
        return np.ones(len(array), bool)
    bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(bool)


def _storage(array: pa.Array) -> pa.Array:
    if not isinstance(array, pa.ExtensionArray):
        return array
    shape = getattr(array.type, "shape", ())
    if sum(length > 1 for length in shape) > 1:
        raise not_pooled(f"tensors of shape {tuple(shape)}")
    return array.storage


def _decoded(array: pa.Array) -> pa.Array:
    array = _storage(array)
    return array.dictionary_decode() if types.is_dictionary(array.type) else array


def _leaves(fields: Iterable[pa.Field], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Kind]]:
    for field in fields:
        if types.is_struct(field.type) and not _is_spark_vector(field.type) and len(path) < MAX_NESTING:
            yield from _leaves(field.type, (*path, field.name))
        else:
            yield (*path, field.name), _kind(field.type)


def _kind(type: pa.DataType) -> Kind:
    if isinstance(type, pa.BaseExtensionType):
        return _kind(type.storage_type)
    if types.is_dictionary(type):
        return _kind(type.value_type)
    if _is_list(type):
        numeric = types.is_null(type.value_type) or _kind(type.value_type) in ("float", "integer", "vector")
        return "vector" if numeric else "other"
    if _is_spark_vector(type):
        return "vector"
    if types.is_floating(type) or types.is_decimal(type):
        return "float"
    if types.is_integer(type) or types.is_boolean(type):
        return "integer"
    return "text" if _is_string(type) or "binary" in str(type).split("<")[0] else "other"


def _is_list(type: pa.DataType) -> bool:
    lists = pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType | pa.LargeListViewType
    return isinstance(type, lists) and not types.is_map(type)


def _is_string(type: pa.DataType) -> bool:
    return types.is_string(type) or types.is_large_string(type) or types.is_string_view(type)


def _is_spark_vector(type: pa.DataType) -> bool:
    return types.is_struct(type) and {field.name for field in type} == SPARK_VECTOR
