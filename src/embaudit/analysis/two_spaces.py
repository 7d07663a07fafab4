"""Rows that lie in another space than the rest of their class, as when shards come from two models."""

import operator
from dataclasses import dataclass
from functools import partial

import numpy as np

from embaudit.analysis.class_splits import splits_of_every_class
from embaudit.analysis.evidence import Evidence
from embaudit.analysis.near_copies import pool_graph
from embaudit.analysis.neighbor_graph import LINKS, NeighborGraph, Parts
from embaudit.compute import first_places

_SEALED, _TOUCHING = 0.998, 0.85  # of a part's nearest neighbours lie in it
_SAME_DIRECTIONS = 0.75  # MiniLM's two depths, which share a parent, reach 0.6
_SAME_DISTANCES = 0.5  # as a correlation
_ONE_MODEL = 2.5  # in `_shared_variation`: unrelated models give about 1, and topics of Banking77 mostly 3 to 9
_MANY_CLASSES, _MANY_DIMS = 8, 16
_PURE = 0.8  # of a set that is one class
_MOST_CLASSES, _MOST_ROWS = 100, 2000  # that are read on each side


def in_other_space(evidence: Evidence) -> np.ndarray:
    """For each node of the pool's graph, whether it does.

    Unrelated models give parts that are sealed off from each other. Related ones give parts that touch, as topics
    do under coarse labels; they are told from those by holding the same classes at the same distances.
    """
    graph = evidence.once(pool_graph).graph
    connected = graph.levels[-1]
    tests = [partial(_strays, connected), partial(_second_halves, connected)]
    dims, classes = graph.evidence.space.pool.points.dims, np.count_nonzero(np.bincount(graph.codes))
    if dims >= _MANY_DIMS and classes >= _MANY_CLASSES:  # with fewer links, spaces that touch fall apart
        tests += [partial(_strays, parts) for parts in graph.levels[:-1]]
    for side in splits_of_every_class(graph):
        tests.append(partial(_strays, Parts(graph, side.astype(np.int64), connected.linked)))
    return max(evidence.space.resources.map(operator.call, tests), key=np.count_nonzero)


def _strays(parts: Parts) -> np.ndarray:
    """Rows in a part of several classes, most of whose rows are elsewhere and lie differently."""
    graph, found = parts.graph, np.zeros(len(parts.graph), bool)
    away = (parts.closure(LINKS) >= _TOUCHING) & parts.is_a_space & ~_in_main_part(parts)
    for part in np.unique(parts.of_node[away]):
        inside = parts.of_node == part
        # Of two even halves, each may be the main part of some classes, so those count too.
        classes = np.bincount(graph.codes[inside & (away | (parts.classmates_held < _PURE))])
        if np.count_nonzero(inside & away) < max(inside.sum() / 4, LINKS) or classes.max() > _PURE * classes.sum():
            continue
        centres = _Centres.of(graph, inside)
        is_sealed = _is_sealed(parts, inside) and (
            np.count_nonzero(classes) >= _MANY_CLASSES or _is_no_topic(graph, inside, centres)
        )
        has_most_classes = np.isin(graph.codes, graph.codes[inside]).mean() > 0.5
        if not centres.differ_by_an_offset and (is_sealed or (has_most_classes and centres.mirror_each_other)):
            found |= inside & away
    return found


def _is_sealed(parts: Parts, inside: np.ndarray) -> bool:
    """Against the other large parts. Small ones that it touches may be fragments of its own space."""
    is_other = np.append(~inside & (2 * parts.sizes > np.count_nonzero(inside)), False)
    return bool(is_other.any() and is_other[parts.graph.neighbors[inside, :LINKS]].mean() <= 1 - _SEALED)


def _is_no_topic(graph: NeighborGraph, inside: np.ndarray, centres: "_Centres") -> bool:
    """A part of a few classes may be one, however well it is sealed off. Topics vary in the directions of one model.

    So do related models, but there each class points the way that it does outside.
    """
    if inside.mean() <= 0.12:
        return False
    return (len(centres.inside) > 2 and centres.share_matched > 0.9) or _shared_variation(graph, inside) < _ONE_MODEL


