"""The graph that links each labelled row to its nearest, and the parts into which it falls."""

from functools import cached_property

import numpy as np

from embaudit.analysis.evidence import Evidence
from embaudit.analysis.space import BALANCED_DEPTH
from embaudit.compute import Ranking, components, count_in, joint_codes, spans, squared_lengths

LINKS = BALANCED_DEPTH  # from each row, at most
WHOLE_CLASS = 0.6  # a set with this share of a row's classmates is its class, and no clump
_CLOSED, _NEARLY_CLOSED = 0.995, 0.95  # of a part's nearest neighbours lie in it
_LEVELS = (3, 5, 7, LINKS)  # links from each row; fewer show smaller parts
_FLAT = 3  # times less than a step, the next three together
_BLOCK_NODES = 4096
_NEGLIGIBLE = 0.01  # of the usual distance, which is above the rounding of bfloat16
_LUCKY = 4.5  # up to so many rows are often each other's nearest


def straight_lengths(evidence: Evidence, ranking: Ranking, positions: np.ndarray) -> np.ndarray:
    """The ranking of these valid rows as straight-line distances, up to one factor."""
    space = evidence.space
    if space.settings.metric == "euclidean":
        return ranking.distances
    if space.settings.metric in ("cosine", "hamming"):  # both are squares
        return np.sqrt(ranking.distances)
    # An inner product is no distance, so angles stand in, each as wide as the widest before it.
    ours = space.rows.points.lengths[space.rows.points.rows[positions], None] / space.rows.points.scale
    theirs = space.pool.points.lengths[evidence.pool_rows][ranking.indices] / space.pool.points.scale
    angles = np.sqrt(np.maximum(1 + ranking.distances / np.maximum(ours, 1e-150) / np.maximum(theirs, 1e-150), 0))
    return np.maximum.accumulate(angles, axis=1)


def _usual_length(evidence: Evidence) -> float:
    """Between unrelated rows, on the scale of `straight_lengths`."""
    points = evidence.space.pool.points
    sample = points.take(evidence.pool[np.random.default_rng(0).integers(len(evidence.pool), size=128)])
    if points.metric == "dot":
        sample /= np.maximum(np.linalg.norm(sample, axis=1, keepdims=True), 1e-150)
    square = np.sort(squared_lengths(sample[::2] - sample[1::2]))[32]
    return float(points.in_metric(square) if points.metric == "euclidean" else np.sqrt(square / 2))


def gap_ratio(evidence: Evidence) -> float:
    """A straight-line distance that is this many times another is a gap. In a plane, luck makes small ones."""
    return 1.5 if evidence.space.rows.points.dims > 3 else 4.0


def gaps_before(lengths: np.ndarray, ratio: float) -> np.ndarray:
    """For (rows, places) of distances, whether there is a gap before each place. There is before the first."""
    gaps = np.ones_like(lengths, bool)
    gaps[:, 1:] = (lengths[:, 1:] / ratio > lengths[:, :-1]) & np.isfinite(lengths[:, 1:])
    return gaps


def small_gaps_before(lengths: np.ndarray, ratio: float) -> np.ndarray:
    """In many dimensions, unrelated rows are all about equally far. A smaller step up to such rows is a gap too."""
    before, after, further = lengths[:, :-4], lengths[:, 1:-3], lengths[:, 4:]
    gaps = np.zeros(lengths.shape, bool)
    with np.errstate(invalid="ignore"):  # empty places are infinitely far
        is_flat = (further > after) & (_FLAT * (further - after) < after - before)
    gaps[:, 1:-3] = is_flat & (after / ratio > 0.75 * before) & (after / ratio <= before)
    return gaps & _if_usual(np.count_nonzero(gaps, axis=1) > 0)[:, None]


def _if_usual(found: np.ndarray) -> np.ndarray:
    """A weak sign of a clump shows here and there in any dump, so a quarter of the rows must have it."""
    return found & (4 * np.count_nonzero(found) > len(found))


