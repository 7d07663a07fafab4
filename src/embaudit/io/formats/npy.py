"""NumPy's `.npy`, mapped into memory."""

import math
import threading
from typing import IO, NamedTuple

import numpy as np
from numpy.lib import format as npy_format

from embaudit.errors import InputError
from embaudit.io.arrays import ArrayTable, Stored, kind_of, table_of_array
from embaudit.io.formats.npy_objects import read_objects
from embaudit.io.matrix import BFLOAT16, from_bfloat16
from embaudit.io.table import File, Table

_PARSING = threading.Lock()  # a header is a Python literal, and in 3.11 two threads that parse at once can both fail


class Header(NamedTuple):
    offset: int  # of the first value
    dtype: np.dtype
    shape: tuple[int, ...]
    fortran: bool


def open_table(file: File) -> Table:
    with file.open() as stream:
        header = read_header(stream, file.size())
        array = read_objects(stream) if header.dtype.hasobject else None
    if array is not None or header.dtype.names:
        return table_of_array(file.path, file.array(*header) if array is None else array)
    # Mapped only while it is read, since each map holds a file open and shards can be thousands.
    stored = Stored(header.shape, kind_of(header.shape, header.dtype), lambda: [file.array(*header)])
    if header.dtype == BFLOAT16:
        stored = Stored.converted(header.shape, lambda: file.array(*header), from_bfloat16)
    return ArrayTable(file.path, {"array": stored}, named=False)


def read_header(stream: IO[bytes], size: int) -> Header:
    """Read up to the values, and check that `size` bytes are just enough to hold them."""
    try:
        major, _ = npy_format.read_magic(stream)
    except ValueError:
        raise InputError(
            "has no NumPy header, so its type and shape are unknown. np.memmap and tofile write bare bytes: "
            "use np.save, or np.lib.format.open_memmap."
        ) from None
    read = npy_format.read_array_header_1_0 if major == 1 else npy_format.read_array_header_2_0
    with _PARSING:
        shape, fortran, dtype = read(stream)
    header = Header(stream.tell(), dtype, shape, fortran)
    if dtype.hasobject:
        return header
    needed, held = math.prod(shape) * dtype.itemsize, size - header.offset
    if min(shape, default=0) < 0 or not dtype.itemsize:
        raise InputError(f"is damaged: its header gives shape {shape} and type {dtype}. Save it again.")
    if held < needed:
        raise InputError(
            f"is cut short: shape {shape} needs {needed:,} bytes, and it has {held:,}. Save or copy it again."
        )
    if held > needed:
        raise InputError(
            f"has {held - needed:,} bytes after its array of shape {shape}, as when np.save is called "
            "several times on one file. Save one array, or a folder of shards."
        )
    return header
