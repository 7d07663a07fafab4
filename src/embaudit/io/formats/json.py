"""JSON Lines, streamed, and JSON documents in the shapes that pandas and embedding services write."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.json

from embaudit.errors import InputError
from embaudit.io import names
from embaudit.io.arrow import ArrowTable
from embaudit.io.formats import text
from embaudit.io.limits import BLOCK_BYTES, MAX_JSON_BYTES, MAX_NESTING
from embaudit.io.matrix import rows_from
from embaudit.io.memory import table_of_records, table_of_value
from embaudit.io.table import Block, File, Table

SAMPLE_LINES = 1000


def open_table(file: File) -> Table:
    with text.open_stream(file) as stream:
        start = stream.read(BLOCK_BYTES)
    is_list = start[text.mark_length(start) :].lstrip().startswith(b"[")
    if (re.search(r"\.(jsonl|ndjson)", file.path.lower()[-12:]) and not is_list) or _has_value_on_each_line(start):
        return JsonLines(file)
    return _document_table(_parse(text.decode(_whole(file))), file.path)


class JsonLines(Table):
    """Arrow parses lines that keep the types of the first ones, and Python parses any others."""

    def __init__(self, file: File) -> None:
        self.file, self.name = file, file.path
        lines = next(filter(bytes.strip, text.whole_lines(file)), b"").split(b"\n", SAMPLE_LINES)
        self.sample = _values(b"\n".join(lines[:SAMPLE_LINES]), 0)
        self.named = any(isinstance(value, dict) for value in self.sample)
        self.fields = self._python_table(self.sample, ()).fields
        self.schema = _schema(self.sample) if self.named else None

    def _blocks(self, vector: Sequence[str], columns: Sequence[str]) -> Iterator[Block]:
        needed = [*vector, *columns]
        line = row = 0
        for lines in text.whole_lines(self.file):
            table = self._arrow_table(lines, needed) or self._python_table(_values(lines, line), needed)
            with rows_from(row):
                for block in table._blocks(vector, columns):
                    row += 0 if block.vectors is None else len(block.vectors)
                    yield block
            line += lines.count(b"\n")

    def _arrow_table(self, lines: bytes, needed: Sequence[str]) -> Table | None:
        if self.schema is None or not lines.startswith(b"{") or re.search(rb"\n[^{]", lines):
            return None
        tops = {*needed, *(name.split(".")[0] for name in needed)}
        schema = pa.schema([field for field in self.schema if field.name in tops])
        options = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
        try:
            parsed = pyarrow.json.read_json(pa.BufferReader(text.in_arrow_memory(lines)), parse_options=options)
        except pa.ArrowInvalid:
            return None
        table = ArrowTable(self.name, schema, lambda _: parsed.to_batches())
        return table if table.fields.keys() >= set(needed) else None

    def _python_table(self, values: list[Any], needed: Sequence[str]) -> Table:
        if not self.named:
            return table_of_value(values, self.name)
        if not all(isinstance(value, dict) for value in values):
            raise InputError("has lines that are objects and lines that are not. Give every row the same form.")
        return table_of_records(values, self.name, needed)


def _has_value_on_each_line(start: bytes) -> bool:
    first, _, rest = start.lstrip().partition(b"\n")
    try:
        return bool(rest.strip()) and json.loads(first) is not None
    except (ValueError, RecursionError):
        return False


def _whole(file: File) -> bytes:
    data = bytearray()
    with text.open_stream(file) as stream:
        while more := stream.read(BLOCK_BYTES):
            data += more
            if len(data) > MAX_JSON_BYTES:
                raise InputError(f"is over the limit of {MAX_JSON_BYTES >> 30} GB for JSON. Use JSON Lines.")
    return bytes(data)


def _values(lines: bytes, before: int) -> list[Any]:
    return [
        _parse(line, before + place)
        for place, line in enumerate(re.split("\r\n?|\n", text.decode(lines)))
        if line.strip()
    ]


def _parse(source: str, lines_before: int = 0) -> Any:
    try:
        return json.loads(source)
    except json.JSONDecodeError as error:
        raise InputError(
            f"is not valid JSON at line {lines_before + error.lineno:,}, column {error.colno:,}: "
            f"{error.msg}. "
            "Correct that line or, if the file was cut short, save it again."
        ) from error
    except RecursionError as error:
        raise InputError(f"is nested more than {MAX_NESTING} levels deep.") from error


def _schema(records: list[dict[str, Any]]) -> list[pa.Field]:
    """Arrow's types for the keys. Left to itself, it would read a label such as 2024-01-01 as a time."""
    simple = {
        str: pa.string(),
        bool: pa.bool_(),
        int: pa.int64(),
        float: pa.float64(),
        list: pa.list_(pa.float64()),
    }
    fields = []
    for key in dict.fromkeys(key for record in records for key in record):
        values = [record[key] for record in records if record.get(key) is not None]
        found = set(map(type, values))
        if found == {dict}:
            fields.append(pa.field(key, pa.struct(_schema(values))))
        elif key.isprintable():
            fields.append(pa.field(key, simple[float if float in found else next(iter(found - {dict}), str)]))
    return fields


def _document_table(document: Any, name: str) -> Table:
    if isinstance(document, dict) and document:
        document = _unwrapped(document)
    if not isinstance(document, dict | list):
        raise InputError("holds a single value, not rows.")
    return table_of_value(document, name)


def _unwrapped(document: dict[str, Any]) -> Any:
    """Records or columns, from each of pandas' orients and from a wrapper such as `{"data": [...]}`."""
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
    if all(isinstance(value, dict) for value in document.values()):
        inner = list(dict.fromkeys(key for value in document.values() for key in value))
        if all(value.keys() == set(inner) for value in document.values()) and _are_columns(list(document), inner):
            return [{**_id(key), **{name: each[key] for name, each in document.items()}} for key in inner]
        if _are_columns(inner, list(document)):
            return [{**_id(key), **record} for key, record in document.items()]
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    records = [value for value in lists.values() if isinstance(value[0], dict)]
    has_vectors = any(isinstance(value[0], list) for value in lists.values())
    return records[0] if len(records) == 1 and not has_vectors else document


def _are_columns(these: list[str], those: list[str]) -> bool:
    ours, theirs = (bool(names.usual(keys, [*names.VECTOR, *names.LABEL])) for keys in (these, those))
    return ours if ours != theirs else len(these) <= len(those)


def _id(key: str) -> dict[str, str]:
    return {"index" if key.isdigit() else "key": key}
