"""What it takes to write arithmetic once, for numpy arrays on the host and torch tensors on a device."""

import sys
from typing import Any

import numpy as np

Array = Any  # of either kind


def is_tensor(array: Array) -> bool:
    return hasattr(array, "is_cuda")


def namespace(array: Array) -> Any:
    """numpy or torch. Keep to the functions and keywords that both have."""
    return sys.modules["torch"] if is_tensor(array) else np


def as_type(array: Array, name: str) -> Array:
    """It is copied only if it has to be."""
    if is_tensor(array):
        return array.to(getattr(namespace(array), name))
    return array.astype(name, order="C", copy=False)


def largest_magnitudes(rows: Array) -> Array:
    """Of each row, or NaN if it has one. numpy finds where that is in half the time that it takes to find what."""
    if is_tensor(rows):
        return rows.abs().amax(axis=1)
    magnitudes = np.abs(rows)
    return magnitudes[np.arange(len(rows)), magnitudes.argmax(axis=1)]


def sort(values: Array) -> Array:
    """A line of values in ascending order. On the host they are sorted in place."""
    if is_tensor(values):
        return values.sort().values
    values.sort()
    return values


def product(left: Array, right: Array) -> Array:
    """`left @ right.T`. On a device it must be float64, and is spot-checked."""
    if not is_tensor(left):
        return left @ right.T
    from embaudit.compute.runtime.products import checked_product

    return checked_product(left, right)
