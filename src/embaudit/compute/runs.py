"""Arithmetic on arrays that are laid out in runs."""

import numpy as np

from embaudit.compute.arrays import Array, is_tensor


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`range(start, start + count)` for each pair, end to end."""
    return np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())


def renumbered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique(keys, return_inverse=True)` of whole numbers, with no sort where they span a small range."""
    if not keys.size or keys.min() < 0 or (highest := int(keys.max())) > 8 * keys.size:
        return np.unique(keys, return_inverse=True)
    present, numbers = np.zeros(highest + 1, bool), np.empty(highest + 1, np.int64)
    present[keys] = True
    distinct = np.flatnonzero(present)
    numbers[distinct] = np.arange(len(distinct))
    return distinct, numbers[keys]


def first_places(codes: np.ndarray) -> np.ndarray:
    """Where each of these `renumbered` codes first occurs."""
    first = np.full(codes.max(initial=-1) + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first


def stable_order(codes: np.ndarray) -> np.ndarray:
    """A stable `argsort` of whole numbers. numpy sorts those of 16 bits by radix, ten times as fast."""
    fits = codes.min(initial=0) >= 0 and codes.max(initial=0) < 2**16
    return np.argsort(codes.astype(np.uint16) if fits else codes, kind="stable")


def joint_codes(major: np.ndarray, minor: np.ndarray) -> np.ndarray:
    """Number the distinct pairs of codes, in sorted order."""
    return renumbered(major.astype(np.int64) * (minor.max(initial=0) + 1) + minor)[1]


def run_starts(keys: np.ndarray) -> np.ndarray:
    """Where each run of equal keys begins."""
    return np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])


def run_sums(rows: Array, starts: np.ndarray) -> Array:
    """The sum of each run of rows. `reduceat` would walk down the columns, many times slower."""
    ends = np.append(starts[1:], len(rows))
    if is_tensor(rows):
        from embaudit.compute.runtime.products import checked_run_sums

        return checked_run_sums(rows, starts, ends)
    sums, longer = rows[starts], np.flatnonzero(ends - starts > 1)
    if len(longer) * 500 > rows.size:
        return np.add.reduceat(rows, starts)
    for run in longer.tolist():
        rows[starts[run] : ends[run]].sum(axis=0, out=sums[run])
    return sums


def count_in(keys: np.ndarray, among: np.ndarray) -> np.ndarray:
    """How often each key occurs among other keys. All are small whole numbers."""
    return np.bincount(among, minlength=keys.max(initial=0) + 1)[keys]


def earlier_equals(keys: np.ndarray) -> np.ndarray:
    """For each key, how many before it are the same. Sorting by this takes one of each in turn."""
    order = stable_order(keys)
    counts = np.empty(len(keys), np.int64)
    counts[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return counts


def order_in_runs(values: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each run in turn, the positions of its finite values in ascending order.

    Runs of about one length are sorted as the rows of a matrix, which is several times quicker than one long sort.
    """
    order, firsts = np.empty(counts.sum(), np.int64), np.cumsum(counts) - counts
    sizes = np.frexp(np.maximum(counts - 1, 8))[1]
    for size in np.flatnonzero(np.bincount(sizes)):
        runs = np.flatnonzero(sizes == size)
        filled = np.arange(counts[runs].max()) < counts[runs, None]
        padded = np.full(filled.shape, np.inf)
        padded[filled] = values[ranges(starts[runs], counts[runs])]
        order[ranges(firsts[runs], counts[runs])] = (padded.argsort(axis=1) + starts[runs, None])[filled]
    return order


def components(starts: np.ndarray, ends: np.ndarray, count: int) -> np.ndarray:
    """For each node, the lowest that it is linked to by any path. SciPy's import would cost more than this does."""
    roots = np.arange(count)
    while len(starts):
        np.minimum.at(roots, np.maximum(starts, ends), np.minimum(starts, ends))
        while not np.array_equal(roots, higher := roots[roots]):
            roots = higher
        apart = roots[starts] != roots[ends]
        starts, ends = roots[starts[apart]], roots[ends[apart]]
    return roots
