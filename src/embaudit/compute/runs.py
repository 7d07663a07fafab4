"""Arithmetic on arrays that are laid out in runs."""

import numpy as np


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`range(start, start + count)` for each pair, end to end."""
    return np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())


def joint_codes(major: np.ndarray, minor: np.ndarray) -> np.ndarray:
    """Number the distinct pairs of codes, in sorted order."""
    return np.unique(major.astype(np.int64) * (minor.max(initial=0) + 1) + minor, return_inverse=True)[1]


def run_starts(keys: np.ndarray) -> np.ndarray:
    """Where each run of equal keys begins."""
    return np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])


def run_sums(rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The sum of each run of rows. `reduceat` would walk down the columns, many times slower."""
    ends = np.append(starts[1:], len(rows))
    if len(starts) * 500 > rows.size:
        return np.add.reduceat(rows, starts)
    return np.array([rows[start:end].sum(axis=0) for start, end in zip(starts, ends, strict=True)])


def count_in(keys: np.ndarray, among: np.ndarray) -> np.ndarray:
    """How often each key occurs among other keys. All are small whole numbers."""
    return np.bincount(among, minlength=keys.max(initial=0) + 1)[keys]
