"""Each row's clump: the copies, frames or views of one source, which agree whatever the model knows.

A clump is a set of any size that is cut off from the other rows, and that is not most of a class. The graph of
neighbours shows it. A small one also shows in a row's own list, as a gap in distance.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from embaudit.analysis.evidence import Evidence
from embaudit.analysis.neighbor_graph import (
    LINKS,
    WHOLE_CLASS,
    NeighborGraph,
    gap_ratio,
    gaps_before,
    small_gaps_before,
    straight_lengths,
)
from embaudit.analysis.sampling import EVERY_ROW_UP_TO, draw_in_any_order
from embaudit.compute import count_in, joint_codes, rank

_FEWEST_NODES = 2500  # a graph of so many rows takes no time to speak of
_COST_OF_A_LOOK = 0.005  # of the pairs in the audit's own search
_WORTH_A_SEARCH = 0.01  # of the rows


@dataclass(frozen=True)
class NearCopies:
    """For each scored row."""

    counts: np.ndarray
    matches: np.ndarray  # how many of them have its label
    next_hit: np.ndarray  # the chance that the first neighbour past them has its label
    next_neighbor: np.ndarray  # and that neighbour, as a position in the pool
    first: np.ndarray  # the lowest position in the pool among them

    def sources(self, units: np.ndarray) -> np.ndarray:
        """Each row's own of these units, or for a row with copies a negative number that they share."""
        return np.where(self.counts > 0, -1 - self.first, units)


@dataclass(frozen=True)
class PoolGraph:
    """The graph of the rows that are searched among, or of some of them."""

    graph: NeighborGraph
    nodes: np.ndarray  # each node's position in the pool, ascending
    shows_clumps: bool  # or else it is too thin to, and there is no sign of any


def near_copies(evidence: Evidence) -> NearCopies:
    found = _before_last_gap(evidence)
    if not (pool := evidence.once(pool_graph)).shows_clumps:
        return found
    members, of_clumps = _in_clumps(evidence, pool)
    larger = of_clumps.counts > found.counts[members]
    for name, values in vars(of_clumps).items():
        getattr(found, name)[members[larger]] = values[larger]
    return found


def pool_graph(evidence: Evidence) -> PoolGraph:
    """Sampled rows and queries of a gallery do not give the graph, and it can cost far more than they do.

    So a few rows are looked at first. Thinning breaks up small clumps and leaves large ones closed; either way,
    agreement that held only inside them is gone. Only then is the graph of all rows, up to a limit, worth its cost.
    """
    pool = len(evidence.pool)
    if evidence.space.gallery is None and evidence.scored.complete:
        return PoolGraph(NeighborGraph(evidence), np.arange(pool), True)
    few = max(_FEWEST_NODES, math.isqrt(int(_COST_OF_A_LOOK * len(evidence.scored) * pool)))
    if pool <= 2 * few:
        return _graph_of(evidence, np.arange(pool))
    look = _graph_of(evidence, _drawn(evidence, few))
    if _agrees_past_clumps(evidence, look.graph):
        return replace(look, shows_clumps=False)
    nodes = _drawn(evidence, EVERY_ROW_UP_TO)
    if evidence.space.gallery is None:
        nodes = np.union1d(nodes, np.searchsorted(evidence.pool, evidence.scored.positions))
    return _graph_of(evidence, nodes)


def _drawn(evidence: Evidence, wanted: int) -> np.ndarray:
    return draw_in_any_order(evidence.space.pool.points, evidence.pool_rows, evidence.pool_codes, wanted)


def _graph_of(evidence: Evidence, nodes: np.ndarray) -> PoolGraph:
    among = Evidence(evidence.space.among(evidence.pool[nodes]), evidence.column, evidence.grouped)
    return PoolGraph(NeighborGraph(among), nodes, True)


def _agrees_past_clumps(evidence: Evidence, graph: NeighborGraph) -> bool:
    """Whether a third of the agreement is left in a thinned graph, at a place that no unseen clump reaches."""
    thinned, rows = graph.evidence, evidence.scored
    if thinned.unmeasurable:
        return True
    places = np.minimum(WHOLE_CLASS * thinned.scored.positives, LINKS).astype(np.int64)
    clumped = graph.clumps[np.searchsorted(thinned.pool, thinned.scored.positions)] >= 0
    left = np.where(clumped, 0, thinned.hits[np.arange(len(places)), places] - thinned.scored.chance)
    gain = np.nanmean(rows.by_class(evidence.hits[:, 0] - rows.chance))
    return bool(np.nanmean(thinned.scored.by_class(left)) > gain / 3 or gain < 0.05)


