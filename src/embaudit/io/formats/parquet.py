"""Parquet, decoded a few megabytes at a time however large its row groups are."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from embaudit.io.arrow import ArrowTable
from embaudit.io.limits import block_rows
from embaudit.io.table import File, Table

MOST_ROWS_IN_BATCH = 65_536


def open_table(file: File) -> Table:
    with _open(file) as parquet:
        schema, metadata = parquet.schema_arrow, parquet.metadata

    def batches(columns: list[str]) -> Iterator[pa.RecordBatch]:
        with _open(file, metadata=metadata) as parquet:
            for group in range(metadata.num_row_groups):
                size = _batch_rows(metadata.row_group(group), set(columns))
                yield from parquet.iter_batches(size, [group], columns, use_threads=False)

    return ArrowTable(file.path, schema, batches, metadata.num_rows)


def _open(file: File, **options: Any) -> pq.ParquetFile:
    source = file.path if file.piped is None else pa.BufferReader(file.piped)
    return pq.ParquetFile(
        source, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True, **options
    )


def _batch_rows(group: pq.RowGroupMetaData, columns: set[str]) -> int:
    chunks = map(group.column, range(group.num_columns))
    values = sum(
        chunk.num_values
        for chunk in chunks
        if chunk.path_in_schema in columns or any(map(chunk.path_in_schema.startswith, columns))
    )
    return min(MOST_ROWS_IN_BATCH, block_rows(8 * values // max(1, group.num_rows)))
