"""A cheap first look at two tiles, which rules out most pairs before their own product is taken.

A point's sketch is its place along a few orthonormal axes, and its distance from the space that they span. By
Pythagoras and the triangle inequality, two sketches are never further apart than their points. So a pair whose
sketches are past the threshold is past it too. With no axes, the sketch is the whole point, and only int8 saves time.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from embaudit.compute.points import squared_lengths
from embaudit.compute.runtime.resources import spans
from embaudit.compute.search.cpu import int8
from embaudit.compute.search.cpu.tiles import Pairs, Scores, Tile
from embaudit.compute.search.precision import FLOAT32, Precision

Sketch = Tile | int8.Int8Tile

_ALIGNMENT = 16  # the fast kernels need rows that are a multiple of this
_SMALLEST = 1e-17  # float32 loses the square of anything less


@dataclass(frozen=True)
class Screen:
    axes: np.ndarray | None  # (dims, count) float32
    usual_distance: float  # from the axes. It is taken off, so that it does not set the int8 step.
    levels: int  # the largest int8 code, or 0 for float32 sketches
    pair_cost: float  # a lone pair's product costs as much as this many inside a matrix product

    @property
    def precision(self) -> Precision:
        return Precision("int8" if self.levels else "float32", 2.8 / (self.levels or 1400), 2.0**-24, 0.0, 1e-30)

    def sketch(self, tile: Tile, tolerance: float) -> Sketch:
        """Distances within `tolerance` of each other may be tied."""
        places, squares = tile.codes.astype(np.float32, copy=False), tile.bias + tile.error
        moved = tolerance + _SMALLEST + 2.0**-22 * (np.sqrt(squares) + self.usual_distance)  # rounding to float32
        overstated = np.zeros(len(tile))  # this point's part of how far a squared distance may be too high
        if self.axes is not None:
            count = self.axes.shape[1]
            codes, places = places, np.empty((len(tile), count + 1), np.float32)
            along = np.matmul(codes, self.axes, out=places[:, :count])
            # `along` is off by this share of the length, and the square of `away` by up to `square_error`. Rounded up,
            # `away` can only raise a product of two sketches, and it raises a squared length by twice that at most.
            share = FLOAT32.product_error(len(self.axes)) * count**0.5
            square_error = 3 * share * squares + _SMALLEST**2
            away = np.sqrt(np.maximum(squares - squared_lengths(along), 0) + square_error)
            places[:, count] = away - self.usual_distance
            moved += share * np.sqrt(squares)
            overstated = 2 * square_error * self.precision.distortion
        if not self.levels:
            lengths = squared_lengths(places.astype(np.float64))
            error = self.precision.error(lengths, moved, places.shape[1]) + overstated
            return Tile(tile.index, places, error, lengths - error)

        places, share = _randomly_rotated(places)
        step = float(np.float32(max(places.max(), -places.min(), _SMALLEST) / self.levels))
        places /= step
        rounded = np.rint(places)
        places -= rounded
        lengths = step**2 * squared_lengths(rounded).astype(np.float64)
        moved += 1.01 * step * np.sqrt(squared_lengths(places).astype(np.float64)) + 2 * share * np.sqrt(lengths)
        error = self.precision.error(lengths, moved, places.shape[1]) + overstated
        return int8.Int8Tile.of(rounded.astype(np.int8), self.levels, step, lengths - error)

    def within(self, left: Sketch, right: Sketch, *thresholds: np.ndarray) -> Callable[[slice], np.ndarray]:
        """A function from a strip of the left's rows to `Scores.within` of their points, and more pairs besides."""
        ours, *theirs = (self.precision.distortion * each for each in thresholds)
        if isinstance(left, Tile) and isinstance(right, Tile):
            return lambda rows: Scores(left.pick(rows), right).within(ours[rows], *theirs)
        assert isinstance(left, int8.Int8Tile) and isinstance(right, int8.Int8Tile)
        return left.within(right, ours, *theirs)

    def lower(self, left: Tile, right: Tile, pairs: Pairs) -> np.ndarray:
        """The `lower` of a few pairs of two tiles."""
        rows, columns = pairs
        if self.levels:
            products = int8.chosen_products(left.codes, right.codes, rows, columns)
        else:
            parts = spans(len(rows), 2**15 // left.codes.shape[1])
            products = np.concatenate([np.vecdot(left.codes[rows[at]], right.codes[columns[at]]) for at in parts])
        return left.bias[rows] + right.bias[columns] - 2 * products


def _randomly_rotated(places: np.ndarray) -> tuple[np.ndarray, float]:
    """Keeps all distances, and leaves no large coordinate to set the step. Also gives its relative rounding error.

    Each point gets random signs, is laid out as a grid, and has its rows and then its columns mixed.
    """
    dims, height = places.shape[1], -(-places.shape[1] // _ALIGNMENT)
    grids = np.zeros((len(places), height * _ALIGNMENT), np.float32)
    np.multiply(places, _signs(dims), out=grids[:, :dims])
    grids = (grids.reshape(-1, _ALIGNMENT) @ _hartley(_ALIGNMENT)).reshape(-1, height, _ALIGNMENT)
    return (_hartley(height) @ grids).reshape(len(places), -1), 2.0**-23 * (height**1.5 + _ALIGNMENT**1.5)


@cache
def _signs(dims: int) -> np.ndarray:
    return np.random.default_rng(0).choice(np.array([-1, 1], np.float32), dims)


@cache
def _hartley(size: int) -> np.ndarray:
    """An orthogonal matrix whose entries are all about as large."""
    angles = 2 * np.pi / size * np.outer(np.arange(size), np.arange(size))
    return ((np.cos(angles) + np.sin(angles)) / size**0.5).astype(np.float32)
