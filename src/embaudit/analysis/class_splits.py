"""Directions along which the rows of every class fall into two groups, as those of two related models do."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from embaudit.analysis.neighbor_graph import NeighborGraph
from embaudit.compute import run_sums, squared_lengths, stable_order

_MOST_VALUES, _FEWEST_ROWS = 2**20, 1000  # that are read to find a direction
_STEPS = 6
_APART = 5  # standard deviations between the groups; the halves of one bell are 2.7 apart, of a flat spread 3.5


def splits_of_every_class(graph: NeighborGraph) -> Iterator[np.ndarray]:
    """Masks of the nodes on one side."""
    points = graph.evidence.space.pool.points.subset(graph.evidence.pool)
    resources = graph.evidence.space.resources
    step = -(-len(graph) // max(_MOST_VALUES // points.dims, _FEWEST_ROWS))
    by_length = np.argsort(graph.lengths[:, -1], kind="stable")
    nodes = by_length[stable_order(graph.codes[by_length])[::step]]  # by class, and the same rows in any order
    some = points.subset(nodes)
    filled = np.any([some.values[some.rows[part]].any(axis=0) for part in some.blocks()], axis=0)
    columns = np.flatnonzero(filled) if 0 < filled.mean() < 0.5 else None  # in sparse rows, most say nothing
    vectors, codes = points.take(nodes, columns), graph.codes[nodes]
    vectors -= (middle := vectors.mean(axis=0))
    if len(nodes) < 100 or not (scale := max(vectors.max(), -vectors.min())):
        return
    vectors = np.multiply(vectors, 1 / scale, dtype=np.float32)
    _, starts, sizes = np.unique(codes, return_index=True, return_counts=True)
    residuals = np.repeat(run_sums(vectors, starts) / -sizes[:, None].astype(np.float32), sizes, axis=0)
    residuals += vectors

    def is_past(direction: np.ndarray, cut: float, part: slice) -> np.ndarray:
        coordinates = points.take(part, columns)
        return np.subtract(coordinates, middle, out=coordinates) @ direction > cut * scale

    # Even groups lie along the greatest variance within classes, and uneven ones along the greatest skew.
    for power in (1, 2):
        direction = squared_lengths(residuals) @ residuals
        for _ in range(_STEPS):
            direction = (residuals @ _unit(direction)) ** power @ residuals
        for _ in range(_STEPS):
            along = vectors @ _unit(direction)
            direction = ((along > _best_cut(along)[0]) @ residuals).astype(np.float32)
        cut, apart = _best_cut(vectors @ (direction := _unit(direction)))
        if apart > _APART:
            yield np.concatenate(resources.map(partial(is_past, direction, cut), points.blocks()))


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) or 1)


def _best_cut(values: np.ndarray) -> tuple[float, float]:
    """The cut with the least variance on its sides, by Otsu's method, and how many deviations apart those are."""
    ordered, count = np.sort(values).astype(np.float64), len(values)
    below, sums = np.arange(1, count), np.cumsum(ordered)
    gaps = (sums[-1] - sums[:-1]) / (count - below) - sums[:-1] / below
    between = gaps**2 * below * (count - below) / count**2
    at = int(between.argmax())
    within = max(ordered.var() - between[at], 1e-30)
    return float(ordered[at : at + 2].mean()), float(gaps[at] / np.sqrt(within))
