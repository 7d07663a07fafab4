"""Putting near points in the same tile, and telling from a few coordinates which pairs of tiles can be skipped."""

import numpy as np

from embaudit.compute.points import Points, squared_lengths
from embaudit.compute.runtime.resources import Resources

_SKETCH_DIMS = 24
_FEWEST_IN_A_CLUSTER = 128  # each costs a look at the whole gallery
_APART = 100  # times further off than a point's nearest
LEAF_ROWS = 512  # a tile is in halves of near points, and so are those, down to this many


class Tiling:
    """Tiles of points, each with the box that holds it along the leading principal axes.

    Those axes are orthonormal, so a distance in the sketch is never more than the true one.
    """

    def __init__(self, points: Points, centre: np.ndarray, tile_rows: int, resources: Resources) -> None:
        sample = points.sample(512) - centre
        axes = leading_axes(sample, _SKETCH_DIMS) if points.dims > _SKETCH_DIMS else np.eye(points.dims)

        def project(part: slice) -> tuple[np.ndarray, float]:
            centred = points.take(part)
            centred -= centre
            return centred @ axes, float(points.peaks[points.rows[part]].max())

        sketches, peaks = zip(*resources.map(project, points.blocks()), strict=True)
        sketch = np.concatenate(sketches)
        tiles = _split(sketch, np.arange(len(points), dtype=np.int32), -(-len(points) // tile_rows))
        leaves = 1 << (-(-len(tiles[0]) // LEAF_ROWS) - 1).bit_length()

        def arrange(index: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
            index = np.concatenate(_split(sketch, index, leaves))
            places = sketch[index].T.copy()
            return index, [places.mean(axis=1), places.min(axis=1), places.max(axis=1)]

        self.tiles, outlines = zip(*resources.map(arrange, tiles), strict=True)
        self._centres, *self._corners = np.stack(outlines, axis=1)
        largest = 1.0 if points.metric == "cosine" else max(peaks) * points.scale
        self._rounding = 1e-14 * points.dims * largest

    def pairs(self, threshold: np.ndarray) -> list[tuple[int, int]]:
        """The pairs of tiles that come within either's threshold, nearest first so bounds tighten early."""
        lowest, highest = self._corners
        found, apart = [np.empty((0, 2), int)], [np.empty(0)]
        for tile in range(1, len(self.tiles)):
            gaps = np.maximum(lowest[:tile] - highest[tile], lowest[tile] - highest[:tile]) - self._rounding
            near = squared_lengths(np.maximum(gaps, 0)) <= np.maximum(threshold[:tile], threshold[tile])
            others = np.flatnonzero(near)
            found.append(np.column_stack([others, np.full(len(others), tile)]))
            apart.append(squared_lengths(self._centres[others] - self._centres[tile]))
        return np.concatenate(found)[np.argsort(np.concatenate(apart))].tolist()


def clusters(points: Points, most: int, resources: Resources) -> list[np.ndarray]:
    """Positions of near points, up to `most` together. A tight cluster of many is kept apart from all others."""

    def of_tile(index: np.ndarray) -> list[np.ndarray]:
        found, coordinates = [], points.take(index)
        while len(index):
            squares = squared_lengths(coordinates - coordinates[0])
            near = squares <= _APART**2 * np.sort(squares)[:_FEWEST_IN_A_CLUSTER][-1]
            found.append(index[near])
            index, coordinates = index[~near], coordinates[~near]
        return found

    most = min(most, max(-(-len(points) // resources.threads), _FEWEST_IN_A_CLUSTER))
    tiles = Tiling(points, points.centre(), most, resources).tiles
    return [cluster for each in resources.map(of_tile, tiles) for cluster in each]


def leading_axes(sample: np.ndarray, count: int) -> np.ndarray:
    """(dims, count) orthonormal float64 axes, close to the leading principal ones of a centred sample, in order."""
    sample = sample / (np.abs(sample).max() or 1)
    axes = np.random.default_rng(0).standard_normal((sample.shape[1], count))
    for _ in range(2):
        axes = np.linalg.qr((sample.T @ (sample @ axes.astype(sample.dtype))).astype(np.float64))[0]
    along = sample @ axes.astype(sample.dtype)
    return axes @ np.linalg.eigh((along.T @ along).astype(np.float64))[1][:, ::-1]


def _split(sketch: np.ndarray, index: np.ndarray, tiles: int) -> list[np.ndarray]:
    """Cut across the widest direction, again and again, into this many even tiles."""
    if tiles == 1:
        return [np.sort(index)]
    sample = sketch[index[:: -(-len(index) // 256)]]
    sample -= sample.mean(axis=0)
    widest = np.linalg.eigh(sample.T @ sample)[1][:, -1]
    cut = len(index) * (tiles // 2) // tiles
    index = index[np.argpartition(sketch.take(index, axis=0) @ widest, cut)]
    return _split(sketch, index[:cut], tiles // 2) + _split(sketch, index[cut:], tiles - tiles // 2)
