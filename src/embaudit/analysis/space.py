"""The vectors of one audit, whatever their labels. Each costly thing is computed once, on demand."""

import copy
import hashlib
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from embaudit.analysis.sampling import EVERY_ROW_UP_TO, USUAL_QUERIES
from embaudit.analysis.ties import SPARE_PLACES
from embaudit.compute import (
    Job,
    Moments,
    Ranking,
    Resources,
    Rows,
    collapsed_rows,
    first_copies,
    first_exact_copies,
    has_copy_in,
    measure_moments,
    rank,
    rank_with_and_without_groups,
    valid_points,
    working_share,
)
from embaudit.config.settings import Settings
from embaudit.types import EmbeddingSet, Neighbors

Result = TypeVar("Result")

_MOST_PLACES_HELD = 2**21  # for the ranking metrics; deeper ones are scored block by block
BALANCED_DEPTH = 10


class Space:
    """`rows` are the valid rows, and `pool` those they are searched among: the same, or a gallery's.

    A gallery's classes and groups must already be numbered as the queries' are.
    """

    def __init__(
        self,
        data: EmbeddingSet,
        gallery: EmbeddingSet | None,
        settings: Settings,
        resources: Resources,
        least_depth: int = 0,
        cutoffs: Collection[tuple[str, Any]] = (),
        projection_bytes: int = 0,
    ) -> None:
        self.cutoffs = cutoffs  # as in `Rules.cutoffs`
        self.data, self.gallery, self.settings = data, gallery, settings
        sides = [data] if gallery is None else [data, gallery]
        total, dims = len(data.vectors), data.vectors.shape[1] * (8 if settings.metric == "hamming" else 1)
        self.most_queries = None
        if isinstance(settings.queries, int) or (settings.queries is None and total > EVERY_ROW_UP_TO):
            self.most_queries = settings.queries or USUAL_QUERIES
        queries, pool = min(total, self.most_queries or total), len(sides[-1].vectors)
        # One more place than any metric reads shows what would take a missing neighbour's place.
        self.depth = max(settings.k + 1, BALANCED_DEPTH + 1, least_depth)
        # The places in which near copies are looked for, however deep the search goes for other reasons. Without
        # every row's neighbours, more of them must show in a row's own.
        self.copy_depth = BALANCED_DEPTH + 1 if gallery is None and queries == total else 23
        self.depth = max(self.depth, self.copy_depth)
        shallow = [at for _, at in cutoffs if at != "all" and at * queries <= _MOST_PLACES_HELD]
        self.depth = max([self.depth, *shallow]) + SPARE_PLACES * any(each.kind != "classes" for each in data.labels)
        job = Job(
            name=data.origin.path or "This input",
            rows=sum(len(side.vectors) for side in sides),
            dims=dims,
            stored_bytes=sum(side.vectors.nbytes for side in sides),
            queries=queries,
            depth=min(self.depth, pool),
            classes=tuple(len(column.classes) * (column.kind == "classes") for column in data.labels),
            has_text_ids=data.ids is not None and data.ids.dtype.kind not in "iu",
            projection_bytes=projection_bytes,
        )
        self.resources = working_share(resources.sized_for(queries * pool * dims, sides[-1].vectors), job)
        self._rankings: dict[tuple[bytes, bool], Ranking] = {}
        self._computed: dict[Callable[..., Any], Any] = {}

        found = []
        for side, points in zip(
            sides, valid_points([side.vectors for side in sides], settings.metric, self.resources), strict=True
        ):
            # Unlabelled rows are left out before any label is compared, so their code can be anything.
            labels = [np.maximum(column.codes[points.rows], 0) for column in side.labels]
            groups = None if side.groups is None else side.groups.codes[points.rows]
            found.append(Rows(points, first_copies(points, self.resources), labels, groups))
        self.rows, self.pool = found[0], found[-1]
        if resources.process_group.size > 1:
            arrays = (each for side in found for each in (side.points.peaks, *side.labels, side.groups))
            digests = [hashlib.sha256(each.tobytes()).digest() for each in arrays if each is not None]
            resources.process_group.require_alike((digests, settings.metric, settings.seed), "data")

    def once(self, compute: Callable[["Space"], Result]) -> Result:
        """Something that a metric and its finding share."""
        if compute not in self._computed:
            self._computed[compute] = compute(self)
        return self._computed[compute]

    def among(self, positions: np.ndarray) -> "Space":
        """These rows of the pool as a dump of their own, each to be searched among the others."""
        space = object.__new__(Space)  # the rows have been checked already
        space.data, space.gallery, space.settings = self.gallery or self.data, None, self.settings
        space.resources, space.most_queries, space.cutoffs = self.resources, None, ()
        space.copy_depth = BALANCED_DEPTH + 1
        space.depth = space.copy_depth + SPARE_PLACES * any(each.kind != "classes" for each in self.data.labels)
        space.rows = space.pool = self.pool.subset(positions)
        space._rankings, space._computed = {}, {}
        return space

    @cached_property
    def exact_copy_of(self) -> np.ndarray:
        return first_exact_copies(self.rows.points, self.rows.copy_of, self.resources)

    @cached_property
    def duplicates(self) -> np.ndarray:
        """Positions of the `items` that repeat an earlier vector."""
        items = self.items(self.rows)
        return items[self.exact_copy_of[items] != items]

    @cached_property
    def rows_in_gallery(self) -> np.ndarray:
        """The input rows that are the same point as a gallery row."""
        if self.gallery is None:
            return np.empty(0, np.int64)
        return self.rows.points.rows[has_copy_in(self.rows.points, self.pool.points, self.resources)]

    def items(self, side: Rows) -> np.ndarray:
        """Positions in `rows` or `pool`, but for those that only list an item again under its id.

        With --pairs, an image may be saved once for each of its captions.
        """
        ids, every = (self.data if side is self.rows else self.gallery or self.data).ids, np.arange(len(side))
        if ids is None or not self.settings.pairs:
            return every
        ids = ids[side.points.rows]
        return every[(side.copy_of == every) | (ids != ids[side.copy_of])]

    def collapsed(self, side: Rows) -> np.ndarray:
        """Positions of the most rows that are one point but for rounding, unless they are a class of their own."""
        rows, columns = collapsed_rows(side.points, not self.data.labels, self.resources), self.data.labels
        labelled = [codes for codes, column in zip(side.labels, columns, strict=True) if not column.judgements]
        is_a_class = any(np.bincount(codes[rows]).max(initial=0) > 0.9 * len(rows) for codes in labelled[:1])
        return rows[:0] if is_a_class else rows

    @cached_property
    def moments(self) -> Moments:
        return measure_moments(self.rows.points, self.resources, self.settings.seed)

    @cached_property
    def units(self) -> np.ndarray:
        """For each input row, then each gallery row, the unit that was sampled independently: it or its group."""
        sides = [self.data] if self.gallery is None else [self.data, self.gallery]
        if self.data.groups is None:
            return np.arange(sum(len(side.vectors) for side in sides))
        return np.concatenate([side.groups.codes for side in sides if side.groups is not None])

    def reversed(self) -> "Space":
        """With the gallery's rows as the queries, for ranking alone."""
        assert self.gallery is not None
        other = copy.copy(self)
        vars(other).pop("units", None)
        other.data, other.gallery, other.rows, other.pool = self.gallery, self.data, self.pool, self.rows
        other._rankings = {}
        return other

    def sides(self, queries: np.ndarray, pool: np.ndarray, grouped: bool = True) -> tuple[Rows, Rows | np.ndarray]:
        """The arguments of a search, from ascending positions in `pool` and any positions in `rows`."""
        among = self.pool if len(pool) == len(self.pool) else self.pool.subset(pool)
        among = among if grouped else replace(among, groups=None)
        return among, np.searchsorted(pool, queries) if self.gallery is None else self.rows.subset(queries)

    def ranking(self, queries: np.ndarray, pool: np.ndarray, grouped: bool = True) -> Ranking:
        """One search for each distinct set of rows. Its indices are positions in `pool`."""
        grouped = grouped and self.rows.groups is not None
        key = hashlib.sha256(queries.tobytes() + b"\xff" + pool.tobytes()).digest()
        if (key, grouped) not in self._rankings:
            search = *self.sides(queries, pool, grouped), min(self.depth, len(pool)), self.resources
            if grouped and self.data.labels:  # `leakage` will want the other
                self._rankings[key, True], self._rankings[key, False] = rank_with_and_without_groups(*search)
            else:
                self._rankings[key, grouped] = rank(*search)
        return self._rankings[key, grouped]

    def neighbors(self, input_rows: np.ndarray, k: int) -> Neighbors:
        """The nearest among these valid input rows, whatever their groups, as positions among them."""
        positions = np.searchsorted(self.rows.points.rows, input_rows)
        if self.gallery is None and k <= self.depth:
            ranking = self.ranking(positions, positions, grouped=False)
        else:
            rows = Rows(self.rows.points, self.rows.copy_of).subset(positions)
            ranking = rank(rows, np.arange(len(rows)), k, self.resources)
        return Neighbors(ranking.indices[:, :k], ranking.distances[:, :k])