class NeighborGraph:
    """Of a column in which every row is searched among the others. Nodes are positions in `evidence.pool`.

    Two rows are linked if each is among the other's nearest, so that a stray row between two sets does not join
    them. Each row is also linked to its very nearest, unless that has a far nearer one, so that few are left alone.
    """

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.codes, self.gap = evidence, evidence.pool_codes, gap_ratio(evidence)
        ranking = evidence.space.ranking(evidence.pool, evidence.pool, evidence.grouped)
        # (nodes, places), with -1 for an empty place. They are stored by place, which makes sums over places quick.
        self.neighbors, starts, sizes, self.lengths = (
            np.asfortranarray(table[:, : LINKS + 1])
            for table in (
                ranking.indices,
                ranking.tie_start,
                ranking.tie_size,
                straight_lengths(evidence, ranking, evidence.pool),
            )
        )
        # Which rows of a tie are listed depends on their order, so all of them count as at its last place.
        places = np.where(sizes > 0, starts + sizes, LINKS + 1)
        back = self._places_in_return(places)
        nearest = (starts == 0) & ((places <= LINKS) | (self.lengths == 0))
        nearest &= self.lengths <= 2 * self.gap * self.lengths[self.neighbors, 0]
        # How many rows lie before a node's last gap. They and it are one row's worth of evidence.
        self.copies = places.shape[1] - 1 - gaps_before(self.lengths, self.gap)[:, ::-1].argmax(axis=1)
        self._untied = np.where(places <= LINKS, self.neighbors, -1)
        self._is_tied = sizes > 1
        self._link_level = np.where(nearest, 1, np.maximum(places, back))

    def __len__(self) -> int:
        return len(self.codes)

    def _places_in_return(self, places: np.ndarray) -> np.ndarray:
        """For each neighbour of each node, the place at which it lists that node, or one past the last."""
        lists, back = self.neighbors.astype(np.int32, order="C"), np.full_like(places, LINKS + 1)

        def fill(part: slice) -> None:
            nodes = np.arange(part.start, part.stop, dtype=np.int32)[:, None]
            theirs = lists.take(lists[part], axis=0).reshape(len(nodes), -1)
            link, their_place = np.divmod(np.flatnonzero(theirs == nodes), lists.shape[1])
            node, place = np.divmod(link, lists.shape[1])
            back[part.start + node, place] = places[lists[part].ravel()[link], their_place]

        self.evidence.space.resources.map(fill, spans(len(self), _BLOCK_NODES))
        return back

    @cached_property
    def levels(self) -> list["Parts"]:
        """From the fewest links to the most."""
        found, part, done = {}, np.arange(len(self)), 0
        for level in _LEVELS:
            place, node = np.divmod(
                np.flatnonzero(((done < self._link_level) & (self._link_level <= level)).T), len(self)
            )
            part, done = components(part[node], part[self.neighbors[node, place]], len(self))[part], level
            found[level] = part
        return self.evidence.space.resources.map(
            lambda level: Parts(self, self._with_fringes(found[level]), self._link_level <= level), _LEVELS
        )

    def _with_fringes(self, part: np.ndarray) -> np.ndarray:
        """Few rows list those on the fringe of a large part, so they are cut off. Give them to the part they list."""
        sizes, part = np.bincount(part, minlength=len(self) + 1), part.copy()
        small = np.flatnonzero(5 * sizes[part] < sizes.max())
        theirs = np.append(part, len(self))[self._untied[small]]
        largest = theirs[np.arange(len(small)), sizes[theirs].argmax(axis=1)]
        is_fringe = (sizes[largest] > 5 * sizes[part[small]]) & (2 * (theirs == largest[:, None]).sum(axis=1) > LINKS)
        part[small[is_fringe]] = largest[is_fringe]
        return part

    @cached_property
    def clumps(self) -> np.ndarray:
        """For each node, the largest isolated part that holds it and not its class, as one of its nodes; or -1."""
        clumps = np.full(len(self), -1)
        for parts, found in zip(
            self.levels, self.evidence.space.resources.map(_is_in_a_clump, self.levels), strict=True
        ):
            clumps[found] = parts.of_node[found]
        if (is_tight := self.lengths[:, -1] <= _NEGLIGIBLE * _usual_length(self.evidence)).any():
            parts = self._with_whole_lists(is_tight)
            found = _may_be_a_clump(parts) & (parts.mean(is_tight) > 0.5) & (parts.closure(LINKS) >= _CLOSED)
            clumps[found] = parts.of_node[found]
        return clumps

    def _with_whole_lists(self, nodes: np.ndarray) -> "Parts":
        """The last level, with this mask of nodes linked to all that they list.

        Rows that differ by little more than rounding lie on a lattice, whose ties and gaps would keep them apart.
        """
        last, (node, place) = self.levels[-1], np.nonzero(nodes[:, None] & (self.neighbors >= 0))
        part = components(last.of_node[node], last.of_node[self.neighbors[node, place]], len(self))[last.of_node]
        return Parts(self, part, last.linked)

    @cached_property
    def exits(self) -> np.ndarray:
        """By clump, the nearest node outside it that any of its rows lists; -1 if they list none, or a tie."""
        leaves = (self.clumps[self.neighbors] != self.clumps[:, None]) & (self.neighbors >= 0)
        node, place = np.nonzero(leaves & (self.clumps[:, None] >= 0))
        clumps, lengths, shortest = self.clumps[node], self.lengths[node, place], np.full(len(self), np.inf)
        np.minimum.at(shortest, clumps, lengths)
        nearest = lengths <= shortest[clumps] * (1 + 1e-5)
        clumps, others, tied = (
            each[nearest] for each in (clumps, self.neighbors[node, place], self._is_tied[node, place])
        )
        exits = np.full(len(self), -1)
        exits[clumps] = others
        exits[clumps[tied | (exits[clumps] != others)]] = -1
        return exits


