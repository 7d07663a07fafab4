"""Sparse rows made dense, a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from embaudit.errors import InputError
from embaudit.io.arrays import Stored
from embaudit.io.limits import block_rows
from embaudit.io.matrix import matrix_shape


def stored_sparse(matrix: Any) -> Stored:
    """Any of SciPy's sparse matrices."""
    if hasattr(matrix, "check_format"):
        matrix.check_format()  # converting trusts the indices
    rows = matrix.tocsr()
    return stored_csr(rows.shape, lambda: (rows.data, rows.indices, rows.indptr))


def stored_csr(shape: Sequence[int] | np.ndarray, parts: Callable[[], tuple[Any, Any, Any]]) -> Stored:
    """`parts` gives the values, the dimension of each and where each row starts."""
    lengths = tuple(map(int, shape))

    def pieces() -> Iterator[np.ndarray]:
        values, places, starts = parts()
        rows, dims = matrix_shape(lengths)
        if len(starts) != rows + 1:
            raise InputError("is damaged: a sparse matrix's rows do not match its shape. Save it again.")
        return dense_blocks(values, places, starts[:], dims)

    return Stored(lengths, "vector", pieces)


def dense_blocks(values: Any, places: Any, starts: np.ndarray, dims: int) -> Iterator[np.ndarray]:
    step = block_rows(dims * values.dtype.itemsize)
    for first in range(0, len(starts) - 1, step):
        bounds = starts[first : first + step + 1]
        part = slice(int(bounds[0]), int(bounds[-1]))
        counts, columns = np.diff(bounds), places[part]
        if (counts < 0).any() or counts.sum() != len(columns) or ((columns < 0) | (columns >= dims)).any():
            raise InputError(f"a sparse vector has an index outside its {dims:,} dimensions.")
        block = np.zeros((len(counts), dims), values.dtype)
        np.add.at(block, (np.repeat(np.arange(len(counts)), counts), columns), values[part])
        yield block
