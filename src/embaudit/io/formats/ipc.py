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
        # pyarrow copies a choice of columns out of the map, so one is made only where it leaves the bulk behind.
        lists = {name for name, kind in table.fields.items() if kind == "vector"}
        is_bulk = (lists and lists <= set(columns)) or len(columns) > len(schema) / 2 > 4
        chosen = [] if is_bulk else sorted(map(schema.get_field_index, columns))
        options = pa.ipc.IpcReadOptions(included_fields=chosen)
        with source() as mapped:
            reader = open_reader(mapped, options=options)
            for batch in map(reader.get_batch, range(reader.num_record_batches)) if has_footer else reader:
                batch = batch.select(columns)
                batch.validate(full=True)  # the reader trusts the file's offsets
                yield batch

    table = ArrowTable(file.path, schema, batches)
    return table
