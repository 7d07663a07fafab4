"""Gathering a table's blocks into one array, in memory or in a temporary file."""

from collections.abc import Sequence

import numpy as np

from embaudit.errors import InputError
from embaudit.io.matrix import check_dims, nullable, ragged
from embaudit.io.spill import Spill
from embaudit.io.table import Column, Table, reading


def read_vectors(
    table: Table, vector: Sequence[str], columns: Sequence[str] = (), spill_over: int | None = None
) -> tuple[np.ndarray, dict[str, Column]]:
    """The vectors and some columns, in one pass."""
    parts: dict[str, list[Column]] = {name: [] for name in columns}
    gathered = _Gatherer(table, spill_over)
    with reading(table.name):
        try:
            for block in table.blocks(vector, list(parts)):
                if block.vectors is not None and len(block.vectors):
                    gathered.add(block.vectors)
                for name, column in block.columns.items():
                    parts[name].append(column)
            return gathered.finish(), {name: Column.concatenate(each) for name, each in parts.items()}
        finally:
            gathered.close()


def read_columns(table: Table, columns: Sequence[str]) -> dict[str, Column]:
    columns = list(dict.fromkeys(columns))
    blocks = list(table.blocks((), columns)) if columns else []
    with reading(table.name):
        return {
            name: Column.concatenate([block.columns[name] for block in blocks if name in block.columns])
            for name in columns
        }


class _Gatherer:
    """Keeps a lone block as it is, and copies several into a store of a type that holds them all."""

    def __init__(self, table: Table, spill_over: int | None) -> None:
        self.table = table
        self.spill_over = spill_over
        self.rows = 0
        self.dims = 0
        self.first: np.ndarray | None = None
        self.store: _Store | None = None

    def add(self, block: np.ndarray) -> None:
        rows, dims = block.shape
        check_dims(dims)
        if dims and self.dims and dims != self.dims:
            raise ragged(self.rows, dims, self.dims)
        if dims and not self.rows:
            self.dims, self.first = dims, block
        elif dims or self.dims:
            if not self.dims:  # only null rows so far
                self.dims = dims
                self._write(self._null_rows(self.rows, block.dtype))
            self._store_first()
            self._write(block if dims else self._null_rows(rows, self._stored().dtype))
        self.rows += rows

    def finish(self) -> np.ndarray:
        if not self.rows:
            raise InputError("is empty: it has no rows of vectors.")
        if not self.dims:
            raise InputError(f"all {self.rows:,} of its vectors are null or empty.")
        first = self.first
        if first is not None and _is_ready(first) and (self.table.in_memory or self._may_stay(first)):
            return first
        self._store_first()
        if spill := self._stored().spill:
            self.table.findings += spill.findings()
        return self._stored().array()

    def close(self) -> None:
        if self.store:
            self.store.close()

    def _may_stay(self, block: np.ndarray) -> bool:
        return isinstance(block, np.memmap) or not self._too_large(block.nbytes)

    def _stored(self) -> "_Store":
        assert self.store is not None
        return self.store

    def _store_first(self) -> None:
        if self.first is not None:
            first, self.first = self.first, None
            self._write(first)

    def _null_rows(self, rows: int, dtype: np.dtype) -> np.ndarray:
        return np.broadcast_to(np.array(np.nan, nullable(dtype)), (rows, self.dims))

    def _too_large(self, size: int) -> bool:
        return self.spill_over is not None and size > self.spill_over

    def _write(self, block: np.ndarray) -> None:
        old = self.store
        dtype = _native(block.dtype if old is None else np.promote_types(old.dtype, block.dtype))
        rows = max(self.table.rows or 0, len(block) + (old.rows if old else 0))
        on_disk = self._too_large(rows * self.dims * dtype.itemsize)
        if old is None or dtype != old.dtype or on_disk != (old.spill is not None):
            self.store = _Store(dtype, self.dims, rows, on_disk)
            if old:
                self.store.append(old.array())
                old.close()
        self._stored().append(block)


class _Store:
    """Rows of one type, appended to an array that grows in place or to an unlinked file."""

    def __init__(self, dtype: np.dtype, dims: int, capacity: int, on_disk: bool) -> None:
        self.dtype, self.dims, self.rows = dtype, dims, 0
        self.memory = np.empty((0 if on_disk else capacity, dims), dtype)
        self.spill = Spill() if on_disk else None

    def append(self, block: np.ndarray) -> None:
        end = self.rows + len(block)
        if self.spill is None:
            if end > len(self.memory):
                self.memory.resize((end + end // 8, self.dims), refcheck=False)
            self.memory[self.rows : end] = block
        else:
            self.spill.write(block, self.dtype)
        self.rows = end

    def array(self) -> np.ndarray:
        if self.spill:
            return self.spill.mapped(self.dtype, (self.rows, self.dims))
        self.memory.resize((self.rows, self.dims), refcheck=False)
        return self.memory

    def close(self) -> None:
        if self.spill:
            self.spill.close()


def _native(dtype: np.dtype) -> np.dtype:
    """The nearest type that numpy and torch both compute with."""
    return np.dtype(np.float64) if dtype.itemsize > 8 else dtype.newbyteorder("=")


def _is_ready(block: np.ndarray) -> bool:
    return block.dtype == _native(block.dtype) and block.flags.c_contiguous and block.flags.aligned
