"""Arrow files and streams: Feather, polars' `write_ipc` and Hugging Face's `save_to_disk`."""

from collections.abc import Iterator

import pyarrow as pa

from embaudit.io.arrow import ArrowTable
from embaudit.io.table import File, Table


def open_table(file: File) -> Table:
    with file.open() as stream:
        has_footer = stream.read(6) == b"ARROW1"
    open_reader = pa.ipc.open_file if has_footer else pa.ipc.open_stream

    def source() -> pa.NativeFile:
        return pa.memory_map(file.path) if file.piped is None else pa.BufferReader(file.piped)

    with source() as mapped:
        schema = open_reader(mapped).schema

    def batches(columns: list[str]) -> Iterator[pa.RecordBatch]:
        options = pa.ipc.IpcReadOptions(included_fields=sorted(map(schema.get_field_index, columns)))
        with source() as mapped:
            reader = open_reader(mapped, options=options)
            for batch in map(reader.get_batch, range(reader.num_record_batches)) if has_footer else reader:
                batch.validate(full=True)  # the reader trusts the file's offsets
                yield batch

    return ArrowTable(file.path, schema, batches)
