"""What metrics know of one label column. Each costly thing is computed once, on demand."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from embaudit.analysis.relevance import Exclusion, Judged, SharedTag, relevance_of
from embaudit.analysis.sampling import Sample, draw
from embaudit.analysis.space import BALANCED_DEPTH, Space
from embaudit.analysis.ties import SPARE_PLACES, Ties, with_gains
from embaudit.compute import ClassDistances, Ranking, Rows, class_distances, rank_in_blocks
from embaudit.types import Labels

Result = TypeVar("Result")

_EVERY_PAIR_UP_TO = 20_000  # rows, for Euclidean distance means
_AFFORDABLE = 4e11  # operations; above 20,000 rows, few dimensions still allow every pair
_DISTANCE_QUERIES = 4000


@dataclass(frozen=True)
class Queries:
    """Rows that stand for all labelled rows. Every array but `class_weights` has an entry for each."""

    positions: np.ndarray  # among the valid rows
    rows: np.ndarray  # in the input
    codes: np.ndarray
    positives: np.ndarray  # how many rows of its class it may match
    matchable: np.ndarray  # how many rows of any class
    weights: np.ndarray
    class_weights: np.ndarray
    complete: bool

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def chance(self) -> np.ndarray:
        return self.positives / np.maximum(self.matchable, 1)

    @cached_property
    def class_counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.class_weights))

    def subset(self, index: np.ndarray) -> "Queries":
        names = ("positions", "rows", "codes", "positives", "matchable", "weights")
        return replace(self, **{name: getattr(self, name)[index] for name in names})

    def by_class(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The mean in each class; NaN for a class with no weight here."""
        classes = len(self.class_weights)
        weights = np.ones(len(self)) if weights is None else weights
        sums = np.bincount(self.codes, np.where(weights > 0, values, 0) * weights, classes)
        totals = np.bincount(self.codes, weights, classes)
        return np.divide(sums, totals, out=np.full(classes, np.nan), where=totals > 0)


