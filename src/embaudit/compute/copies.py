"""Finding rows that are the same point, so that each is searched once however often it occurs."""

from dataclasses import replace

import numpy as np

from embaudit.compute.points import Points
from embaudit.compute.runs import count_in
from embaudit.compute.runtime.resources import Resources, spans

_PREFILTER_COLUMNS = 16
_LAST_BITS = 2**8  # of each value of a direction, which leaves 13 digits. Multiples of a float64 vector differ there.


def first_copies(points: Points, resources: Resources) -> np.ndarray:
    """(points,) the position of the first point that is the same. Under cosine, length does not count."""
    first = np.arange(len(points))
    # Most rows are told apart by a few columns, and are never read whole.
    unsure = first[_is_repeated(_hashes(points, _few_columns(points), resources))]
    while len(unsure):
        suspects = points.subset(unsure)
        _, leader, bucket = np.unique(_hashes(suspects, None, resources), True, True)
        matches = _are_equal(suspects, suspects.subset(leader[bucket]), resources)
        first[unsure[matches]] = unsure[leader[bucket[matches]]]
        unsure = unsure[~matches]
    return first


def first_exact_copies(points: Points, first: np.ndarray, resources: Resources) -> np.ndarray:
    """Narrow `first_copies` to rows that are stored alike."""
    if points.metric != "cosine":
        return first
    exact, repeated = np.arange(len(points)), np.flatnonzero(count_in(first, first) > 1)
    exact[repeated] = repeated[first_copies(replace(points.subset(repeated), metric="euclidean"), resources)]
    return exact


def has_copy_in(points: Points, others: Points, resources: Resources) -> np.ndarray:
    """The points that are the same as one of the others, going by a 64-bit hash of each."""
    ours, theirs = (_hashes(side, _few_columns(side), resources) for side in (points, others))
    unsure = np.flatnonzero(_is_among(ours, theirs))
    rivals = others.subset(_is_among(theirs, ours[unsure]))
    return unsure[_is_among(_hashes(points.subset(unsure), None, resources), _hashes(rivals, None, resources))]


def _few_columns(points: Points) -> np.ndarray:
    return np.linspace(0, points.dims - 1, min(points.dims, _PREFILTER_COLUMNS)).astype(int)


def _canonical(points: Points, part: slice, columns: np.ndarray | None = None) -> np.ndarray:
    """Values that are equal, bit for bit, for rows that are the same point."""
    rows = points.rows[part]
    values = points.values[rows] if columns is None else points.columns(rows, columns)
    canonical = values.astype(np.float64, order="C")
    if points.metric == "cosine":
        canonical /= points.peaks[rows, None]
        bits = canonical.view(np.int64)
        bits += _LAST_BITS // 2
        bits &= -_LAST_BITS
    return canonical + 0.0  # turns -0.0 into 0.0


def _hashes(points: Points, columns: np.ndarray | None, resources: Resources) -> np.ndarray:
    width = points.dims if columns is None else len(columns)
    multipliers = np.cumprod(np.full(width, 0x9E3779B97F4A7C15, np.uint64))

    def hash_block(part: slice) -> np.ndarray:
        bits = _canonical(points, part, columns).view(np.uint64)
        bits ^= bits >> np.uint64(32)
        bits *= multipliers
        bits ^= bits >> np.uint64(29)
        return bits.sum(axis=1)

    blocks = spans(len(points), 2**16 // width)
    return np.concatenate([np.empty(0, np.uint64), *resources.map(hash_block, blocks)])


def _is_repeated(keys: np.ndarray) -> np.ndarray:
    ordered = np.sort(keys)
    return _is_among(keys, ordered[1:][ordered[1:] == ordered[:-1]])


def _is_among(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`np.isin`, which would sort both sides twice over."""
    if not len(others := np.sort(others)):
        return np.zeros(len(keys), bool)
    return others.take(np.searchsorted(others, keys), mode="clip") == keys


def _are_equal(left: Points, right: Points, resources: Resources) -> np.ndarray:
    def compare(part: slice) -> np.ndarray:
        return (_canonical(left, part) == _canonical(right, part)).all(axis=1)

    return np.concatenate(resources.map(compare, left.blocks()))
