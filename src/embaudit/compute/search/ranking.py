"""From nearest points to nearest rows: copies are counted back in, and ties become expected values.

The engines search distinct points, and each point stands for all the rows that are copies of it. Rows at one distance
from a query have no true order, so a metric takes its mean over all their orders. For that it needs three counts.
Say a query of class A finds, nearest first, the rows A, then B, A, B at one distance, then A. To a depth of 3:

    place        0   1   2
    tie_start    0   1   1     the place at which the tie begins
    tie_size     1   3   3     its rows, those past the last place too
    tie_matches  1   1   1     how many of them are of class A
    hits         1  1/3 1/3    the chance that this place holds an A

The counts come from sorted tables, so a point with a million copies costs no more than any other.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from embaudit.compute.points import Points
from embaudit.compute.runs import first_places, joint_codes, ranges, renumbered, stable_order
from embaudit.compute.runtime.resources import Resources, spans
from embaudit.compute.search.engines import search
from embaudit.compute.search.inner_product import by_inner_product, gallery_on_sphere, queries_on_sphere
from embaudit.compute.search.rerank import KnnBlock
from embaudit.compute.search.task import GroupedPoints, Task

Result = TypeVar("Result")

_ACCURACY = 5e-3  # of a distance, by the proved bound; in practice it is off by about 1e-6
_MOST_ENTRIES = 2**18  # in one block of a ranking
_SMALL_GROUP, _SPARE_PLACES = 32, 8  # a search makes room for all the rows of a small group, or else for a few


@dataclass(frozen=True)
class Rows:
    """One side of a ranking. Every array is (points,); class and group codes are not negative."""

    points: Points
    copy_of: np.ndarray  # equal for rows that are the same point
    labels: Sequence[np.ndarray] = ()
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.points)

    def subset(self, index: np.ndarray) -> "Rows":
        groups = None if self.groups is None else self.groups[index]
        return Rows(self.points.subset(index), self.copy_of[index], [codes[index] for codes in self.labels], groups)


@dataclass(frozen=True)
class Ranking:
    """The nearest gallery rows of some queries, as (queries, depth) tables.

    Rows at the same distance form a tie, and every place in a tie has the counts of the whole tie, even
    where it runs past the last place. `indices` lists one of the possible orders. An empty place has
    index -1, distance infinity and counts of 0.
    """

    queries: np.ndarray  # (queries,) positions among all that were asked
    indices: np.ndarray  # positions in the gallery
    distances: np.ndarray  # under dot, minus the inner products
    tie_start: np.ndarray  # the first place of this place's tie
    tie_size: np.ndarray
    tie_matches: Sequence[np.ndarray]  # for each label column, rows with the query's label

    @classmethod
    def empty(cls, queries: np.ndarray, depth: int, columns: int) -> "Ranking":
        shape = len(queries), depth
        start, size, *matches = (np.zeros(shape, np.int32) for _ in range(2 + columns))
        return cls(queries, np.full(shape, -1), np.full(shape, np.inf), start, size, matches)

    def tables(self) -> list[np.ndarray]:
        return [self.indices, self.distances, self.tie_start, self.tie_size, *self.tie_matches]

    def fill(self, index: np.ndarray, part: "Ranking") -> None:
        for table, values in zip(self.tables(), part.tables(), strict=True):
            table[index] = values

    def subset(self, index: np.ndarray) -> "Ranking":
        indices, distances, start, size, *matches = (table[index] for table in self.tables())
        return Ranking(self.queries[index], indices, distances, start, size, matches)

    def hits(self, column: int) -> np.ndarray:
        """The chance that each place has the query's label, when ties fall in a random order."""
        return self.tie_matches[column] / np.maximum(self.tie_size, 1)


def rank(
    gallery: Rows, queries: Rows | np.ndarray, depth: int, resources: Resources, accuracy: float = _ACCURACY
) -> Ranking:
    """The whole ranking, in the order of the queries. See `rank_in_blocks`."""
    whole = Ranking.empty(np.arange(len(queries)), depth, len(gallery.labels))
    for block in rank_in_blocks(gallery, queries, depth, resources, lambda block: block, accuracy):
        whole.fill(block.queries, block)
    return whole