class Evidence:
    """`scored` are the rows that have a possible match; arrays of scores have an entry for each of them."""

    def __init__(self, space: Space, column: int, grouped: bool = True) -> None:
        self.space, self.column, self.grouped = space, column, grouped and space.rows.groups is not None
        self.labels = space.data.labels[column]
        self._computed: dict[Callable[..., Any], Any] = {}
        theirs = (space.gallery or space.data).labels[column].codes[space.pool.points.rows]
        self.kind = self.labels.kind
        self.pool = np.flatnonzero((theirs >= 0) | (self.labels.judgements is not None))
        self.pool_codes, self.pool_rows = theirs[self.pool], space.pool.points.rows[self.pool]
        their_labels = (space.gallery or space.data).labels[column]
        self.relevance = relevance_of(self.labels, their_labels, self.pool_rows, self._exclusion())
        self.labelled = self._labelled()
        self.searched = self._sample(space.most_queries)
        # As in trec_eval, a judged query with nothing to find is scored, and scores 0.
        scorable = self.searched.matchable if isinstance(self.relevance, Judged) else self.searched.positives
        self._is_scored = np.flatnonzero(scorable > 0)
        self.scored = self.searched.subset(self._is_scored)
        self.k = min(space.settings.k, int(self.scored.matchable.max(initial=1)))

    def once(self, compute: Callable[["Evidence"], Result]) -> Result:
        """Something that several metrics share."""
        if compute not in self._computed:
            self._computed[compute] = compute(self)
        return self._computed[compute]

    @cached_property
    def unmeasurable(self) -> str | None:
        """Why no label metric can be computed, if so."""
        if not len(self.labelled):
            return "no labelled row is valid"
        if isinstance(self.relevance, Judged):
            return None if self.scored.positives.any() else "no relevant document can be found"
        if not len(self.scored):
            return (
                "no row has a classmate"
                + " in the gallery" * bool(self.space.gallery)
                + " outside its group" * self.grouped
            )
        if (self.scored.positives == self.scored.matchable).all():
            if self.kind == "tags":
                return "every two rows share a tag; drop the commonest with --ignore-label"
            return "the rows can match only their own class"
        return None

    @cached_property
    def class_sizes(self) -> np.ndarray:
        """Valid rows in each class."""
        return self.labelled.class_counts

    @cached_property
    def ranking(self) -> Ranking:
        """Of the scored rows. Its indices are positions in `pool_codes` and `pool_rows`."""
        ranking = self.space.ranking(self.searched.positions, self.pool, self.grouped)
        ranking = ranking if len(self.scored) == len(self.searched) else ranking.subset(self._is_scored)
        if self.kind == "classes":
            return ranking
        places = min(self.space.depth - SPARE_PLACES, len(self.pool))
        ranking, needed = self._with_gains(ranking, np.arange(len(self.scored)), places)
        if len(again := np.flatnonzero(needed)):
            totals = self.deeper(again, places, lambda block, _: np.hstack(self.ties(block)[2:]), needed[again])
            ties = self.ties(ranking)
            ties.matches[again], ties.gains[again] = np.hsplit(totals, 2)
        return ranking

    def ties(self, ranking: Ranking) -> Ties:
        """Of `ranking`, or of a block from `deeper`."""
        gains = ranking.tie_matches[self.column if self.kind == "classes" else -1]
        return Ties(ranking.tie_start, ranking.tie_size, ranking.tie_matches[self.column], gains)

    @cached_property
    def by_class(self) -> "Evidence":
        """For means by class. In a multi-label column each tag is a class, and a row has a line for each of its own."""
        if not isinstance(relevance := self.relevance, SharedTag):
            return self

        def with_tags(rows: Queries) -> tuple[Queries, np.ndarray]:
            tags = relevance.sets.take(self.labels.codes[rows.rows])
            weights = np.ones(len(relevance.names))
            return replace(rows.subset(tags.owners), codes=tags.members, class_weights=weights), tags.owners

        other = copy.copy(self)
        for name in ("class_sizes", "hits", "neighbor_rows", "neighbor_codes", "knn_depths", "balanced_depths"):
            vars(other).pop(name, None)
        (other.labelled, _), (other.scored, lines) = with_tags(self.labelled), with_tags(self.scored)
        other.labels, other._computed = Labels(self.labels.name, np.empty(0, np.int64), relevance.names), {}
        other.by_class = other
        if not self.unmeasurable:
            other.ranking = self.ranking.subset(lines)
        return other

    @cached_property
    def hits(self) -> np.ndarray:
        """Scored rows x places: the chance that the place has the row's label."""
        return self.ranking.hits(self.column)

    @cached_property
    def neighbor_rows(self) -> np.ndarray:
        """The ranking as rows of the input, or of the gallery; -1 for an empty place."""
        return np.append(self.pool_rows, -1)[self.ranking.indices]

    @cached_property
    def neighbor_codes(self) -> np.ndarray:
        return np.append(self.pool_codes, -1)[self.ranking.indices]

    @cached_property
    def knn_depths(self) -> np.ndarray:
        return np.minimum(self.k, self.scored.matchable)

    @cached_property
    def balanced_depths(self) -> np.ndarray:
        return np.clip(self.scored.positives, 1, BALANCED_DEPTH)

    def agreement(self, depths: np.ndarray | int) -> np.ndarray:
        """For each scored row, the share of its nearest `depths` that have its label."""
        inside = np.arange(self.hits.shape[1]) < np.reshape(depths, (-1, 1))
        return np.einsum("rp,rp->r", self.hits, np.broadcast_to(inside, self.hits.shape)) / depths

    def deeper(
        self,
        index: np.ndarray,
        depth: int,
        score: Callable[[Ranking, np.ndarray], np.ndarray],
        needed: np.ndarray | None = None,
    ) -> np.ndarray:
        """Search some scored rows again, to any depth in bounded memory.

        `score` takes a block of the ranking and the scored rows that it is for, and gives a line for each.
        `needed` is how deep each must be searched for its last tie to be known, where an earlier search has shown that.
        """
        depth = min(depth, len(self.pool))

        def use(part: np.ndarray, block: Ranking) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            at, still_needed = part[block.queries], np.zeros(len(block.queries), np.int64)
            if self.kind != "classes":
                block, still_needed = self._with_gains(block, index[at], depth)
            return at, still_needed, score(block, index[at])

        pending = np.full(len(index), depth + SPARE_PLACES * (self.kind != "classes")) if needed is None else needed
        lines = None
        while deepest := int(pending.max()):
            part = np.flatnonzero(pending > deepest // 8)  # rows of a similar depth are searched together
            among, queries = self.space.sides(self.scored.positions[index[part]], self.pool, self.grouped)
            for at, still_needed, found in rank_in_blocks(
                among, queries, min(deepest, len(among)), self.space.resources, partial(use, part), accuracy=1.0
            ):
                lines = np.empty((len(index), *found.shape[1:]), found.dtype) if lines is None else lines
                lines[at], pending[at] = found, still_needed
        assert lines is not None
        return lines

    def _with_gains(self, ranking: Ranking, index: np.ndarray, places: int) -> tuple[Ranking, np.ndarray]:
        rows = self.scored.subset(index)
        found = np.where(ranking.indices < 0, -1, self.pool_rows[ranking.indices])
        totals = rows.matchable, rows.positives, self.relevance.total_gains(rows.rows, rows.positives)
        return with_gains(ranking, self.column, places, self.relevance.gains(rows.rows, found), totals)

    @cached_property
    def measured(self) -> Queries:
        """The rows whose mean distances are taken: all, but for a sample where Euclidean pairs are too many."""
        space, asked = self.space, self.space.settings.queries
        if space.settings.metric != "euclidean" or asked == "all":
            return self.labelled
        cost = 2 * len(self.labelled) * len(self.pool) * (space.rows.points.dims + 100)
        if asked is None and (len(self.labelled) <= _EVERY_PAIR_UP_TO or cost <= _AFFORDABLE):
            return self.labelled
        return self.searched if asked else self._sample(_DISTANCE_QUERIES)

    @cached_property
    def distances(self) -> ClassDistances:
        """Of the `measured` rows."""
        return self._distances(self.measured, squared=False)

    @cached_property
    def nearest_other_class(self) -> np.ndarray:
        """For each scored row, by mean squared distance."""
        if self.space.settings.metric in ("cosine", "hamming"):
            return self.distances.nearest_class[np.searchsorted(self.labelled.rows, self.scored.rows)]
        return self._distances(self.scored, squared=True).nearest_class

    @cached_property
    def outsiders(self) -> np.ndarray:
        """For each class, the rows in the pool that are not of it."""
        return len(self.pool) - np.bincount(self.pool_codes, minlength=len(self.labels.classes))

    def _distances(self, rows: Queries, squared: bool) -> ClassDistances:
        among, queries = self.space.sides(rows.positions, self.pool, self.grouped)
        among = replace(among, labels=[among.labels[self.column]])
        if isinstance(queries, Rows):
            queries = replace(queries, labels=[queries.labels[self.column]])
        counted = np.bincount(self.labelled.codes, self.labelled.positives, len(self.outsiders)) > 0
        return class_distances(among, queries, counted / np.maximum(self.outsiders, 1), self.space.resources, squared)

    def _exclusion(self) -> Exclusion | None:
        ours, theirs = self.space.data, self.space.gallery or self.space.data
        if self.grouped and ours.groups is not None and theirs.groups is not None:
            return Exclusion(ours.groups.codes, theirs.groups.codes)
        return Exclusion() if theirs is ours else None

    @cached_property
    def _strata(self) -> tuple[np.ndarray, int]:
        """The codes by which rows are sampled and averaged, and their number. Other kinds than classes have one."""
        if self.kind == "classes":
            return self.labels.codes, len(self.labels.classes)
        return np.minimum(self.labels.codes, 0), 1

    def _labelled(self) -> Queries:
        """Where only a sample will be scored, `positives` may be too low, though 0 only where it is."""
        valid, (codes, classes) = self.space.rows.points.rows, self._strata
        positions = np.flatnonzero(codes[valid] >= 0)
        rows, relevance = valid[positions], self.relevance
        positives = relevance.fewest_positives(rows) if self.space.most_queries else relevance.positives(rows)
        ones = np.broadcast_to(1.0, len(rows))
        return Queries(positions, rows, codes[rows], positives, relevance.matchable(rows), ones, np.ones(classes), True)

    def _sample(self, wanted: int | None) -> Queries:
        if wanted is None:
            return self.labelled
        drawn: Sample = draw(*self._strata, wanted, self.space.settings.seed, self.space.data.ids)
        sample = drawn.among(self.labelled.rows)
        chosen = self.labelled.subset(sample.rows)
        if self.kind == "tags":
            chosen = replace(chosen, positives=self.relevance.positives(chosen.rows))
        return replace(chosen, weights=sample.weights, class_weights=sample.class_weights, complete=sample.complete)