def _before_last_gap(evidence: Evidence) -> NearCopies:
    ranking, places = evidence.ranking, evidence.space.copy_depth
    lengths = straight_lengths(evidence, ranking, evidence.scored.positions)[:, :places]
    hits = evidence.hits[:, :places]
    matches = np.cumsum(hits, axis=1) - hits
    ends = gaps_before(lengths, gap_ratio(evidence)) | small_gaps_before(lengths, gap_ratio(evidence))
    ends &= matches < WHOLE_CLASS * evidence.scored.positives[:, None]
    counts, every = len(ends.T) - 1 - ends[:, ::-1].argmax(axis=1), np.arange(len(ends))
    first = np.minimum.accumulate(ranking.indices[:, :places], axis=1)[every, np.maximum(counts - 1, 0)]
    return NearCopies(counts, matches[every, counts], hits[every, counts], ranking.indices[every, counts], first)


def _in_clumps(evidence: Evidence, pool: PoolGraph) -> tuple[np.ndarray, NearCopies]:
    """The scored rows that lie in a clump of the graph, and their near copies."""
    rows, graph = evidence.scored, pool.graph
    clumps = _joined(evidence, pool) if evidence.space.gallery else graph.clumps[_nodes_of(evidence, pool)]
    members = np.flatnonzero(clumps >= 0)
    clumps = clumps[members]

    # A clump's rows all leave it where it comes nearest to another row, so an arc of a curve leads on to the next.
    exits = graph.exits[clumps]
    neighbor, known = pool.nodes[exits], exits >= 0
    hit = _is_match(evidence, members, neighbor)
    if np.count_nonzero(rest := ~known) > _WORTH_A_SEARCH * len(rows):
        hit[rest], neighbor[rest], known[rest] = _nearest_outside(evidence, pool, members[rest], clumps[rest])

    itself = evidence.space.gallery is None
    cells = joint_codes(
        np.append(clumps, graph.clumps) + 1, np.append(evidence.labels.codes[rows.rows[members]], graph.codes)
    )
    counts = np.minimum(count_in(clumps + 1, graph.clumps + 1) - itself, rows.matchable[members] - 1)
    matches = np.minimum(count_in(cells[: len(members)], cells[len(members) :]) - itself, rows.positives[members])
    fields = counts, matches, hit, neighbor, pool.nodes[clumps]
    return members[known], NearCopies(*(each[known] for each in fields))


def _is_match(evidence: Evidence, index: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    """As 0 or 1, for some scored rows and a position in the pool for each."""
    return 1.0 * evidence.relevance.gains(evidence.scored.rows[index], evidence.pool_rows[neighbors, None])[:, 0]


def _nodes_of(evidence: Evidence, pool: PoolGraph) -> np.ndarray:
    """Of the scored rows, where there is no gallery."""
    return np.searchsorted(evidence.pool[pool.nodes], evidence.scored.positions)


def _joined(evidence: Evidence, pool: PoolGraph) -> np.ndarray:
    """For each query, the clump of its nearest node in the gallery, if it is about as near as that node's own are."""
    graph, listed = pool.graph, evidence.ranking.indices[:, : evidence.space.copy_depth]
    at = np.arange(len(listed)), np.isin(listed, pool.nodes).argmax(axis=1)
    node = np.minimum(np.searchsorted(pool.nodes, listed[at]), len(graph) - 1)
    inside = np.append(graph.clumps, -1)[graph.neighbors] == graph.clumps[:, None]
    radius = np.where(inside, graph.lengths, 0).max(axis=1)
    near = straight_lengths(evidence, evidence.ranking, evidence.scored.positions)[at] / graph.gap <= radius[node]
    return np.where(near & (pool.nodes[node] == listed[at]), graph.clumps[node], -1)


def _nearest_outside(
    evidence: Evidence, pool: PoolGraph, index: np.ndarray, clumps: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Search these scored rows again with clumps as groups: the hit, the neighbour, and whether there is one."""
    space, graph, positions = evidence.space, pool.graph, evidence.scored.positions[index]
    groups = np.where(graph.clumps < 0, np.arange(len(graph)), graph.clumps)
    among = replace(space.pool.subset(evidence.pool[pool.nodes]), groups=groups)
    queries = (
        replace(space.rows.subset(positions), groups=clumps) if space.gallery else _nodes_of(evidence, pool)[index]
    )
    ranking = rank(among, queries, min(LINKS if evidence.grouped else 1, len(among)), space.resources)
    neighbors, allowed = pool.nodes[ranking.indices], ranking.indices >= 0
    if evidence.grouped and space.rows.groups is not None and space.pool.groups is not None:
        allowed &= space.pool.groups[evidence.pool[neighbors]] != space.rows.groups[positions, None]
    at = np.arange(len(index)), allowed.argmax(axis=1)
    hits = (
        ranking.hits(evidence.column)[at] if evidence.kind == "classes" else _is_match(evidence, index, neighbors[at])
    )
    return hits, neighbors[at], allowed[at]