def rank_with_and_without_groups(
    gallery: Rows, queries: Rows | np.ndarray, depth: int, resources: Resources
) -> tuple[Ranking, Ranking]:
    """`rank`, and the same as if there were no groups, from one search where that can be.

    The search ignores groups and goes a little deeper. Only a query whose group fills too many places needs another.
    """
    assert gallery.groups is not None
    wholes = [Ranking.empty(np.arange(len(queries)), depth, len(gallery.labels)) for _ in range(2)]
    if len(gallery) and len(queries):
        largest = int(np.bincount(gallery.groups).max())
        rankers = [_Ranker(each, queries, depth) for each in (gallery, replace(gallery, groups=None))]

        def spread(askers: _Runs, found: KnnBlock) -> list[list[Ranking]]:
            return [list(ranker.blocks(found, askers)) for ranker in rankers]

        spare = largest if largest <= _SMALL_GROUP else _SPARE_PLACES
        for results in _search(rankers[1], depth + spare, _ACCURACY, resources, spread):
            for whole, blocks in zip(wholes, results, strict=True):
                for block in blocks:
                    whole.fill(block.queries, block)
        if largest > _SMALL_GROUP:
            short = np.flatnonzero(wholes[0].indices[:, -1] < 0)
            again = queries[short] if isinstance(queries, np.ndarray) else queries.subset(short)
            wholes[0].fill(short, rank(gallery, again, depth, resources))
    return wholes[0], wholes[1]


def rank_in_blocks(
    gallery: Rows,
    queries: Rows | np.ndarray,
    depth: int,
    resources: Resources,
    use: Callable[[Ranking], Result],
    accuracy: float = _ACCURACY,
) -> Iterator[Result]:
    """Hand `use` the ranking a block at a time, on workers and in no set order, so it is never held whole.

    `queries` is another set of rows, or positions in the gallery; then a row is not its own neighbour.
    Rows of one group are never neighbours.
    """
    if not len(gallery) or not len(queries):
        return
    ranker = _Ranker(gallery, queries, depth)

    def spread(askers: _Runs, found: KnnBlock) -> list[Result]:
        return [use(block) for block in ranker.blocks(found, askers)]

    # Without groups a point finds itself, which takes one place in the search.
    k = depth + (isinstance(queries, np.ndarray) and gallery.groups is None)
    for results in _search(ranker, k, accuracy, resources, spread):
        yield from results


def _search(
    ranker: "_Ranker", k: int, accuracy: float, resources: Resources, use: Callable[["_Runs", KnnBlock], Result]
) -> Iterator[Result]:
    """Hand `use` each block of nearest points, with the rows that asked."""
    searched, points = ranker.searched, ranker.searched.points
    if points.metric == "hamming":  # so that every distance rounds to the right number of bits
        accuracy = min(accuracy, 0.4 / points.dims)
    if by_dot := points.metric == "dot":
        searched, accuracy = replace(searched, points=gallery_on_sphere(points)), 1.0

    def finish(asked: Points, askers: _Runs, found: KnnBlock) -> Result:
        return use(askers, by_inner_product(found, asked, points) if by_dot else found)

    for asked, askers in ranker.searches():
        each = partial(finish, asked.points, askers)
        if by_dot:
            asked = replace(asked, points=queries_on_sphere(asked.points))
        yield from search(Task(searched, asked, min(k, len(searched)), accuracy, resources, each))


class _Runs:
    """`members`, put in runs by their key."""

    def __init__(self, keys: np.ndarray, members: np.ndarray, count: int) -> None:
        self.members = members[stable_order(keys)]
        self.sizes = np.bincount(keys, minlength=count)
        self.starts = np.cumsum(self.sizes) - self.sizes


