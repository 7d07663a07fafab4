"""Arrays and Python rows as a matrix with one vector to a row."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from embaudit.errors import InputError
from embaudit.io.limits import MAX_DIMS


def matrix_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """Rows and dimensions, once spare axes of length one are gone."""
    if len(shape) < 2:
        if shape == (0,):
            return 0, 0
        raise InputError(f"has shape {shape}, but vectors need two axes: rows and dimensions.")
    axes = list(shape)
    while len(axes) > 2 and 1 in axes:
        axes.remove(1)
    if len(axes) > 2:
        raise not_pooled(f"shape {shape}")
    check_dims(axes[1])
    return axes[0], axes[1]


def check_dims(dims: int) -> None:
    if dims > MAX_DIMS:
        raise InputError(f"has {dims:,} dimensions, over the limit of {MAX_DIMS:,}. Is it transposed?")


def not_pooled(what: str) -> InputError:
    return InputError(
        f"has {what}: several vectors for each row, such as one for each token. "
        "Pool them into one, for example with a mean. If they are batches of rows, concatenate them."
    )


class RowError(InputError):
    """A fault in one row, which is counted from 0 in its block until `rows_from` places the block."""

    def __init__(self, row: int, fault: str) -> None:
        super().__init__(f"row {row:,} {fault}")
        self.row, self.fault = row, fault


@contextmanager
def rows_from(first_row: int) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise RowError(first_row + error.row, error.fault) from None


def ragged(row: int, length: int, dims: int) -> InputError:
    fault = f"has {length:,} values, but earlier rows have {dims:,}. Every vector must have the same length."
    return RowError(row, fault)


def as_matrix(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind in "OUST":
        return stack_rows(array)
    if array.dtype.kind not in "biuf":
        raise InputError(f"holds values of type {array.dtype}, but vectors must be real numbers.")
    shape = matrix_shape(array.shape)
    array = array if array.shape == shape else array.reshape(shape)
    return array.view(np.uint8) if array.dtype.kind == "b" else array


def stack_rows(rows: Sequence[Any] | np.ndarray) -> np.ndarray:
    """A matrix from rows that are lists, arrays, text or null."""
    if any(isinstance(row, str) for row in rows):
        from embaudit.io.vector_text import parse_strings

        return parse_strings(rows)
    present: dict[int, np.ndarray] = {}
    dims = 0
    for place, row in enumerate(rows):
        if row is None or (isinstance(row, float) and math.isnan(row)):
            continue
        vector = _vector(row, place)
        if not len(vector):
            continue
        if dims and len(vector) != dims:
            raise ragged(place, len(vector), dims)
        dims = len(vector)
        present[place] = vector
    if not present:
        return np.empty((len(rows), 0), np.float32)
    return with_null_rows(as_matrix(np.stack(list(present.values()))), np.array(list(present)), len(rows))


def with_null_rows(present: np.ndarray, places: np.ndarray, rows: int) -> np.ndarray:
    """`present` at its places among so many rows, the rest being NaN."""
    if len(present) == rows:
        return present
    matrix = np.full((rows, present.shape[1]), np.nan, nullable(present.dtype))
    matrix[places] = present
    return matrix


def nullable(dtype: np.dtype) -> np.dtype:
    """A type that holds the same values, and NaN."""
    return dtype if dtype.kind == "f" else np.promote_types(dtype, np.float32)


def _vector(row: Any, number: int) -> np.ndarray:
    try:
        vector = np.asarray(row)
        if vector.dtype.kind in "OU":
            vector = vector.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        vector = np.asarray("")
    if vector.dtype.kind not in "biuf" or not vector.ndim:
        raise RowError(number, "is not a list of numbers, so it is not a vector.")
    if vector.ndim > 1 and vector.size not in vector.shape:
        raise not_pooled(f"shape {vector.shape} in a row")
    return vector.reshape(-1)
