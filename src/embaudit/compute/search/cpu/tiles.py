"""One tile against another: the pairs that the error bound cannot rule out."""

from dataclasses import dataclass

import numpy as np

from embaudit.compute.points import squared_lengths
from embaudit.compute.runtime.resources import spans
from embaudit.compute.search.precision import Precision
from embaudit.compute.search.task import GroupedPoints

_CACHED_VALUES = 2**16

Pairs = tuple[np.ndarray, np.ndarray]  # rows of the left tile and of the right, ascending by the left


@dataclass(frozen=True)
class Tile:
    """Quantised points. A pair's `lower` (see `precision.py`) is its two biases less twice its product."""

    index: np.ndarray  # (points,) their numbers for the caller
    codes: np.ndarray  # (points, dims)
    error: np.ndarray  # (points,)
    bias: np.ndarray  # (points,) squared length less error
    groups: np.ndarray | None = None  # points of one group are never paired

    def __len__(self) -> int:
        return len(self.index)

    def pick(self, rows: np.ndarray | slice) -> "Tile":
        if isinstance(rows, np.ndarray) and len(rows) == len(self):
            return self
        groups = None if self.groups is None else self.groups[rows]
        return Tile(self.index[rows], self.codes[rows], self.error[rows], self.bias[rows], groups)


def make_tile(side: GroupedPoints, index: np.ndarray, centre: np.ndarray, precision: Precision) -> Tile:
    codes, lengths = np.empty((len(index), side.points.dims), precision.name), np.empty(len(index))
    points = side.points.subset(index)
    for part in spans(len(points), _CACHED_VALUES // points.dims):
        centred = points.take(part)
        centred -= centre
        codes[part], lengths[part] = centred, squared_lengths(centred)
    error = precision.error(lengths, precision.sum_error * np.sqrt(lengths) + points.tie_tolerance, points.dims)
    return Tile(index, codes, error, lengths - error, None if side.groups is None else side.groups[index])


class Scores:
    """The products of two tiles, less half of each column's bias: `lower` is the row's bias less twice the score."""

    def __init__(self, left: Tile, right: Tile) -> None:
        self.left, self.right = left, right
        self.dtype = left.codes.dtype
        self.scores = left.codes @ right.codes.T
        self.scores -= (right.bias / 2).astype(self.dtype)
        if left.groups is not None and right.groups is not None:
            np.putmask(self.scores, left.groups[:, None] == right.groups, -np.inf)

    def kth_lower(self, k: int) -> np.ndarray:
        """For each row, what k of its pairs do not exceed in `lower` plus twice the column's error; else infinity."""
        if len(self.right) < k:
            return np.full(len(self.left), np.inf)
        few = max(len(self.right) // max(120, 8 * k), 1)  # the best of each few columns stands for them all
        used = len(self.right) // few * few
        best = self.scores[:, :used].reshape(len(self.left), few, -1).max(axis=1)
        best -= self.right.error[:used].reshape(few, -1).max(axis=0).astype(self.dtype)
        best.partition(-k, axis=1)
        return self.left.bias - 2 * best[:, -k]

    def within(self, left_threshold: np.ndarray, right_threshold: np.ndarray | None = None) -> np.ndarray:
        """(left, right) whether each pair's `lower` is within the threshold of its row or, if given, of its column."""
        mask = self.scores >= self._as_scores(self.left.bias - left_threshold)[:, None]
        if right_threshold is not None:
            mask |= self.scores - self._as_scores(self.left.bias)[:, None] >= self._as_scores(-right_threshold)
        return mask

    def _as_scores(self, squares: np.ndarray) -> np.ndarray:
        """Never minus infinity, which a pair inside a group would reach."""
        return np.maximum(squares / 2, np.finfo(self.dtype).min).astype(self.dtype)

    def lower(self, pairs: Pairs) -> np.ndarray:
        return self.left.bias[pairs[0]] - 2 * self.scores[pairs]


def true_places(mask: np.ndarray) -> np.ndarray:
    """`np.flatnonzero`, several times quicker for a mask that is nearly empty: it is read eight places at a time."""
    flat = mask.reshape(-1)
    whole = len(flat) // 8 * 8
    words = flat[:whole].view(np.uint64)
    used = (words != 0).nonzero()[0]
    places = words[used].view(bool).nonzero()[0]
    found = used[places >> 3] << 3 | places & 7
    return found if whole == len(flat) else np.append(found, whole + np.flatnonzero(flat[whole:]))


def pairs_at(places: np.ndarray, columns: int) -> Pairs:
    """`np.divmod`, which is slower."""
    rows = places // columns
    return rows, places - rows * columns
