"""Sums of cosine distances to whole classes, exactly and with no pass over pairs.

Between unit vectors the cosine distance is half the squared distance, and the mean squared distance to a
set is the squared distance to its centre plus its variance.
"""

from dataclasses import dataclass

import numpy as np

from embaudit.compute.arrays import Array, namespace, product
from embaudit.compute.points import Points, squared_lengths
from embaudit.compute.runs import run_starts, run_sums, stable_order
from embaudit.compute.runtime.places import Place, map_blocks
from embaudit.compute.runtime.resources import Resources, spans

_PAIR_COST = 40  # a lone pair costs as much as this many inside a matrix product


@dataclass(frozen=True)
class Excluded:
    """For a block of queries, the cells (one group's rows of one class) that each may not match."""

    rows: np.ndarray
    cells: np.ndarray
    classes: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True)
class Sets:
    centres: np.ndarray
    variances: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, points: Points, codes: np.ndarray, count: int, resources: Resources) -> "Sets":
        order = stable_order(codes)
        codes, points = codes[order], points.subset(order)
        # Offsets are taken from a member, so that a set of copies has a variance of exactly zero.
        sizes = np.bincount(codes, minlength=count)
        anchors = np.cumsum(sizes) - sizes
        centres, variances = np.zeros((count, points.dims)), np.zeros(count)

        def store(sets: np.ndarray, origins: np.ndarray, offset_sums: np.ndarray, square_sums: np.ndarray) -> None:
            shifts = offset_sums / sizes[sets, None]
            variances[sets] = np.maximum(square_sums / sizes[sets] - squared_lengths(shifts), 0)
            centres[sets] = np.add(shifts, origins, out=shifts)

        def add_up(part: slice, place: Place) -> list[tuple[int, np.ndarray]]:
            """Stores the sets that lie inside the block, and returns the sums of the two at its ends."""
            offsets, starts = points.take_to(place, part), run_starts(codes[part])
            present = codes[part][starts]
            runs = place.put(np.searchsorted(present, codes[part])) if len(starts) > 1 else 0
            origins = points.subset(anchors[present]).take_to(place)
            offsets -= origins[runs]
            sums, squares = place.get(run_sums(offsets, starts)), place.get(squared_lengths(offsets))
            squares = np.add.reduceat(squares, starts)
            store(present[1:-1], place.get(origins)[1:-1], sums[1:-1], squares[1:-1])
            return [(present[at], np.append(sums[at], squares[at])) for at in {0, len(starts) - 1}]

        totals: dict[int, np.ndarray] = {}
        for ends in map_blocks(add_up, points.blocks(), points.dims, resources, "Averaging classes"):
            for code, total in ends:
                totals[code] = totals.get(code, 0) + total
        if totals:
            sets, table = np.array([*totals]), np.array([*totals.values()])
            store(sets, points.take(anchors[sets]), table[:, :-1], table[:, -1])
        return cls(centres, variances, sizes)

    def sums_to(self, sets: np.ndarray, coordinates: Array, place: Place) -> np.ndarray:
        """From each point to a set of its own, by differences."""
        if place.can_keep(self.centres):
            differences = place.keep(self.centres)[place.put(sets)]
        else:
            differences = place.put(self.centres[sets])
        differences -= coordinates
        return (place.get(squared_lengths(differences)) + self.variances[sets]) * self.sizes[sets] / 2

    def as_factor(self, sets: np.ndarray | slice, origin: np.ndarray) -> np.ndarray:
        """Rows whose product with (x, |x|^2, 1), for a point x taken from `origin`, is its sum to each set."""
        centres = self.centres[sets] - origin
        constants = (squared_lengths(centres) + self.variances[sets]) / 2
        return np.column_stack([-centres, np.full(len(centres), 0.5), constants]) * self.sizes[sets, None]


def lifted_from(origin: Array, coordinates: Array) -> Array:
    """(x, |x|^2, 1) for each point x, taken from `origin`."""
    xp = namespace(coordinates)
    lifted = xp.empty((len(coordinates), len(origin) + 2), dtype=xp.float64, device=coordinates.device)
    xp.subtract(coordinates, origin, out=lifted[:, :-2])
    lifted[:, -2], lifted[:, -1] = squared_lengths(lifted[:, :-2]), 1
    return lifted


class CosineSums:
    """`cells` numbers each gallery row's cell, and is -1 where no query is of its group."""

    def __init__(
        self, gallery: Points, codes: np.ndarray, classes: int, cells: np.ndarray | None, resources: Resources
    ) -> None:
        self._classes = Sets.of(gallery, codes, classes, resources)
        self._origin = gallery.centre()
        self._factor = self._classes.as_factor(slice(None), self._origin)
        self._cells = None
        if cells is not None and cells.max() >= 0:
            needed = np.flatnonzero(cells >= 0)
            self._cells = Sets.of(gallery.subset(needed), cells[needed], cells.max() + 1, resources)
        spread = (self._factor[:, -1] / np.maximum(self._classes.sizes, 1)).max()
        self.noise = 1e-13 * spread + 1e-30  # a mean this small is rounding
        self.block_rows, self.device_width = max(1, 2**18 // gallery.dims), gallery.dims

    def sums(
        self, queries: Points, codes: np.ndarray, groups: np.ndarray | None, excluded: Excluded, place: Place
    ) -> np.ndarray:
        coordinates = queries.take_to(place)
        lifted = lifted_from(place.keep(self._origin), coordinates)
        sums = place.get(product(lifted, place.keep(self._factor)))
        sums[np.arange(len(codes)), codes] = self._classes.sums_to(codes, coordinates, place)
        if self._cells is not None:
            whole = sums[excluded.rows, excluded.classes]
            left = whole - self._to_cells(self._cells, coordinates, lifted, excluded, place)
            sums[excluded.rows, excluded.classes] = np.where(left > 1e-12 * whole, left, 0)
        return sums

    def _to_cells(self, cells: Sets, coordinates: Array, lifted: Array, excluded: Excluded, place: Place) -> np.ndarray:
        present, column = np.unique(excluded.cells, return_inverse=True)
        rows = place.put(excluded.rows)
        if len(rows) * _PAIR_COST > len(present) * len(coordinates) and len(rows) > 2**14:
            return place.get(
                product(lifted, place.put(cells.as_factor(present, self._origin)))[rows, place.put(column)]
            )
        parts = spans(len(rows), max(self.block_rows, len(coordinates)))
        return np.concatenate([[], *(cells.sums_to(excluded.cells[at], coordinates[rows[at]], place) for at in parts)])