def _shared_variation(graph: NeighborGraph, inside: np.ndarray) -> float:
    """How much rows vary in the same directions inside and outside, over what a random rotation would leave."""
    sides = []
    for nodes in map(np.flatnonzero, (inside, ~inside)):
        nodes = nodes[np.argsort(graph.lengths[nodes, 0])[:: -(-len(nodes) // 300)]]  # the same rows in any order
        vectors = graph.evidence.space.pool.points.take(graph.evidence.pool[nodes])
        vectors -= vectors.mean(axis=0)
        sides.append(vectors / (np.linalg.norm(vectors) or 1))
    return float(np.square(sides[0] @ sides[1].T).sum() * sides[0].shape[1])


def _second_halves(parts: Parts) -> np.ndarray:
    """Where classes do not touch, two spaces show as every class being in two or three unrelated parts."""
    graph = parts.graph
    halves = (parts.sizes > LINKS) & (parts.purity >= _PURE) & (parts.classmates_held > 0.05)
    halves &= (parts.closure(LINKS) >= _SEALED) & ~_in_main_part(parts)
    split, classes = len(np.unique(graph.codes[halves])), np.count_nonzero(np.bincount(graph.codes) > 2 * LINKS)
    all_split = max(5, 0.75 * classes) <= split and len(np.unique(parts.of_node[halves])) <= 2 * split
    return halves & (all_split and _Centres.of(graph, halves).share_matched < 0.5)


def _in_main_part(parts: Parts) -> np.ndarray:
    """Whether each node is in the part with most of its class. Of two such parts, the larger or tighter is."""
    nodes, codes = np.sort(first_places(parts.cells)), parts.graph.codes
    keys = parts.mean(parts.graph.lengths[:, 0]), -parts.sizes, -parts.classmates, codes
    nodes = nodes[np.lexsort([key[nodes] for key in keys])]
    classes, first = np.unique(codes[nodes], return_index=True)
    main = np.empty(classes[-1] + 1, np.int64)
    main[classes] = parts.of_node[nodes[first]]
    return parts.of_node == main[codes]


@dataclass(frozen=True)
class _Centres:
    """The centres of the classes that lie both inside a set and outside it, as (classes, dims), each side centred."""

    inside: np.ndarray
    outside: np.ndarray
    noise: float  # the sum of their squares that sampling alone would give

    @classmethod
    def of(cls, graph: NeighborGraph, inside: np.ndarray) -> "_Centres":
        evidence, classes = graph.evidence, len(graph.evidence.labels.classes)
        counts = np.minimum(*(np.bincount(graph.codes[side], minlength=classes) for side in (inside, ~inside)))
        shared = np.flatnonzero(counts > counts.max() / 10)
        shared = shared[np.argsort(-counts[shared], kind="stable")[:_MOST_CLASSES]]
        sources = np.where(graph.clumps < 0, np.arange(len(graph)), graph.clumps)
        means, (squares, trials) = (
            np.empty((2, len(shared), evidence.space.pool.points.dims)),
            np.empty((2, 2, len(shared))),
        )
        for at, side in enumerate((inside, ~inside)):
            for place, code in enumerate(shared):
                nodes = np.flatnonzero(side & (graph.codes == code))
                step = -(-len(nodes) * len(shared) // _MOST_ROWS)
                nodes = nodes[np.argsort(graph.lengths[nodes, 0])[::step]]  # the same rows in any order
                vectors = evidence.space.pool.points.take(evidence.pool[nodes])
                means[at, place], squares[at, place] = vectors.mean(axis=0), vectors.var(axis=0).sum()
                trials[at, place] = len(nodes) ** 2 / np.square(np.unique(sources[nodes], return_counts=True)[1]).sum()
        variances = (squares * trials).sum(axis=0) / np.maximum(trials.sum(axis=0) - 2, 1)
        means -= means.mean(axis=1, keepdims=True)
        return cls(means[0], means[1], float((variances / trials).sum()) * (1 - 1 / len(shared)))

    @property
    def differ_by_an_offset(self) -> bool:
        """And by little else, as two languages do under one model."""
        spread = np.vdot(self.inside, self.inside) + np.vdot(self.outside, self.outside) - self.noise
        return bool(2 * np.vdot(self.inside, self.outside) > _SAME_DIRECTIONS * spread)

    @property
    def mirror_each_other(self) -> bool:
        """Whether classes that are close on one side are close on the other."""
        if len(self.inside) < _MANY_CLASSES:
            return False
        pairs = np.triu_indices(len(self.inside), 1)
        ours, theirs = ((side @ side.T)[pairs] for side in (self.inside, self.outside))
        ours, theirs = ours - ours.mean(), theirs - theirs.mean()
        needed = max(_SAME_DISTANCES, np.tanh(5 / np.sqrt(len(ours))))  # five standard errors
        return bool(ours @ theirs > needed * np.linalg.norm(ours) * np.linalg.norm(theirs))

    @property
    def share_matched(self) -> float:
        """The share of those inside that are nearer their own class's centre outside than any other's."""
        nearest = (np.vecdot(self.outside, self.outside) - 2 * self.inside @ self.outside.T).argmin(axis=1)
        return float(np.mean(nearest == np.arange(len(nearest))))
