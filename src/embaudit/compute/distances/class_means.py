"""Mean distances from rows to classes, reduced as they are made: rows x classes is never held."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from embaudit.compute.distances.cosine_sums import CosineSums, Excluded, Sets
from embaudit.compute.distances.euclidean_sums import EuclideanSums
from embaudit.compute.distances.many_classes import as_points, nearest_other, row_means
from embaudit.compute.runs import ranges, run_starts, run_sums, stable_order
from embaudit.compute.runtime.places import HOST, Place, map_blocks
from embaudit.compute.runtime.resources import Resources, spans, spans_within
from embaudit.compute.search.ranking import Rows

_MANY_CLASSES = 1000
_STAGE = "Measuring distances"


@dataclass(frozen=True)
class ClassDistances:
    """Means over the pairs that a query may match. A mean over no pairs is NaN, and its class is -1."""

    # (queries,)
    own: np.ndarray  # to its own class
    other: np.ndarray  # to all other rows
    nearest: np.ndarray  # to the nearest other class
    nearest_class: np.ndarray
    weighted: np.ndarray  # the sum, over other classes, of the mean to each times `class_weights`
    # (classes,), from the queries of each
    closest: np.ndarray  # to the closest other class
    closest_class: np.ndarray


def class_distances(
    gallery: Rows, queries: Rows | np.ndarray, class_weights: np.ndarray, resources: Resources, squared: bool = False
) -> ClassDistances:
    """Classes are the first label column. `queries` is another set of rows, or positions in the gallery.

    `squared` takes half the squared distance between points, as cosine does, which needs no pairs.
    """
    if gallery.points.metric == "hamming" and not squared:  # a quarter of the squared distance
        found = class_distances(gallery, queries, class_weights, resources, squared=True)
        names = ("own", "other", "nearest", "weighted", "closest")
        return replace(found, **{name: getattr(found, name) / 2 for name in names})
    by_centres = squared or gallery.points.metric == "cosine"
    if by_centres and gallery.groups is None and len(class_weights) > _MANY_CLASSES:
        return _by_search(gallery, queries, class_weights, resources)
    walk = _Walk(gallery, queries, class_weights, resources, squared)
    found = walk.found
    # Blocks come in class order; only the class that spans a boundary is carried over.
    carried: dict[int, np.ndarray] = {}
    for classes, totals in walk.blocks(resources):
        for code, total in zip(classes, totals, strict=True):
            carried[code] = carried.get(code, 0) + total
        for code in list(carried)[:-1]:
            walk.close(np.array([code]), *carried.pop(code)[:, None])
    for code, total in carried.items():
        walk.close(np.array([code]), *total[:, None])
    for means in (found.own, found.other, found.nearest, found.closest):
        means[means < walk.source.noise] = 0
    return found


def _by_search(gallery: Rows, queries: Rows | np.ndarray, weights: np.ndarray, resources: Resources) -> ClassDistances:
    asked = gallery.subset(queries) if isinstance(queries, np.ndarray) else queries
    theirs = ours = Sets.of(gallery.points, gallery.labels[0], len(weights), resources)
    if not (isinstance(queries, np.ndarray) and np.array_equal(queries, np.arange(len(gallery)))):
        ours = Sets.of(asked.points, asked.labels[0], len(weights), resources)
    own, other, weighted = row_means(theirs, asked, isinstance(queries, np.ndarray), weights, resources)
    nearest, nearest_class = nearest_other(theirs, asked.points, asked.labels[0], resources)
    present = np.flatnonzero(ours.sizes)
    closest, closest_class = np.full(len(weights), np.nan), np.full(len(weights), -1)
    centres = as_points(ours.centres, resources).subset(present)
    closest[present], closest_class[present] = nearest_other(theirs, centres, present, resources)
    return ClassDistances(own, other, nearest, nearest_class, weighted, closest + ours.variances / 2, closest_class)


class _Walk:
    def __init__(
        self, gallery: Rows, queries: Rows | np.ndarray, class_weights: np.ndarray, resources: Resources, squared: bool
    ) -> None:
        self.own_rows = isinstance(queries, np.ndarray)
        self.queries = gallery.subset(queries) if isinstance(queries, np.ndarray) else queries
        self.class_weights = class_weights
        classes, codes = len(class_weights), gallery.labels[0]
        self.sizes = np.bincount(codes, minlength=classes).astype(np.float64)
        self.order = stable_order(self.queries.labels[0])

        cells = None
        if gallery.groups is not None and self.queries.groups is not None:
            shared = np.isin(gallery.groups, self.queries.groups)
            cells = np.full(len(gallery), -1)
            keys, cells[shared], self.cell_sizes = np.unique(
                gallery.groups[shared] * classes + codes[shared], return_inverse=True, return_counts=True
            )
            self.cell_groups, self.cell_classes = np.divmod(keys, classes)
        self.grouped = cells is not None
        self.source: CosineSums | EuclideanSums
        if squared or gallery.points.metric == "cosine":
            self.source = CosineSums(gallery.points, codes, classes, cells, resources)
        else:
            self.source = EuclideanSums(gallery.points, codes, classes, gallery.groups, len(queries), resources)
        room = max(2**17, min(2**23, resources.memory // 128 // resources.threads)) // classes
        self.block_rows = min(resources.tile or self.source.block_rows, max(room, 1))
        own, other, nearest, weighted = (np.empty(len(queries)) for _ in range(4))
        nearest_class, closest_class = np.empty(len(queries), np.int64), np.full(classes, -1)
        self.found = ClassDistances(
            own, other, nearest, nearest_class, weighted, np.full(classes, np.nan), closest_class
        )

    def blocks(self, resources: Resources) -> Iterator[tuple[list[int], np.ndarray]]:
        """`block` of all the queries, in order. A device makes the sums of many at once, and workers reduce them."""
        count, classes = len(self.order), len(self.sizes)
        if not resources.float64_device:
            yield from resources.stream(self.block, spans(count, self.block_rows), _STAGE)
            return
        width = self.source.device_width + 16 * classes * self.grouped + classes
        for many in spans(count, min(resources.memory // 64, 2**24) // classes):
            blocks = spans(many.stop - many.start, self.block_rows)
            parts = map_blocks(partial(self._sums, self.order[many]), blocks, width, resources)
            reduce = partial(self.block, made=(many.start, np.concatenate(list(parts))))
            yield from resources.stream(reduce, spans_within(many, self.block_rows))
            resources.report(_STAGE, many.stop, count)

    def block(self, part: slice, made: tuple[int, np.ndarray] | None = None) -> tuple[list[int], np.ndarray]:
        """Fill in these queries. Returns the block's first and last classes, with sums and counts of their pairs.

        `made` is the first of some queries that include them, and those queries' sums.
        """
        index, found = self.order[part], self.found
        queries = self.queries.subset(index)
        codes, rows = queries.labels[0], np.arange(len(index))
        excluded = self._excluded(queries)
        if made:
            sums = made[1][part.start - made[0] : part.stop - made[0]]
        else:
            sums = self.source.sums(queries.points, codes, queries.groups, excluded, HOST)

        starts = run_starts(codes)
        class_sums = run_sums(sums, starts)
        class_counts = np.outer(np.diff(starts, append=len(codes)), self.sizes)
        np.subtract.at(
            class_counts, (np.searchsorted(starts, excluded.rows, "right") - 1, excluded.classes), excluded.counts
        )
        self.close(codes[starts[1:-1]], class_sums[1:-1], class_counts[1:-1])

        at_home = excluded.classes == codes[excluded.rows]
        positives = self.sizes[codes] - np.bincount(excluded.rows, excluded.counts * at_home, len(rows))
        negatives = (
            self.sizes.sum() - self.sizes[codes] - np.bincount(excluded.rows, excluded.counts * ~at_home, len(rows))
        )
        found.own[index] = _mean(sums[rows, codes], positives)
        sums[rows, codes] = 0
        found.other[index] = _mean(sums.sum(axis=1), negatives)
        found.weighted[index] = sums @ (self.class_weights / np.maximum(self.sizes, 1))
        trimmed = _mean(sums[excluded.rows, excluded.classes], self.sizes[excluded.classes] - excluded.counts, np.inf)
        sums /= np.maximum(self.sizes, 1)
        sums[:, self.sizes == 0] = np.inf
        sums[excluded.rows, excluded.classes] = trimmed
        found.nearest_class[index], found.nearest[index] = _least_other(sums, codes)
        ends = sorted({0, len(starts) - 1})
        return codes[starts[ends]].tolist(), np.stack([class_sums[ends], class_counts[ends]], axis=1)

    def close(self, codes: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> None:
        self.found.closest_class[codes], self.found.closest[codes] = _least_other(_mean(sums, counts, np.inf), codes)

    def _sums(self, index: np.ndarray, part: slice, place: Place) -> np.ndarray:
        queries = self.queries.subset(index[part])
        return self.source.sums(queries.points, queries.labels[0], queries.groups, self._excluded(queries), place)

    def _excluded(self, queries: Rows) -> Excluded:
        if self.grouped and queries.groups is not None:
            first = np.searchsorted(self.cell_groups, queries.groups)
            counts = np.searchsorted(self.cell_groups, queries.groups, "right") - first
            cells = ranges(first, counts)
            rows = np.repeat(np.arange(len(queries)), counts)
            return Excluded(rows, cells, self.cell_classes[cells], self.cell_sizes[cells])
        rows = np.arange(len(queries) if self.own_rows else 0)  # a row is excluded from itself alone
        return Excluded(rows, rows, queries.labels[0][rows], np.ones(len(rows)))


def _mean(sums: np.ndarray, counts: np.ndarray, empty: float = np.nan) -> np.ndarray:
    return np.divide(sums, counts, out=np.full(sums.shape, empty), where=counts > 0)


def _least_other(means: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = np.arange(len(codes))
    means[rows, codes] = np.inf
    least = means.argmin(axis=1)
    exists = np.isfinite(means[rows, least])
    return np.where(exists, least, -1), np.where(exists, means[rows, least], np.nan)
