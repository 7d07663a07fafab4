"""Parquet, decoded a few megabytes at a time however large its row groups are."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

import pyarrow as pa
from pyarrow._parquet import FileMetaData, ParquetReader  # pyarrow.parquet would load every cloud file system

from embaudit.io.arrow import ArrowTable
from embaudit.io.limits import block_rows
from embaudit.io.table import File, Table

MOST_ROWS_IN_BATCH = 65_536
MOST_BYTES_AHEAD = 48 << 20  # of row groups that other threads decode before they are needed
PROBED_ROWS = 16


def open_table(file: File) -> Table:
    with _open(file) as parquet:
        schema, metadata, paths = parquet.schema_arrow, parquet.metadata, parquet.column_paths

    def batches(names: list[str]) -> Iterator[pa.RecordBatch]:
        wanted = set(names)
        return _batches(file, metadata, [leaf for leaf, path in enumerate(paths) if path[0] in wanted])

    return ArrowTable(file.path, schema, batches, metadata.num_rows)


def _batches(file: File, metadata: FileMetaData, columns: list[int]) -> Iterator[pa.RecordBatch]:
    groups = [group for group in range(metadata.num_row_groups) if metadata.row_group(group).num_rows]
    if not groups:
        return
    row_bytes = _row_bytes(file, metadata, columns, groups[0])
    sizes = [row_bytes * metadata.row_group(group).num_rows for group in groups]

    def decode(group: int) -> Iterator[pa.RecordBatch]:
        rows = min(MOST_ROWS_IN_BATCH, block_rows(row_bytes))
        with _open(file, metadata=metadata) as parquet:
            yield from parquet.iter_batches(rows, [group], columns, use_threads=False)

    def decode_whole(group: int) -> list[pa.RecordBatch]:
        return list(decode(group))

    threads = min(pa.cpu_count(), len(groups), MOST_BYTES_AHEAD // max([1, *sizes]) - 1)
    if threads < 2 or sum(sizes) > file.memory:
        for group in groups:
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


def _open(file: File, metadata: FileMetaData | None = None) -> closing[ParquetReader]:
    source = file.path if file.piped is None else pa.BufferReader(file.piped)
    reader = ParquetReader()
    reader.open(source, metadata=metadata, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True)
    return closing(reader)


def _row_bytes(file: File, metadata: FileMetaData, columns: list[int], group: int) -> int:
    """Judged from the first rows, since pyarrow aborts the process if asked about a damaged column chunk."""
    with _open(file, metadata=metadata) as parquet:
        first = next(parquet.iter_batches(PROBED_ROWS, [group], columns, use_threads=False))
    probed = first.get_total_buffer_size() // first.num_rows
    if not any(column.null_count for column in first.columns):
        return probed
    return max(probed, metadata.row_group(group).total_byte_size // metadata.row_group(group).num_rows)
