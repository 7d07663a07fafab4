"""What a cloud of points looks like as a whole, in one pass."""

from dataclasses import dataclass

import numpy as np

from embaudit.compute.arrays import as_type, namespace, product
from embaudit.compute.points import Points, squared_lengths
from embaudit.compute.runtime.places import HOST, Place, map_blocks
from embaudit.compute.runtime.resources import Resources

_AFFORDABLE = 6e10  # operations for an exact covariance
_MOST_DIMS = 2048  # for a covariance matrix on every worker
_SAMPLED_ROWS = 2048


@dataclass(frozen=True)
class Moments:
    lengths: np.ndarray  # (points,) of each stored vector, up to one common factor
    constant_dims: np.ndarray
    mean_cosine: float | None
    effective_rank: float
    rank_error: float | None  # its standard error, where it comes from a sample


def measure_moments(points: Points, resources: Resources, seed: int) -> Moments:
    count, origin, first = len(points), points.centre(), points.values[points.rows[0]]
    seen_to_vary = (points.values[points.rows[:: -(-count // 63)]] != first).any(axis=0)
    whole = _takes_covariance(count, points.dims)
    # float32 products of very small offsets would underflow.
    spread = np.abs(points.sample(63) - origin).max()
    zoom = float(1 / spread) if 1e-12 < spread < 1e-6 else 1.0

    def add_up(part: slice, place: Place) -> tuple[np.ndarray, ...]:
        some = points.subset(part).on(place)
        varies = (
            place.put(seen_to_vary) if seen_to_vary.all() else (some.values[some.rows] != place.put(first)).any(axis=0)
        )
        block = some.take(slice(None))
        xp = namespace(block)
        if points.metric == "cosine":
            lengths, directions = 1 / some.factors[some.rows].clip(min=1e-300), block.sum(axis=0)
        else:
            lengths = xp.sqrt(squared_lengths(block))
            directions = product(1 / xp.where(lengths > 0, lengths, np.inf)[None], block.T)[0]
        block -= place.put(origin)
        offset, scatter = block.sum(axis=0), block[:0, :0]
        if whole:
            narrow = as_type(block, "float32" if spread > 1e-12 and place is HOST else "float64")
            if zoom != 1:
                narrow *= zoom
            scatter = product(narrow.T, narrow.T)
        return tuple(map(place.get, (lengths, varies, directions, offset, scatter)))

    parts, varied = [], np.zeros(points.dims, bool)
    directions, offsets = np.zeros((2, points.dims))
    products = np.zeros((points.dims, points.dims) if whole else (0, 0))
    blocks = map_blocks(add_up, points.blocks(), points.dims, resources, "Checking health")
    for lengths, varies, direction, offset, scatter in blocks:
        parts.append(lengths)
        varied |= varies
        directions += direction
        offsets += offset
        products += scatter
    lengths = np.concatenate(parts)
    pointing = int(np.count_nonzero(lengths))
    cosine = float(directions @ directions - pointing) / (pointing * (pointing - 1)) if pointing > 1 else None
    if whole:
        rank, error = _participation(products / zoom**2 - np.outer(offsets, offsets) / count), None
    else:
        rank, error = _rank_from_rows(points, origin + offsets / count, seed)
    return Moments(lengths, np.flatnonzero(~varied), cosine, rank if varied.any() else 0.0, error)


def bytes_needed(rows: int, dims: int) -> int:
    sampled = _sample_size(rows, dims)
    return 32 * dims**2 if _takes_covariance(rows, dims) else sampled * (12 * dims + 16 * sampled)


def _takes_covariance(rows: int, dims: int) -> bool:
    return dims <= min(rows, _MOST_DIMS) and rows * dims**2 <= _AFFORDABLE


def _sample_size(rows: int, dims: int) -> int:
    return min(rows, max(256, min(_SAMPLED_ROWS, 2**23 // dims)))


def _participation(scatter: np.ndarray) -> float:
    trace = np.trace(scatter)
    return float(1 / np.square(scatter / trace).sum()) if trace > 0 else 0.0


def _rank_from_rows(points: Points, mean: np.ndarray, seed: int) -> tuple[float, float | None]:
    """The same from the rows' products with each other, which have the same eigenvalues."""
    count = len(points)
    rows = points.take(
        np.sort(np.random.default_rng(seed).choice(count, _sample_size(count, points.dims), replace=False))
    )
    rows -= mean
    gram = rows @ rows.T
    if len(rows) == count or not gram.any():
        return _participation(gram), None
    gram /= gram.diagonal().mean()
    own = gram.diagonal()
    across = (squared_lengths(gram) - own**2) / (len(rows) - 1)
    share = across.mean() * (1 - 1 / count) + (own**2).mean() / count
    influence = 2 * (own - 1) - 2 * (across - across.mean()) / share
    return 1 / share, float(influence.std() / np.sqrt(len(rows)) / share)
