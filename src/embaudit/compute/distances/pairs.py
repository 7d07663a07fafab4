"""The distances of listed pairs of rows, or of every pair, counted against thresholds in bounded memory.

Pairs are ordered by a *level*: the squared distance, worked out in float64, put on the scale of a usual pair and
rounded to float32. The rounding makes pairs that are equally far apart tie, however their distances were reached.
Under the metric `dot`, minus the inner product stands for the square.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isqrt

import numpy as np

from embaudit.compute.arrays import Array, as_type, namespace, product, sort
from embaudit.compute.points import Points, squared_lengths
from embaudit.compute.runtime.places import HOST, Place, map_blocks, run_placed
from embaudit.compute.runtime.resources import Resources, spans, spans_within

# Given some queries and some rows of the pool: (queries, rows) whether each pair matches, and whether it counts at all.
# The function that it is given puts an array where the answer is wanted, which may be on a device.
Classify = Callable[[slice, slice, Callable[[np.ndarray], Array]], tuple[Array, Array]]

_LAST_LEVEL = float(np.finfo(np.float32).max)
_CANCELLED = 1e-6  # a square this small beside the squared lengths has too few good digits, and is taken again
_TILE_ROWS, _TILE_COLUMNS = 1024, 256
_CACHED_VALUES, _MOST_SORTED = 2**15, 2**23


@dataclass(frozen=True)
class Pairs:
    """Each array has an entry for each pair."""

    queries: np.ndarray
    rows: np.ndarray
    levels: np.ndarray
    weights: np.ndarray  # how many pairs each stands for

    def __len__(self) -> int:
        return len(self.levels)

    @classmethod
    def joined(cls, parts: Sequence["Pairs"]) -> "Pairs":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def thinned(self, step: int) -> "Pairs":
        return Pairs(self.queries[::step], self.rows[::step], self.levels[::step], self.weights[::step] * step)


@dataclass(frozen=True)
class PairDistances:
    """Between queries and a pool. Where those are the same rows it is `symmetric`, and each pair is taken once."""

    queries: Points
    pool: Points
    symmetric: bool
    usual_square: float  # a power of two

    @classmethod
    def of(cls, queries: Points, gallery: Points | None) -> "PairDistances":
        pool = queries if gallery is None else gallery
        usual = np.sort(squared_lengths(pool.sample(63) - _origin(pool)))
        usual = usual[usual > 1e-290]
        return cls(queries, pool, gallery is None, 2.0 ** np.frexp(usual[len(usual) // 2])[1] if len(usual) else 1.0)

    def subset(self, queries: np.ndarray, rows: np.ndarray) -> "PairDistances":
        return replace(self, queries=self.queries.subset(queries), pool=self.pool.subset(rows))

    def in_metric(self, levels: np.ndarray) -> np.ndarray:
        return self.queries.in_metric(levels.astype(np.float64) * self.usual_square)

    def listed(self, queries: np.ndarray, rows: np.ndarray, resources: Resources) -> np.ndarray:
        """The level of each of these pairs."""

        def measure(part: slice, place: Place) -> np.ndarray:
            return self._listed(queries[part], rows[part], place, part.stop - part.start)

        parts = map_blocks(measure, spans(len(rows), min(2**20 // self.pool.dims, 2**13)), self.pool.dims, resources)
        return np.concatenate([np.empty(0, np.float32), *parts])

    def _listed(self, queries: np.ndarray, rows: np.ndarray, place: Place, on_device: int) -> np.ndarray:
        """A device takes `on_device` pairs at a time, and the host as many as fit its cache."""
        squares, by_dot = np.empty(len(rows)), self.pool.metric == "dot"
        for part in spans(len(rows), _CACHED_VALUES // self.pool.dims if place is HOST else on_device):
            ours, theirs = self.queries.take_to(place, queries[part]), self.pool.take_to(place, rows[part])
            measured = -namespace(ours).linalg.vecdot(ours, theirs) if by_dot else squared_lengths(ours - theirs)
            squares[part] = place.get(measured)
        squares[np.abs(squares) <= self.pool.tie_tolerance**2] = 0
        with np.errstate(over="ignore"):
            return np.clip(squares / self.usual_square, -_LAST_LEVEL, _LAST_LEVEL).astype(np.float32)

    def tiles(self, queries: slice, place: Place) -> Callable[[np.ndarray], Array]:
        """A function from some rows of the pool to their levels from these queries, (queries, rows)."""
        origin = place.put(_origin(self.pool))
        points, xp = self.queries.take_to(place, queries) - origin, namespace(origin)
        # With each side's squared length and a 1 as two more dimensions, one product gives the squared distances.
        lengths = squared_lengths(points)[:, None]
        ours = xp.hstack([-2 * points, lengths, xp.ones_like(lengths)]) / self.usual_square
        least = (_CANCELLED * lengths).clip(min=self.pool.tie_tolerance**2) / self.usual_square
        if self.pool.metric == "dot":
            ours[:, -2:], least = 0, xp.full_like(lengths, -_LAST_LEVEL)
            ours /= 2
        least = as_type(least.clip(max=_LAST_LEVEL), "float32")

        def tile(rows: np.ndarray) -> Array:
            theirs = xp.ones((len(rows), self.pool.dims + 2), dtype=xp.float64, device=origin.device)
            theirs[:, -1] = squared_lengths(xp.subtract(self.pool.take_to(place, rows), origin, out=theirs[:, :-2]))
            with np.errstate(over="ignore"):
                levels = as_type(product(ours, theirs), "float32")
            xp.clip(levels, None, _LAST_LEVEL, out=levels)
            (cancelled,) = xp.where((levels < least).ravel())
            query, row = np.divmod(place.get(cancelled), len(rows))
            levels.ravel()[cancelled] = place.put(self._listed(queries.start + query, rows[row], place, len(rows)))
            return levels

        return tile

    def classified(self, classify: Classify, queries: slice, rows: slice, place: Place) -> tuple[Array, Array]:
        """(queries, rows): the matching pairs, and the others."""
        matching, counted = classify(queries, rows, place.put)
        if self.symmetric and rows.start < queries.stop:
            ours, theirs = (place.put(np.arange(span.start, span.stop)) for span in (queries, rows))
            counted = counted & (ours[:, None] < theirs)
        return matching & counted, counted & ~matching

    def device_side(self, place: Place, resources: Resources) -> int:
        """On a device, a strip is one square tile with this many rows."""
        values = place.values_at_once(resources.memory) // 2
        return resources.tile or max(min(isqrt(values), values // self.pool.dims), 1)

    def strips(self, height: int, most_pairs: int) -> list[tuple[slice, slice]]:
        """Blocks of queries and of rows that hold every pair between them."""
        return [
            (queries, _shifted(rows, first))
            for queries in spans(len(self.queries), height)
            for first in [queries.start * self.symmetric]
            for rows in spans(len(self.pool) - first, most_pairs // height)
        ]


@dataclass(frozen=True)
class PairCounts:
    """Counts have an entry for each threshold."""

    matching_within: np.ndarray  # at the threshold or nearer
    others_within: np.ndarray
    others_nearer: np.ndarray
    others: int
    sample: Pairs  # of the others


def matching_pairs(
    distances: PairDistances, classify: Classify, share: float, resources: Resources
) -> tuple[Pairs, float]:
    """A share of the matching pairs, and the highest level of them all. It is quickest where matches lie together."""
    return run_placed(partial(_matching_pairs, distances, classify, share), resources)


def _matching_pairs(
    distances: PairDistances, classify: Classify, share: float, place: Place, resources: Resources
) -> tuple[Pairs, float]:
    height, most, columns = 128, 2**20, _TILE_COLUMNS
    if place is not HOST:
        height = columns = distances.device_side(place, resources)
        most = height * columns

    def find(strip: tuple[slice, slice]) -> tuple[Pairs, float]:
        queries, rows = strip
        matching = distances.classified(classify, queries, rows, place)[0]
        wanted, xp = np.flatnonzero(place.get(matching.any(axis=0))), namespace(matching)
        levels = xp.empty((len(matching), len(wanted)), dtype=xp.float32, device=matching.device)
        tile = distances.tiles(queries, place)
        for part in spans(len(wanted), columns):
            levels[:, part] = tile(rows.start + wanted[part])
        query, row = xp.where(matching[:, place.put(wanted)])
        levels, kept = levels[query, row], place.put(_drawn(len(query), share, [queries.start, rows.start]))
        highest = float(levels.max()) if len(levels) else -np.inf
        query, row, levels = (place.get(each[kept]) for each in (query, row, levels))
        weights = np.full(len(kept), 1 / share, np.float32)
        return Pairs(queries.start + query, rows.start + wanted[row], levels, weights), highest

    parts, highest = zip(*resources.stream(find, distances.strips(height, most), "Finding matching pairs"), strict=True)
    return Pairs.joined(parts), max(highest)


def count_pairs(
    distances: PairDistances,
    classify: Classify,
    thresholds: np.ndarray,
    share: float,
    keep_under: float,
    resources: Resources,
) -> PairCounts:
    """Count every pair against ascending levels.

    Of the pairs that do not match, the sample has all that are under `keep_under`, and a share of the rest.
    """
    return run_placed(partial(_count_pairs, distances, classify, thresholds, share, keep_under), resources)


def _count_pairs(
    distances: PairDistances,
    classify: Classify,
    thresholds: np.ndarray,
    share: float,
    keep_under: float,
    place: Place,
    resources: Resources,
) -> PairCounts:
    most = int(np.clip(resources.memory // resources.threads // 32, 2**20, _MOST_SORTED))
    height, columns = int(np.clip(2**20 // distances.pool.dims, 16, _TILE_ROWS)), _TILE_COLUMNS
    if place is not HOST:
        height = columns = distances.device_side(place, resources)
        most = height * columns
    limits = place.put(thresholds)
    xp = namespace(limits)

    def count(strip: tuple[slice, slice]) -> tuple[np.ndarray, np.ndarray, np.ndarray, int, list[Pairs]]:
        queries, span = strip
        tile, height = distances.tiles(queries, place), queries.stop - queries.start
        others = xp.empty((span.stop - span.start) * height, dtype=xp.float32, device=limits.device)
        matches, sample, total = [], [], 0
        for rows in spans_within(span, columns):
            levels = tile(np.arange(rows.start, rows.stop))
            is_match, is_other = distances.classified(classify, queries, rows, place)
            matches.append(levels[is_match])
            levels, total = xp.where(is_other, levels, np.inf), total + int(xp.count_nonzero(is_other))
            others[(rows.start - span.start) * height : (rows.stop - span.start) * height] = levels.ravel()
            sample.append(_sample(levels, queries.start, rows.start, share, keep_under, place))
        others = sort(others)
        within = as_type(xp.searchsorted(others, limits, side="right"), "int32")
        nearer, (tied,) = within + 0, xp.where(others[within - 1] == limits)
        nearer[tied] = as_type(xp.searchsorted(others, limits[tied]), "int32")
        first_accepting = xp.searchsorted(limits, sort(xp.concatenate(matches)))
        matched = as_type(xp.bincount(first_accepting, minlength=len(limits))[: len(limits)], "int32")
        return place.get(matched), place.get(within), place.get(nearer), total, sample

    (matching, others_within, others_nearer), total, samples = np.zeros((3, len(thresholds)), np.int64), 0, []
    for found in resources.stream(count, distances.strips(height, most), "Counting pairs"):
        matching += found[0]
        others_within += found[1]
        others_nearer += found[2]
        total += found[3]
        samples += found[4]
    return PairCounts(np.cumsum(matching), others_within, others_nearer, total, Pairs.joined(samples))


def _origin(pool: Points) -> np.ndarray:
    """Distances are the same from any origin, and lose fewest digits from the middle. Inner products are not."""
    return np.zeros(pool.dims) if pool.metric == "dot" else pool.centre()


def _sample(levels: Array, first_query: int, first_row: int, share: float, keep_under: float, place: Place) -> Pairs:
    flat = levels.ravel()
    near, drawn = (
        namespace(flat).where(flat < keep_under)[0],
        place.put(_drawn(len(flat), share, [first_query, first_row])),
    )
    drawn = drawn[(flat[drawn] >= keep_under) & (flat[drawn] < np.inf)]
    kept = namespace(flat).concatenate([near, drawn])
    query, row = np.divmod(place.get(kept).astype(np.int32), levels.shape[1])
    weights = np.repeat(np.array([1, 1 / share], np.float32), [len(near), len(drawn)])
    return Pairs(first_query + query, first_row + row, place.get(flat[kept]), weights)


def _drawn(count: int, share: float, seed: list[int]) -> np.ndarray:
    if share >= 1:
        return np.arange(count)
    random = np.random.default_rng(seed)
    return np.sort(random.choice(count, random.binomial(count, share), replace=False, shuffle=False))


def _shifted(span: slice, by: int) -> slice:
    return slice(span.start + by, span.stop + by)
