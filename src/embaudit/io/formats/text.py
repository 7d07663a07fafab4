"""The bytes of a text file, compressed or not, in pieces that end where a line does."""

import codecs
from collections.abc import Iterator

import pyarrow as pa

from embaudit.errors import InputError
from embaudit.io.limits import BLOCK_BYTES, MAX_LINE_BYTES
from embaudit.io.table import File


def open_stream(file: File, skip: int = 0) -> pa.NativeFile:
    stream = pa.input_stream(file.path if file.piped is None else in_arrow_memory(file.piped), file.compression)
    stream.read(skip)
    return stream


def in_arrow_memory(data: bytes) -> pa.Buffer:
    """A copy. An Arrow thread that lets go of Python's own bytes while Python exits aborts the process."""
    buffer = pa.allocate_buffer(len(data))
    memoryview(buffer).cast("B")[:] = data
    return buffer


def whole_lines(file: File, skip: int = 0) -> Iterator[bytes]:
    rest = b""
    with open_stream(file, skip) as stream:
        while data := stream.read(BLOCK_BYTES):
            end = (data.rfind(b"\n") + 1) or (data.rfind(b"\r") + 1)
            if len(rest) + (data.find(b"\n") if end else len(data)) > MAX_LINE_BYTES:
                raise InputError(
                    f"has a line over the limit of {MAX_LINE_BYTES >> 20} MB. Put each row on its own line."
                )
            if end:
                yield rest + data[:end]
            rest = data[end:] if end else rest + data
    if rest:
        yield rest


def decode(data: bytes) -> str:
    try:
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    raise InputError("is not UTF-8 text. Save it with the UTF-8 encoding (in Excel, as 'CSV UTF-8').")


def mark_length(data: bytes) -> int:
    return len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