class _Tally:
    """The gallery's rows sorted by point and then by a key, to count a point's rows that have some key."""

    def __init__(self, point: np.ndarray, keys: np.ndarray) -> None:
        self._width = int(keys.max()) + 2  # the last stands for every key that the gallery lacks
        combined = point * self._width + keys
        self.rows = np.argsort(combined, kind="stable")
        self._sorted = combined[self.rows]
        self.sizes = np.bincount(point)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self._first_key = keys[self.rows[self.starts]]

    def count(self, points: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """How many rows of each point have the key beside it. Most points are one row, and need no search."""
        counts = (self._first_key[points] == keys).astype(np.int64)
        if len(self.sizes) == len(self.rows):
            return counts
        many = np.flatnonzero(self.sizes[points] > 1)
        counts[many] = self.find(points[many], keys[many], "right") - self.find(points[many], keys[many])
        return counts

    def find(self, points: np.ndarray, keys: np.ndarray, side: str = "left") -> np.ndarray:
        wanted = points.astype(np.int64) * self._width + np.minimum(keys, self._width - 1)
        return np.searchsorted(self._sorted, wanted, "right" if side == "right" else "left")


class _Ranker:
    """Knows which rows stand behind each distinct point, on both sides."""

    def __init__(self, gallery: Rows, queries: Rows | np.ndarray, depth: int) -> None:
        self.gallery, self.depth = gallery, depth
        self.positions = queries if isinstance(queries, np.ndarray) else None
        self.queries = gallery.subset(queries) if isinstance(queries, np.ndarray) else queries
        self.point = renumbered(gallery.copy_of)[1]
        first = first_places(self.point)
        self.labels = [_Tally(self.point, codes) for codes in gallery.labels]

        # A query may not match rows with its `owner`: its group, or else just itself.
        # Those of them that have its label are counted in `own_matches`, by group and label together.
        self.own_matches: list[tuple[_Tally, np.ndarray]] = []
        point_groups = None
        if gallery.groups is not None and self.queries.groups is not None:
            self.owners, self.owner = _Tally(self.point, gallery.groups), self.queries.groups
            # A point with rows in several groups has a row for every query, so it gets a group to itself.
            mixed = self.owners.count(self.point[first], gallery.groups[first]) < self.owners.sizes
            point_groups = np.where(mixed, -1 - np.arange(len(first)), gallery.groups[first]).astype(np.int32)
            for theirs, ours in zip(gallery.labels, self.queries.labels, strict=True):
                both = joint_codes(np.append(gallery.groups, self.owner), np.append(theirs, ours))
                self.own_matches.append((_Tally(self.point, both[: len(gallery)]), both[len(gallery) :]))
        else:
            self.owners = _Tally(self.point, np.arange(len(gallery)))
            self.owner = np.full(len(queries), len(gallery)) if self.positions is None else self.positions
        self.searched = GroupedPoints(gallery.points.subset(first), point_groups)

    def searches(self) -> Iterator[tuple[GroupedPoints, _Runs]]:
        """What to search for, and the queries that each answer serves."""
        rest = np.arange(len(self.queries))
        groups = self.searched.groups
        if self.positions is not None and 2 * len(self.positions) > len(self.gallery):
            # Most rows are asked for, so search all points at once: each pair is then multiplied once for both.
            point = self.point[self.positions]
            served = np.ones(len(point), bool) if groups is None else groups[point] >= 0
            yield self.searched, _Runs(point[served], rest[served], len(self.searched))
            rest = rest[~served]
        keys = self.queries.copy_of[rest]
        if groups is not None:
            keys = joint_codes(keys, self.owner[rest])
        unit = renumbered(keys)[1]
        first = first_places(unit)
        asked = GroupedPoints(self.queries.points, None if groups is None else self.owner.astype(np.int32))
        yield asked.subset(rest[first]), _Runs(unit, rest, len(first))

    def blocks(self, found: KnnBlock, askers: _Runs) -> Iterator[Ranking]:
        sizes = askers.sizes[found.queries]
        queries = askers.members[ranges(askers.starts[found.queries], sizes)]
        counts = np.repeat(found.counts, sizes)
        starts = np.repeat(np.cumsum(found.counts) - found.counts, sizes)
        for part in spans(len(queries), _MOST_ENTRIES // max(self.depth, counts.max(initial=0))):
            yield self._block(found, queries[part], starts[part], counts[part])

    def _block(self, found: KnnBlock, queries: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> Ranking:
        # An entry is one point in one query's list. Its rows, less those excluded, fill places from `place` on.
        entries = ranges(starts, counts)
        points, starts_tie = found.points[entries], found.starts_tie[entries]
        query = np.repeat(queries, counts)
        excluded = self.owners.count(points, self.owner[query])
        rows = self.owners.sizes[points] - excluded
        before = np.append(0, np.cumsum(rows))
        place = before[:-1] - np.repeat(before[np.cumsum(counts) - counts], counts)

        # Each place within the depth is a `cell` of the tables, and shows the `nth` row of its `entry`.
        shown = np.clip(self.depth - place, 0, rows)
        entry = np.repeat(np.arange(len(entries)), shown)
        nth = ranges(np.zeros_like(shown), shown)
        cell = (np.repeat(np.arange(len(queries)) * self.depth, counts) + place)[entry] + nth
        member = self.owners.starts[points[entry]] + nth
        split = np.flatnonzero(excluded[entry])  # step over the rows that are excluded
        gap = self.owners.find(points[entry[split]], self.owner[query[entry[split]]])
        member[split] += (member[split] >= gap) * excluded[entry[split]]

        # A tie may span several points, whose counts are added up.
        ties, tie = np.flatnonzero(starts_tie), (np.cumsum(starts_tie) - 1)[entry]

        def over_tie(values: np.ndarray) -> np.ndarray:
            return values[entry] if len(ties) == len(entries) else np.add.reduceat(values, ties)[tie]

        distances = self.gallery.points.in_metric(found.squares[entries[ties]])
        columns = [self.owners.rows[member], distances[tie], place[ties][tie], over_tie(rows)]
        for number, tally in enumerate(self.labels):
            matches = tally.count(points, self.queries.labels[number][query])
            if self.own_matches:
                by_both, own = self.own_matches[number]
                columns.append(over_tie(matches - by_both.count(points, own[query])))
            else:
                columns.append(over_tie(matches - excluded))
        block = Ranking.empty(queries, self.depth, len(self.labels))
        for table, values in zip(block.tables(), columns, strict=True):
            table.ravel()[cell] = values
        return block
