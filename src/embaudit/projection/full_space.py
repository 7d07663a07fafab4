"""The projected rows as they truly lie: what every claim of a projection is tested against."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from embaudit.analysis.space import Space
from embaudit.compute import Rows, first_places, joint_codes, rank, spans
from embaudit.types import Distance, Neighbors

_BLOCK_VALUES = 1 << 16
_SAMPLE_ROWS = 255
_UNIT_ROUNDING = 1e-15  # rows of one direction differ by this much once they are scaled to length 1
# In units of a typical row's spread. Sums of squares of this still fit in float32.
_FARTHEST = 1e12


@dataclass(frozen=True)
class FullSpace:
    points: np.ndarray  # rows x dims, float32, about the origin; straight lines rank pairs as the metric does
    unit: float  # what a length of 1 among the points is in the input
    neighbors: Neighbors  # rows x depth, as positions in `points` and distances in the metric
    metric: Distance

    def straight_distances(self, depth: int) -> np.ndarray:
        """Rows x depth: straight-line distances to the neighbours, in units of their median."""
        lengths = np.maximum(self.neighbors.distances[:, :depth], 0, dtype=np.float64)
        if self.metric != "euclidean":  # the others are squares
            lengths = np.sqrt(lengths)
        return lengths / np.median(lengths[lengths > 0]) if lengths.any() else lengths


def exact_neighbors(space: Space, positions: np.ndarray, depth: int) -> Neighbors:
    """`neighbors` of a `FullSpace`, for these positions among the valid rows.

    The last digits of a search's distances depend on its tiles, and so on threads. A layout is chaotic and would
    blow those up into another projection, so they are taken again in float64.
    """
    source = space.rows.points.subset(positions)
    found = space.neighbors(source.rows, depth)

    def measure(part: slice) -> np.ndarray:
        return source.in_metric(source.squares_to_each(found.indices[part], source.subset(part)))

    distances = np.vstack(space.resources.map(measure, source.blocks()))
    return Neighbors(found.indices, np.where(found.distances > 0, distances, 0))


def without_copies(
    space: Space, positions: np.ndarray, neighbors: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first copy in each group, as places in `positions`, and a table like `neighbors` among just those."""
    rows = Rows(space.rows.points, space.rows.copy_of).subset(positions)
    kept = np.sort(first_places(joint_codes(rows.copy_of, groups)))
    place = np.full(len(rows), -1)
    place[kept] = np.arange(len(kept))
    table = place[neighbors[kept, : len(kept) - 1]]
    if len(short := np.flatnonzero((table < 0).any(axis=1))):
        table[short] = rank(rows.subset(kept), short, table.shape[1], space.resources).indices
    return kept, table


def centered_points(space: Space, positions: np.ndarray) -> tuple[np.ndarray, float]:
    """`points` and `unit` of a `FullSpace`, for these positions among the valid rows.

    Centre and scale are medians, so an offset, an extreme unit or an outlier costs no precision.
    """
    source = space.rows.points.subset(positions)
    sample = source.take(slice(None, None, max(1, len(source) // _SAMPLE_ROWS)))
    center = np.quantile(sample, 0.5, axis=0, method="lower")
    spreads = np.abs(sample - center).max(axis=1)
    rounding = _UNIT_ROUNDING if source.metric == "cosine" else 0
    spreads = spreads[spreads > rounding]
    spread = np.median(spreads) if len(spreads) else np.abs(center).max()
    exponent = max(int(np.frexp(spread)[1]), -1000)  # scaling by a power of two keeps ties exact
    points = np.empty((len(source), source.dims), np.float32)

    def convert(part: slice) -> None:
        block = source.take(part) - center
        block[np.abs(block) <= rounding] = 0
        with np.errstate(over="ignore"):
            points[part] = np.clip(block * 2.0**-exponent, -_FARTHEST, _FARTHEST)

    space.resources.map(convert, spans(len(source), _BLOCK_VALUES // source.dims))
    return points, min(2.0**exponent / source.scale, 2.0**960)  # the limit keeps coordinates finite


def group_means(points: np.ndarray, groups: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean row (count x dims) and size. Group -1 is left out, and an empty group's mean is zero."""
    members = np.flatnonzero(groups >= 0)
    sizes = np.bincount(groups[members], minlength=count)
    shares = (1 / sizes[groups[members]]).astype(points.dtype)
    averaging = csr_array((shares, (groups[members], members)), shape=(count, len(points)))
    return (averaging @ points).astype(np.float64), sizes
