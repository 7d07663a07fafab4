"""Stretches in which vectors and labels do not belong together, in a dump where they otherwise do."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from embaudit.analysis.evidence import Evidence
from embaudit.analysis.near_copies import near_copies, pool_graph
from embaudit.analysis.relevance import Judged
from embaudit.analysis.stretches import Cause, Stretch, divergence, is_one_class, outside, scan
from embaudit.analysis.two_spaces import in_other_space

_Trials = tuple[Cause, np.ndarray, np.ndarray, np.ndarray]  # which scored rows, their scores and their chances

_AT_CHANCE = 0.2  # of the agreement above chance that the other rows have
_ABRUPT = 0.4  # of the same, from just inside a stretch to just outside it
_LONG = 0.05  # of the rows
_FEWEST_ROWS = 20
_PLACES = 10  # in which a query should find a relevant document
_FALSE_ALARMS = 1e-3  # at most, if rows were independent, over every stretch that could be tried


def mismatched_stretches(evidence: Evidence) -> list[Stretch]:
    if isinstance(evidence.relevance, Judged):
        return _in_judgements(evidence, evidence.relevance)
    pool = evidence.once(pool_graph)
    strays = pool.graph.evidence.pool_rows[evidence.once(in_other_space)]
    if evidence.space.gallery is None:
        return _in_set(evidence, strays)
    gallery = pool.graph.evidence
    theirs = [] if gallery.unmeasurable else _in_set(gallery, strays)
    return _in_set(evidence, strays[:0]) + [replace(each, in_gallery=True) for each in theirs]


def _in_set(evidence: Evidence, strays: np.ndarray) -> list[Stretch]:
    """`strays` are rows in another space, whose agreement with each other does not count. Nor does that of copies."""
    rows, copies = evidence.scored, evidence.once(near_copies)
    own = evidence.agreement(evidence.balanced_depths)
    scores = np.where(np.isin(rows.rows, strays), rows.chance, np.where(copies.counts > 0, copies.next_hit, own))
    sources = evidence.space.units[rows.rows]
    if not evidence.grouped:
        sources = copies.sources(sources)

    found = list(_overwritten(evidence))
    codes, shifted = (
        evidence.labels.codes[rows.rows],
        _against_shifted_labels(evidence) if evidence.kind == "classes" else (),
    )
    trials: list[_Trials] = [*shifted, ("mismatched", np.arange(len(rows)), scores, rows.chance)]
    for cause, index, values, chances in trials:
        for run in _at_chance(values, chances, codes[index], sources[index]):
            stretch = Stretch(int(rows.rows[index[run.start]]), int(rows.rows[index[run.stop - 1]]), cause)
            slipped = [each for each in found if each.overlaps(stretch)]
            if sum(each.last - each.first for each in slipped) < (stretch.last - stretch.first) / 2:
                found.append(stretch)
    return sorted(found, key=lambda each: each.first)


def _overwritten(evidence: Evidence) -> Iterator[Stretch]:
    """Rows that each nearly copy the row a fixed number of places before them, and have another label than it.

    In label order these agree with each other half of the time. Views of one source keep their label.
    """
    rows = evidence.scored.rows
    differs = (evidence.once(near_copies).counts > 0) & (evidence.hits[:, 0] == 0) & (evidence.space.gallery is None)
    offsets = np.where(differs, np.maximum(rows - evidence.neighbor_rows[:, 0], 0), 0)
    for offset in np.flatnonzero(np.bincount(offsets)[_FEWEST_ROWS:] >= _FEWEST_ROWS)[:100] + _FEWEST_ROWS:
        for run in scan(np.where(offsets == offset, 1, -2), _FEWEST_ROWS, lambda _: True):
            first = int(rows[run.start])
            yield Stretch(first, int(rows[run.stop - 1]), "repeated", source=first - int(offset))


def _in_judgements(evidence: Evidence, relevance: Judged) -> list[Stretch]:
    """In the order of the queries, then of the gallery. Queries with one best document are one piece of evidence."""
    asked = np.flatnonzero(evidence.scored.positives)
    rows, topics = evidence.scored.subset(asked), relevance.best_rows(evidence.scored.rows)
    places = np.clip(0.1 / rows.chance, 1, _PLACES)  # fewer where ten would hold a match by luck
    hits = evidence.hits[asked, :_PLACES]
    scores = (hits * (np.arange(hits.shape[1]) < places[:, None])).max(axis=1)
    found = [
        Stretch(int(rows.rows[run.start]), int(rows.rows[run.stop - 1]), "mismatched")
        for run in _at_chance(scores, 1 - (1 - rows.chance) ** np.ceil(places), topics[asked], topics[asked])
    ]
    if found and (np.diff(topics[asked]) >= 0).all() and rows.positives.max() <= _PLACES:
        return found  # both sides are in one order, so it cannot be told which is at fault
    return found + list(_in_documents(evidence, relevance, topics))


def _in_documents(evidence: Evidence, relevance: Judged, topics: np.ndarray) -> Iterator[Stretch]:
    """Each relevant document of each query is a trial: is it among the query's ten nearest?"""
    rows = evidence.scored
    query, document = relevance.findable_matches(rows.rows)
    order = np.argsort(document, kind="stable")
    query, document = query[order], document[order]
    scores = (evidence.neighbor_rows[query, :_PLACES] == document[:, None]).any(axis=1) * 1.0
    chances = np.minimum(_PLACES / rows.matchable[query], 1)
    # Most documents of a query that has very many cannot be among ten. There, its own rate is what to expect.
    many = rows.positives[query] > 3 * _PLACES
    rates = np.bincount(query, scores)[query] / rows.positives[query]
    for kept, keys, room in (
        (~many, topics[query], 1 - chances),
        (many & (rates > chances), document, rates - chances),
    ):
        for run in _at_chance(scores[kept], chances[kept], keys[kept], keys[kept], room[kept]):
            first, last = document[kept][[run.start, run.stop - 1]].tolist()
            yield Stretch(first, last, "mismatched", in_gallery=True)


