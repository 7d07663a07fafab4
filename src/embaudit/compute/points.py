"""Stored vectors seen as float64 points, between which the straight-line distance ranks as the metric does."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from embaudit.compute.arrays import Array, as_type, is_tensor, largest_magnitudes, namespace
from embaudit.compute.bits import UnpackedBits
from embaudit.compute.runtime.faults import require_same
from embaudit.compute.runtime.places import HOST, Place, map_blocks
from embaudit.compute.runtime.resources import Resources, spans
from embaudit.errors import InputError
from embaudit.types import Distance

Index = np.ndarray | slice

_SMALLEST_PEAK = 1e-300  # a shorter vector cannot be normalised
_CACHED_VALUES = 2**16
_RECHECKED_ROWS = 16  # of each block


@dataclass(frozen=True)
class Points:
    """Some rows of an array, which is never copied whole.

    Under cosine they have unit length, and under hamming they are bits as -1 and 1. Under dot they are as stored,
    and only `search/inner_product.py` makes their distances rank as the metric does.
    """

    values: Any  # (input rows, dims): the array as stored, or `UnpackedBits`
    rows: np.ndarray  # (points,) the input row of each; an `index` below is a position in this
    metric: Distance
    peaks: np.ndarray  # (input rows,) the largest magnitude in each
    factors: np.ndarray  # (input rows,) what each is multiplied by
    lengths: np.ndarray  # (input rows,) and its length after that
    scale: float = 1.0  # Euclidean and dot: the power of two that keeps squares in range
    extra: np.ndarray | None = None  # (input rows,) one more coordinate, which `lengths` includes

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def dims(self) -> int:
        return self.values.shape[1] + (self.extra is not None)

    @property
    def tie_tolerance(self) -> float:
        """Normalising moves a unit vector by about this much, so distances this close may really be equal."""
        if self.extra is not None:  # it may be the root of a difference
            return 1e-12
        return 2.0**-50 if self.metric == "cosine" else 0.0

    def subset(self, index: Index) -> "Points":
        return replace(self, rows=self.rows[index])

    def blocks(self) -> list[slice]:
        return _blocks(len(self), self.dims)

    @property
    def stored(self) -> Any:
        return self.values.packed if isinstance(self.values, UnpackedBits) else self.values

    def on(self, place: Place) -> "Points":
        """The same points, whose `take` works in that place. If it cannot keep the whole array, it gets these rows."""
        if place is HOST:
            return self
        whole = place.can_keep(self.stored)
        arrays = {name: getattr(self, name) for name in ("stored", "peaks", "factors", "lengths", "extra")}
        moved = {
            name: place.keep(array) if whole else place.put(array[self.rows])
            for name, array in arrays.items()
            if array is not None
        }
        values = moved.pop("stored") if self.stored is self.values else UnpackedBits(moved.pop("stored"))
        return replace(self, values=values, rows=place.put(self.rows if whole else np.arange(len(self))), **moved)

    def take(self, index: Index, columns: Index | None = None) -> Array:
        """The coordinates of these points, as a new (points, dims) array. `columns` are of `values`."""
        rows = self.rows[index]
        stored = self.values[rows] if columns is None else self.values[rows][:, columns]
        if is_tensor(rows):  # widened and multiplied in one pass over the device's memory
            coordinates = stored * self.factors[rows][:, None]
        else:
            coordinates = as_type(stored, "float64")
            if self.metric == "cosine" or self.scale != 1:
                coordinates *= self.factors[rows, None]
        if self.extra is None:
            return coordinates
        return namespace(coordinates).column_stack([coordinates, self.extra[rows]])

    def take_to(self, place: Place, index: Index = slice(None)) -> Array:
        """`take`, in that place."""
        return self.take(index) if place is HOST else self.subset(index).on(place).take(slice(None))

    def columns(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Some stored values of some input rows, (rows, columns)."""
        if isinstance(self.values, UnpackedBits):
            return self.values[rows][:, columns]
        return self.values[rows[:, None], columns]

    def sample(self, count: int) -> np.ndarray:
        """The coordinates of up to `count` points, spread evenly."""
        return self.take(slice(None, None, -(-len(self) // count)))

    def centre(self) -> np.ndarray:
        """A middle that outliers do not move."""
        sample = self.sample(63)
        return np.sort(sample, axis=0)[len(sample) // 2]

    def distances_from(self, origin: np.ndarray) -> np.ndarray:
        squares = np.empty(len(self))
        for part in spans(len(self), _CACHED_VALUES // self.dims):
            differences = self.take(part)
            squares[part] = squared_lengths(np.subtract(differences, origin, out=differences))
        return np.sqrt(squares)

    def squares_to(self, index: np.ndarray, others: np.ndarray, other_index: np.ndarray) -> np.ndarray:
        """Squared distances between pairs, from their differences, so that nothing cancels."""
        squares = np.empty(len(index))
        for part in spans(len(index), _CACHED_VALUES // self.dims):
            differences = self.take(index[part])
            differences -= others[other_index[part]]
            squares[part] = squared_lengths(differences)
        return squares

    def squares_to_each(self, index: np.ndarray, others: "Points") -> np.ndarray:
        """From each of the others to its line of `index`, (others, k): good to 12 digits, and quicker than pairs."""
        coordinates, rows, products = others.take(slice(None)), self.rows[index], np.empty(index.shape)
        with np.errstate(over="ignore", invalid="ignore"):
            for part in spans(len(index), 2 * _CACHED_VALUES // (index.shape[1] * self.dims)):
                np.matmul(
                    self.values[rows[part]].astype(np.float64), coordinates[part, :, None], products[part, :, None]
                )
            lengths = squared_lengths(coordinates)[:, None] + self.lengths[rows] ** 2
            squares = lengths - 2 * self.factors[rows] * products
        cancelled = np.nonzero(~np.isfinite(squares) | (squares < 1e-3 * lengths) | (self.peaks[rows] < 1e-280))
        squares[cancelled] = self.squares_to(index[cancelled], coordinates, cancelled[0])
        return squares

    def in_metric(self, squares: np.ndarray) -> np.ndarray:
        """Squared distances between points, as distances in the user's metric."""
        if self.metric == "hamming":
            return np.rint(squares / 4)
        if self.metric == "dot":  # which has no squares, but minus the products
            with np.errstate(over="ignore"):
                return squares / self.scale / self.scale
        return squares / 2 if self.metric == "cosine" else np.sqrt(squares) / self.scale


def valid_points(
    arrays: list[np.ndarray], metric: Distance, resources: Resources, rescale: bool = True
) -> list[Points]:
    """The valid rows of each array, all on one scale."""
    if metric == "hamming":
        return [_scan_bits(values, metric, resources) for values in arrays]
    found = [_scan(_quick_to_read(values, resources), metric, resources) for values in arrays]
    peak = max(points.peaks[points.rows].max(initial=0) for points in found)
    if not rescale or metric == "cosine" or peak < _SMALLEST_PEAK or 2**-10 < peak < 2**20:
        return found
    scale = 2.0 ** -int(np.frexp(peak)[1])
    return [
        replace(points, factors=points.factors * scale, lengths=points.lengths * scale, scale=scale) for points in found
    ]


def squared_lengths(vectors: Array) -> Array:
    return namespace(vectors).linalg.vecdot(vectors, vectors)


def _blocks(rows: int, dims: int) -> list[slice]:
    return spans(rows, min(4 * _CACHED_VALUES // dims, _CACHED_VALUES))


def _quick_to_read(values: np.ndarray, resources: Resources) -> np.ndarray:
    """Rows are gathered many times, which is slow from narrow types, swapped bytes or Fortran order."""
    if resources.float64_device:  # which reads them in place of the host
        return values
    wanted = np.dtype(np.float32) if values.itemsize < 4 else values.dtype.newbyteorder("=")
    if values.size * wanted.itemsize > resources.memory // 4:
        return np.asarray(values)
    return np.ascontiguousarray(values, wanted)


def _scan_bits(packed: np.ndarray, metric: Distance, resources: Resources) -> Points:
    def scan(part: slice) -> np.ndarray:
        finite = np.isfinite(packed[part]).all(axis=1)
        block = packed[part][finite].astype(np.float64)
        if len(wrong := block[(block != np.rint(block)) | (block < -128) | (block > 255)]):
            raise InputError(
                f"--metric hamming takes bytes of 8 packed bits, but the vectors hold {wrong[0]:g}. "
                "Pack them with numpy.packbits(vectors > 0, axis=1), or choose another --metric."
            )
        return finite

    bits, ones = UnpackedBits(packed), np.broadcast_to(1.0, len(packed))
    rows = np.flatnonzero(np.concatenate(resources.map(scan, _blocks(*packed.shape), "Checking rows")))
    values = bits[:].astype(np.float32) if 32 * packed.size <= resources.memory // 4 and not resources.gpu else bits
    return Points(values, rows, metric, ones, ones, ones * bits.shape[1] ** 0.5)


def _scan(values: np.ndarray, metric: Distance, resources: Resources) -> Points:
    def measure(part: slice, place: Place) -> np.ndarray:
        block = place.keep(values)[part] if place.can_keep(values) else place.put(values[part])
        xp = namespace(block)
        with np.errstate(all="ignore"):
            wide = as_type(block, "float64")
            peaks = largest_magnitudes(wide)
            shrink = 1 / peaks.clip(min=_SMALLEST_PEAK) if values.itemsize > 4 else xp.ones_like(peaks)
            if values.itemsize > 4:
                wide = wide * shrink[:, None]
            shrunk = xp.sqrt(squared_lengths(wide))
            return place.get(xp.stack([peaks, shrink / shrunk if metric == "cosine" else shrunk / shrink]))

    def scan(part: slice, place: Place) -> np.ndarray:
        found = measure(part, place)
        if place is not HOST:  # every later check of the device relies on these
            step = found.shape[1] // _RECHECKED_ROWS + 1
            require_same(found[:, ::step], measure(slice(part.start, part.stop, step), HOST), "lengths")
        return found

    parts = map_blocks(scan, _blocks(*values.shape), values.shape[1], resources, "Checking rows")
    peaks, lengths = np.hstack([np.empty((2, 0)), *parts])
    valid = np.isfinite(peaks) & ((peaks >= _SMALLEST_PEAK) | (metric == "euclidean"))
    ones = np.broadcast_to(1.0, len(values))
    factors, lengths = (lengths, ones) if metric == "cosine" else (ones, lengths)
    return Points(values, np.flatnonzero(valid), metric, peaks, factors, lengths)
