"""The candidates of one tile of queries, and the bound on each query that tightens as they arrive."""

import threading

import numpy as np

from embaudit.compute.precision import Precision

_DROPPED_BITS = 16  # of a float64, to make room for the row number in one sortable key
_VALUE_BITS = 63 - _DROPPED_BITS
MOST_ROWS = 2**_DROPPED_BITS


class Shortlist:
    """Holds, for each row, every pair seen whose `low` is within its `reach`.

    A row with more than `capacity` such pairs is given up, with a reach of minus infinity.
    """

    def __init__(self, slack: np.ndarray, k: int, capacity: int, precision: Precision, dims: int) -> None:
        self.slack, self.k, self.capacity = slack, k, capacity
        self.stretch, self.caution = precision.stretch, precision.caution(dims)
        self.reach = np.full(len(slack), np.inf)
        empty = np.empty(0, np.int32)
        self._parts = [(empty, empty, np.empty(0), np.empty(0))]
        self._held, self._tighten_at = 0, 2 * k * len(slack)
        self._lock = threading.Lock()

    def bound(self, kth_low: np.ndarray, other_slack: float) -> None:
        """Take note that each row has k pairs with no more than this `low`."""
        with self._lock:
            self.reach = np.minimum(self.reach, self._reach_for(kth_low, self.slack + other_slack))

    def add(self, rows: np.ndarray, others: np.ndarray, low: np.ndarray, other_slack: np.ndarray) -> None:
        near = np.flatnonzero(low <= self.reach[rows])
        if not len(near):
            return
        rows = rows[near]
        part = rows.astype(np.int32), others[near], low[near], self.slack[rows] + other_slack[near]
        with self._lock:
            self._parts.append(part)
            self._held += len(near)
            if self._held > self._tighten_at:
                self._tighten()

    def tighten(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Rows, the other sides, `low` and joint slack of the pairs that are still in the running."""
        with self._lock:
            self._tighten()
            return self._parts[0]

    def _tighten(self) -> None:
        rows, others, low, slack = (np.concatenate(column) for column in zip(*self._parts, strict=True))
        count = len(self.reach)
        reach = np.minimum(self.reach, _kth_least(rows, self._reach_for(low, slack), self.k, count))
        near = low <= reach[rows]
        flooded = np.bincount(rows[near], minlength=count) > self.capacity
        if flooded.any():
            reach[flooded] = -np.inf
            near &= ~flooded[rows]
        kept = np.flatnonzero(near)
        self.reach, self._parts = reach, [(rows[kept], others[kept], low[kept], slack[kept])]
        self._held, self._tighten_at = len(kept), len(kept) + max(len(kept), self.k * count) * 2 // 3

    def _reach_for(self, low: np.ndarray, slack: np.ndarray) -> np.ndarray:
        """The reach that finds everything as near as a pair with this `low`."""
        highest = (low + (1 + self.caution) * slack) * (1 + (self.stretch - 1) * self.caution)
        return np.maximum(highest, 0.0) * self.stretch


def _kth_least(rows: np.ndarray, values: np.ndarray, k: int, count: int) -> np.ndarray:
    """Each row's k-th least value, a little rounded up. Floats that are not negative sort as their bits do."""
    keys = rows.astype(np.int64) << _VALUE_BITS
    keys |= values.view(np.int64) >> _DROPPED_BITS
    keys.sort()
    starts = np.searchsorted(keys, np.arange(count, dtype=np.int64) << _VALUE_BITS)
    enough = np.diff(starts, append=len(keys)) >= k
    kth = np.full(count, np.inf)
    bits = keys[starts[enough] + k - 1] & (2**_VALUE_BITS - 1)
    kth[enough] = ((bits + 1) << _DROPPED_BITS).view(np.float64)
    return kth
