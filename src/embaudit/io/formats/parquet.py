"""Parquet, decoded a few megabytes at a time however large its row groups are."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import starmap

import numpy as np
import pyarrow as pa
from pyarrow._parquet import FileMetaData, ParquetReader  # pyarrow.parquet would load every cloud file system

from embaudit.io.arrow import ArrowTable
from embaudit.io.limits import block_rows
from embaudit.io.spill import Spill
from embaudit.io.table import File, Table

MOST_ROWS_IN_BATCH = 65_536
MOST_BYTES_AHEAD = 48 << 20  # of row groups that other threads decode before they are needed
PROBED_ROWS = 16
COLUMNS_AT_ONCE = 32


def open_table(file: File) -> Table:
    with _open(file) as parquet:
        schema, metadata, paths = parquet.schema_arrow, parquet.metadata, parquet.column_paths

    def batches(names: list[str]) -> Iterator[pa.RecordBatch]:
        wanted = set(names)
        leaves = [leaf for leaf, path in enumerate(paths) if path[0] in wanted]
        plain = {field.name for field in schema if pa.types.is_primitive(field.type)}
        return _batches(file, metadata, leaves, [leaf for leaf in leaves if paths[leaf][0] in plain])

    return ArrowTable(file.path, schema, batches, metadata.num_rows)


def _batches(file: File, metadata: FileMetaData, columns: list[int], plain: list[int]) -> Iterator[pa.RecordBatch]:
    """`plain` are those of the columns that hold one number a row."""
    groups = [group for group in range(metadata.num_row_groups) if metadata.row_group(group).num_rows]
    if not groups:
        return
    row_bytes = _row_bytes(file, metadata, columns, groups[0])
    sizes = [row_bytes * metadata.row_group(group).num_rows for group in groups]

    def decode(group: int, columns: list[int] = columns) -> Iterator[pa.RecordBatch]:
        rows = min(MOST_ROWS_IN_BATCH, block_rows(row_bytes))
        with _open(file, metadata=metadata) as parquet:
            yield from parquet.iter_batches(rows, [group], columns, use_threads=False)

    def decode_whole(group: int) -> list[pa.RecordBatch]:
        return list(decode(group))

    threads = min(pa.cpu_count(), len(groups), MOST_BYTES_AHEAD // max([1, *sizes]) - 1)
    if threads < 2 or sum(sizes) > file.memory:
        for group, size in zip(groups, sizes, strict=True):
            if size > file.memory and len(plain) > COLUMNS_AT_ONCE:
                yield from _in_slabs(partial(decode, group), plain, sorted({*columns} - {*plain}))
            else:
                yield from decode(group)
        return
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[list[pa.RecordBatch]]] = deque()
        for group in groups:
            ahead.append(pool.submit(decode_whole, group))
            if len(ahead) > threads:
                yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()


def _in_slabs(
    decode: Callable[[list[int]], Iterator[pa.RecordBatch]], plain: list[int], others: list[int]
) -> Iterator[pa.RecordBatch]:
    """Decoding takes megabytes for each column, so a wide row group goes through a file, some columns at a time."""
    byte, slabs, end = np.dtype(np.uint8), [], 0
    with closing(Spill()) as spill:
        for first in range(0, len(plain), COLUMNS_AT_ONCE):
            places = []
            for batch in decode(plain[first : first + COLUMNS_AT_ONCE]):
                data = np.frombuffer(batch.serialize(), byte)
                spill.write(data[None], byte)
                places.append(slice(end, end := end + len(data)))
            slabs.append((batch.schema, places))
        stored = spill.mapped(byte, (1, end))[0]

    def read(schema: pa.Schema, places: list[slice]) -> Iterator[pa.RecordBatch]:
        return (pa.ipc.read_record_batch(pa.py_buffer(stored[place]), schema) for place in places)

    for parts in zip(*starmap(read, slabs), *([decode(others)] if others else []), strict=True):
        arrays = [column for part in parts for column in part.columns]
        yield pa.RecordBatch.from_arrays(arrays, [name for part in parts for name in part.schema.names])


def _open(file: File, metadata: FileMetaData | None = None) -> closing[ParquetReader]:
    source = file.path if file.piped is None else pa.BufferReader(file.piped)
    reader = ParquetReader()
    reader.open(source, metadata=metadata, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True)
    return closing(reader)


def _row_bytes(file: File, metadata: FileMetaData, columns: list[int], group: int) -> int:
    """Judged from the first rows, since pyarrow aborts the process if asked about a damaged column chunk."""
    some = columns[:COLUMNS_AT_ONCE]
    with _open(file, metadata=metadata) as parquet:
        first = next(parquet.iter_batches(PROBED_ROWS, [group], some, use_threads=False))
    probed = first.get_total_buffer_size() * len(columns) // (len(some) * first.num_rows)
    if not any(column.null_count for column in first.columns):
        return probed
    return max(probed, metadata.row_group(group).total_byte_size // metadata.row_group(group).num_rows)