class Parts:
    """The connected parts of a graph. Every array has an entry for each node, and tells of that node's part."""

    def __init__(self, graph: NeighborGraph, of_node: np.ndarray, linked: np.ndarray) -> None:
        self.graph, self.of_node, self.linked = graph, of_node, linked
        self.sizes = count_in(of_node, of_node)
        self.cells = joint_codes(of_node, graph.codes)  # one class's rows in one part
        self.classmates = count_in(self.cells, self.cells)  # rows of the node's class, itself too
        self._inside = np.append(of_node, -1)[graph.neighbors.T] == of_node  # (places, nodes)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_node, values)[self.of_node] / self.sizes

    @cached_property
    def classmates_held(self) -> np.ndarray:
        """The share of the node's classmates that are in its part."""
        codes = self.graph.codes  # with tags, a code is a whole set of them, and rows of other codes match too
        others = np.maximum(count_in(codes, codes) - 1, self.graph.evidence.labelled.positives)
        return np.divide(self.classmates - 1, others, out=np.ones(len(others)), where=others > 0)

    @cached_property
    def purity(self) -> np.ndarray:
        """The chance that two of its rows have one label."""
        return self.mean(self.classmates) / self.sizes

    @property
    def is_a_space(self) -> np.ndarray:
        """Whether it is more like a dump of its own than like the views of one source: large, or of many classes."""
        share = self.sizes / len(self.sizes)
        return ((self.purity < 0.7) & (share > 0.05)) | ((self.purity < 0.2) & (share > 0.01) & (self.sizes >= 30))

    def closure(self, places: int) -> np.ndarray:
        """The share of its rows' nearest that lie in it: of so many, or of as many as it has room for."""
        room = np.clip(self.sizes - 1, 1, places)
        return self.mean(
            (self._inside & (np.arange(len(self._inside))[:, None] < room)).sum(axis=0, dtype=np.uint8) / room
        )

    @property
    def is_behind_a_gap(self) -> np.ndarray:
        """Whether other rows are far off, for the links that hold it together. The rows that list one tell."""
        lengths = self.graph.lengths.T
        outside = np.where(self._inside, np.inf, lengths).min(axis=0)
        past_copies = self._inside & (np.arange(len(lengths))[:, None] == self.graph.copies)
        link, tells = np.where(self.linked.T | past_copies, lengths, 0).max(axis=0), np.isfinite(outside)
        return self.mean(np.where(tells, outside, 0)) / self.graph.gap > self.mean(np.where(tells, link, 0))


def _may_be_a_clump(parts: Parts) -> np.ndarray:
    return (parts.sizes > _LEVELS[0]) & (parts.mean(parts.classmates_held) < WHOLE_CLASS) & ~parts.is_a_space


def _is_in_a_clump(parts: Parts) -> np.ndarray:
    closure = parts.closure(LINKS)
    closed = closure >= _CLOSED
    closed |= _if_usual(~closed & (closure >= _NEARLY_CLOSED) & (parts.sizes < 2 * LINKS))
    closed &= parts.mean(1 / (1 + parts.graph.copies)) * parts.sizes > _LUCKY
    closed |= parts.is_behind_a_gap & (parts.closure(_LEVELS[0]) >= _NEARLY_CLOSED)
    return closed & _may_be_a_clump(parts)
