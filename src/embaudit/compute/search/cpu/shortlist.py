"""The candidates of one tile of queries, and each query's threshold, which falls as they arrive.

A pair's `lower` and `error` (see `precision.py`) give the furthest that it can be. Once a query has k pairs, its true
k-th distance is at most the k-th least of those, and a pair whose `lower` is past that is of no use. That is the
threshold. It only ever falls, so whatever is within the last threshold was within every earlier one, and was kept.

Early in a pass the k-th so far is a poor threshold, so an earlier `place` may stand in for it. That is a guess, which
the rerank checks: a query whose k-th turns out to lie past its threshold is searched again.
"""

import threading
from typing import NamedTuple

import numpy as np

from embaudit.compute.runs import ranges
from embaudit.compute.search.cpu.tiles import Tile
from embaudit.compute.search.precision import Precision

_MOST_PARTS = 128  # small arrays that live long keep the heap around them from being reused
_WRONG_GUESS = 1e-7  # its chance, each time a threshold is set


def likely_place(k: int, share: float) -> int:
    """In a random share of the gallery, the place whose distance is all but sure to be past the k-th in the whole.

    How many of the k nearest fall in that share is binomial, and this is the least number that is too many.
    """
    if share >= 1:
        return k
    counts = np.arange(k)
    log_chances = k * np.log1p(-share) + np.cumsum(np.log((k - counts) / (counts + 1) * share / (1 - share)))
    at_least = np.cumsum(np.exp(log_chances)[::-1])  # k of them, then k - 1 or more, and so on
    return min(k, 1 + int(np.count_nonzero(at_least > _WRONG_GUESS)))


class Shortlisted(NamedTuple):
    """Every pair that is within its row's threshold."""

    rows: np.ndarray  # (pairs,)
    others: np.ndarray
    lower: np.ndarray
    error: np.ndarray  # of both sides
    threshold: np.ndarray  # (rows,)
    precision: Precision


class Shortlist:
    """Holds, for each of up to 65,536 rows, every pair seen whose `lower` is within its `threshold`.

    A row with more than `capacity` such pairs is given up, with a threshold of minus infinity. Workers share one list.
    """

    def __init__(self, error: np.ndarray, k: int, place: int, capacity: int, precision: Precision) -> None:
        self.error, self.k, self.place, self.capacity, self.precision = error, k, place, capacity, precision
        self.threshold = np.full(len(error), np.inf)
        self._best = np.full((len(error), k), np.inf)  # the thresholds that the k nearest so far imply, in order
        self._parts = [(np.empty(0, np.uint16), np.empty(0, np.int32), np.empty(0), np.empty(0))]
        self._better = [(np.empty(0, np.uint16), np.empty(0))]
        self._held, self._waiting, self._prune_at = 0, 0, (2 * k + 32) * len(error)
        self._lock = threading.Lock()

    def bound(self, rows: np.ndarray, kth_lower: np.ndarray) -> None:
        """Take note that each of these rows has `place` pairs within this `lower`, the other side's error included."""
        self._lower_to(rows, self.precision.threshold_for(kth_lower, self.error[rows]))

    def give_up(self, rows: np.ndarray) -> None:
        self._lower_to(rows, -np.inf)

    def add(self, rows: np.ndarray, tile: Tile, columns: np.ndarray, lower: np.ndarray) -> None:
        """Offer pairs of these rows and a gallery tile's. All three arrays are (pairs,)."""
        error, rows = self.error[rows] + tile.error[columns], rows.astype(np.uint16)  # which sort by radix
        implied = self.precision.threshold_for(lower, error)
        with self._lock:
            self._parts.append((rows, tile.index[columns], lower, error))
            self._better.append((rows, implied))
            self._held, self._waiting = self._held + len(rows), self._waiting + len(rows)
            if self._held > self._prune_at or len(self._parts) > _MOST_PARTS:
                self._prune()
            elif self._waiting > len(self.threshold) * self.place / 4:
                self._tighten()

    def tighten(self) -> None:
        """Bring the thresholds up to date."""
        with self._lock:
            self._tighten()

    def take(self) -> Shortlisted:
        """Give up the pairs that are still in the running."""
        self._prune()
        return Shortlisted(*self._parts.pop(), self.threshold, self.precision)

    def _lower_to(self, rows: np.ndarray, values: np.ndarray | float) -> None:
        with self._lock:
            self.threshold[rows] = np.minimum(self.threshold[rows], values)

    def _tighten(self) -> None:
        rows, values = (np.concatenate(column) for column in zip(*self._better, strict=True))
        self._better, self._waiting = [(rows[:0], values[:0])], 0
        values, counts = values[np.argsort(rows, kind="stable")], np.bincount(rows, minlength=len(self.threshold))
        starts, width = np.cumsum(counts) - counts, max(self.k // 2, 32 - self.k)
        while len(open_ := np.flatnonzero(counts)):  # most rows have few to take in, and a few have many
            taken = np.minimum(counts[open_], width)
            merged = np.full((len(open_), self.k + width), np.inf)
            merged[:, : self.k] = self._best[open_]
            merged[:, self.k :][np.arange(width) < taken[:, None]] = values[ranges(starts[open_], taken)]
            merged.sort(axis=1)
            self._best[open_] = merged[:, : self.k]
            starts[open_] += taken
            counts[open_] -= taken
            width *= 3
        self.threshold = np.minimum(self.threshold, self._best[:, self.place - 1])

    def _prune(self) -> None:
        self._tighten()
        rows, others, lower, error = (np.concatenate(column) for column in zip(*self._parts, strict=True))
        kept = np.flatnonzero(lower <= self.threshold[rows])
        overflowing = np.bincount(rows[kept], minlength=len(self.threshold)) > self.capacity
        if overflowing.any():
            self.threshold, kept = np.where(overflowing, -np.inf, self.threshold), kept[~overflowing[rows[kept]]]
        self._parts = [(rows[kept], others[kept], lower[kept], error[kept])]
        self._held, self._prune_at = len(kept), len(kept) + max(len(kept), self._best.size)
