"""Pairs of a query and a row that it may find: which of them match, and random samples of both kinds.

In the `Pairs` given out here, `queries` index `Evidence.labelled` and `rows` index `Evidence.pool`.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from embaudit.analysis.evidence import Evidence
from embaudit.analysis.relevance import Judged, SharedTag
from embaudit.analysis.sampling import EVERY_ROW_UP_TO
from embaudit.analysis.tag_sets import RaggedSets
from embaudit.compute import PairDistances, Pairs, ranges, stable_order

_PAIRS = 6_000  # of each kind, or one for each scored row if that is more
_IN_A_HISTOGRAM = 3_000


class PairsOf:
    """The pairs of one label column. Get it through `Evidence.once`."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, space = evidence, evidence.space
        pool = None if space.gallery is None else space.pool.points.subset(evidence.pool)
        self.distances = PairDistances.of(space.rows.points.subset(evidence.labelled.positions), pool)
        self._units = space.units[evidence.labelled.rows], space.units[self.joint_rows]

    @cached_property
    def joint_rows(self) -> np.ndarray:
        """Of the pool."""
        space = self.evidence.space
        return self.evidence.pool_rows + (0 if space.gallery is None else len(space.data.vectors))

    @cached_property
    def orders(self) -> tuple[np.ndarray, np.ndarray]:
        """The queries and the pool in the order of their ids, which both sides of a comparison share."""
        space = self.evidence.space
        ours = _by_id(space.data.ids, self.evidence.labelled.rows)
        return ours, ours if space.gallery is None else _by_id(space.gallery.ids, self.evidence.pool_rows)

    @cached_property
    def _keys(self) -> tuple[RaggedSets, RaggedSets]:
        """A set for each query and for each row of the pool. A pair matches if its two sets share a member."""
        evidence, relevance = self.evidence, self.evidence.relevance
        queries, rows = evidence.labelled.rows, len(evidence.pool)
        if isinstance(relevance, SharedTag):
            return relevance.sets.take(evidence.labels.codes[queries]), relevance.sets.take(evidence.pool_codes)
        if isinstance(relevance, Judged):
            owners, matches = relevance.findable_matches(queries)
            sizes, members = np.bincount(owners, minlength=len(queries)), np.searchsorted(evidence.pool_rows, matches)
            return RaggedSets(sizes, members), RaggedSets(np.ones(rows, np.int64), np.arange(rows))
        ours = RaggedSets(np.ones(len(queries), np.int64), evidence.labelled.codes)
        return ours, RaggedSets(np.ones(rows, np.int64), evidence.pool_codes)

    def classify(self, queries: np.ndarray, rows: np.ndarray, put: Callable = np.asarray) -> tuple[Any, Any]:
        """(queries, rows): whether each pair matches, and whether it counts at all. `put` may move them to a device."""
        counted = put(self._units[0][queries, None]) != put(self._units[1][rows])
        if self.evidence.kind == "classes":
            return put(self.evidence.labelled.codes[queries, None]) == put(self.evidence.pool_codes[rows]), counted
        ours, holders = self._keys[0].take(queries), _Holders(self._keys[1].take(rows))
        starts, counts = holders.runs(ours.members)
        matching = np.zeros(counted.shape, bool)
        matching[np.repeat(ours.owners, counts), holders.sets[ranges(starts, counts)]] = True
        return put(matching), counted

    @cached_property
    def sample(self) -> tuple[Pairs, Pairs]:
        return self.drawn(_PAIRS)

    def drawn(self, wanted: int) -> tuple[Pairs, Pairs]:
        """Matching pairs, and others. Each searched row draws partners; the choice never depends on the vectors."""
        searched, (ours, theirs) = self.evidence.searched, self.orders
        weights = np.zeros(len(ours))
        weights[np.searchsorted(self.evidence.labelled.rows, searched.rows)] = searched.weights
        queries = ours[weights[ours] > 0]
        each = min(-(-wanted // len(self.evidence.scored)), max(20 * wanted // len(queries), 1))
        random = np.random.default_rng(self.evidence.space.settings.seed)

        asking = np.repeat(queries, each)
        asking, partners, stand_for = self._matches(asking, random.random(len(asking)))
        matching = self._listed(asking, partners, weights[asking] * stand_for / self._shared(asking, partners))
        asking = np.repeat(queries, -(-wanted // len(queries)))
        partners = theirs[random.integers(len(theirs), size=len(asking))]
        return matching, self._listed(asking, partners, weights[asking] * (self._shared(asking, partners) == 0))

    def _matches(self, queries: np.ndarray, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The queries that have a match, one for each by its draw from 0 to 1, and how many it was drawn from.

        A row that shares several members with the query is among those several times.
        """
        ours, order = self._keys[0].take(queries), self.orders[1]
        holders = _Holders(self._keys[1].take(order))
        starts, counts = holders.runs(ours.members)
        totals = np.bincount(ours.owners, counts, len(queries)).astype(np.int64)
        # With all the runs of holders laid end to end, a draw is a place within its query's own.
        places = (np.cumsum(totals) - totals + (draws * totals).astype(np.int64))[totals > 0]
        run = np.searchsorted(ends := np.cumsum(counts), places, "right")
        chosen = holders.sets[starts[run] + counts[run] - (ends[run] - places)]
        return queries[totals > 0], order[chosen], totals[totals > 0]

    def _shared(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """How many members each pair's sets share."""
        sides = self._keys[0].take(queries), self._keys[1].take(rows)
        ours, theirs = (side.owners << 32 | side.members for side in sides)
        return np.bincount(np.intersect1d(ours, theirs, assume_unique=True) >> 32, minlength=len(queries))

    def _listed(self, queries: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> Pairs:
        """Those that count and have any weight. A pair that was drawn twice, or from both its ends, is listed once."""
        kept = (weights > 0) & (self._units[0][queries] != self._units[1][rows])
        ends = np.array([queries[kept], rows[kept]])
        ends = np.sort(ends, axis=0) if self.distances.symmetric else ends
        keys, pair = np.unique(ends[0] * len(self.evidence.pool) + ends[1], return_inverse=True)
        queries, rows = np.divmod(keys, len(self.evidence.pool))
        levels = self.distances.listed(queries, rows, self.evidence.space.resources)
        return Pairs(queries, rows, levels, np.bincount(pair, weights[kept]))


class _Holders:
    """Which sets hold each member. `sets` lists them, member by member."""

    def __init__(self, sets: RaggedSets) -> None:
        order = stable_order(sets.members)
        self._members, self.sets = sets.members[order], sets.owners[order]

    def runs(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each one's holders start, and how many they are."""
        starts = np.searchsorted(self._members, members)
        return starts, np.searchsorted(self._members, members, "right") - starts


def _by_id(ids: np.ndarray | None, rows: np.ndarray) -> np.ndarray:
    """Sorting very many texts would cost more than the rest, and other pairs only widen an interval a little."""
    if ids is None or (len(rows) > EVERY_ROW_UP_TO and ids.dtype.kind not in "iu"):
        return np.arange(len(rows))
    return np.argsort(ids[rows].astype(str) if ids.dtype == object else ids[rows], kind="stable")


def pair_distances(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Of matching pairs and of others, for histograms. Every class weighs alike, as in the mean distances."""
    pairs, rows = evidence.once(PairsOf), evidence.labelled
    random, found = np.random.default_rng(evidence.space.settings.seed), []
    for sample, counts in zip(pairs.sample, (rows.positives, rows.matchable - rows.positives), strict=True):
        ends = (sample.queries, sample.rows) if pairs.distances.symmetric else (sample.queries,)
        shares = 1 / np.maximum(np.bincount(rows.codes, counts), 1)[rows.codes]
        weights = sample.weights * sum(shares[end] for end in ends)
        levels = random.choice(sample.levels, _IN_A_HISTOGRAM, p=weights / weights.sum()) if sample else sample.levels
        found.append(pairs.distances.in_metric(levels))
    return found[0], found[1]