def _against_shifted_labels(
    evidence: Evidence,
) -> Iterator[_Trials]:
    """Whether neighbours favour a row's own label over that of the row before it, or after it, where they differ.

    In a stretch that slipped they never do, which so takes the place of chance.
    """
    rows, voters = evidence.scored, evidence.neighbor_codes[:, : evidence.balanced_depths.max()]
    for shift in (1, -1):
        shifted = np.roll(evidence.labels.codes, shift)[rows.rows]
        lead = np.sign((voters == rows.codes[:, None]).sum(axis=1) - (voters == shifted[:, None]).sum(axis=1))
        index = np.flatnonzero((shifted != rows.codes) & (shifted >= 0))
        if len(index) >= _FEWEST_ROWS:
            yield "slipped", index, (lead[index] + 1) / 2, np.full(len(index), 0.1)


def _at_chance(
    scores: np.ndarray, chances: np.ndarray, codes: np.ndarray, sources: np.ndarray, most: np.ndarray | None = None
) -> list[slice]:
    """Every array is (trials,). `most` is how far above chance a trial can score on average, if not up to 1."""
    gains, room = scores - chances, 1 - chances if most is None else most

    def way(run: slice) -> float:
        return float(gains[run].sum() / max(room[run].sum(), 1e-9))

    def is_broken(run: slice) -> bool:
        length, usual = run.stop - run.start, outside(gains, run).sum() / max(outside(room, run).sum(), 1e-9)
        if length < _FEWEST_ROWS or usual < 0.2 or way(run) > _AT_CHANCE * usual or is_one_class(codes, run):
            return False
        # Rows sorted by difficulty also end at chance, but get there by degrees.
        edge = max(length // 4, _FEWEST_ROWS)
        before = slice(max(run.start - edge, 0), run.start), slice(run.start, run.start + edge)
        after = slice(run.stop, min(run.stop + edge, len(scores))), slice(run.stop - edge, run.stop)
        for beyond, within in (before, after):
            if beyond.stop - beyond.start >= _FEWEST_ROWS // 2 and way(beyond) - way(within) < _ABRUPT * usual:
                return False
        # Consecutive rows of one class may well be hard together, so in a short stretch they count once.
        trials = 1 + int(np.count_nonzero(np.diff(codes[run])))
        if length >= _LONG * len(scores):
            sizes = np.unique(sources[run], return_counts=True)[1]
            trials = max(trials, length**2 // int(sizes @ sizes))
        expected = float(np.mean(chances[run] + min(usual, 0.9) * room[run]))  # a few misses are never proof
        return trials * divergence(float(scores[run].mean()), expected) > math.log(len(scores) ** 2 / _FALSE_ALARMS)

    overall = way(slice(None))
    return scan(overall / 2 * room - gains, 2, is_broken) if overall > 0.05 else []
