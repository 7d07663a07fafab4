"""The ranking metrics at a cutoff K, as trec_eval defines them, for every kind of relevance.

Each is a sum over places. Rows at one distance have no order, so each place adds its mean over all their orders.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import numpy as np

from embaudit.analysis.evidence import Evidence
from embaudit.analysis.relevance import discounts
from embaudit.analysis.ties import Ties
from embaudit.compute import spans
from embaudit.config.catalog import ANY_KIND, JUDGED, THIRD_OF_THE_WAY, Default, metric, parse_cutoff
from embaudit.metrics.averaging import mean_share
from embaudit.types import Gate, Measurement

Cutoff = int | Literal["all"]
Terms = Callable[[Ties], np.ndarray]  # (queries, places): what each place adds to a sum

_NEAR = 10  # up to this cutoff a score depends on a few neighbours, and past it on the whole class


def hit_terms(ties: Ties) -> np.ndarray:
    """The chance that the place holds a match."""
    return ties.matches / np.maximum(ties.size, 1)


def first_hit_terms(ties: Ties) -> np.ndarray:
    """The chance that it holds the first match. Given no match so far, it draws from the rest of its tie."""
    untried = ties.size - (_places(ties) - ties.start)
    hit = np.minimum(ties.matches / np.maximum(untried, 1), 1)
    hit[:, 1:] *= np.cumprod(1 - hit[:, :-1], axis=1)
    return hit


def precision_terms(ties: Ties) -> np.ndarray:
    """The precision down to the place, where it holds a match."""
    hits, places = hit_terms(ties), _places(ties)
    before_tie = np.take_along_axis(np.cumsum(hits, axis=1) - hits, ties.start, axis=1)
    # Given a match at this place, each earlier place of its tie is one with this chance.
    again = (ties.matches - 1) / np.maximum(ties.size - 1, 1)
    return hits * (before_tie + 1 + (places - ties.start) * again) / (places + 1)


def reciprocal_rank_terms(ties: Ties) -> np.ndarray:
    return first_hit_terms(ties) / (_places(ties) + 1)


def gain_terms(ties: Ties) -> np.ndarray:
    return ties.gains / np.maximum(ties.size, 1) * discounts(_places(ties))


def _places(ties: Ties) -> np.ndarray:
    return np.arange(ties.start.shape[1])


_TERMS_OF: dict[str, Terms] = {
    "precision": hit_terms,
    "recall": hit_terms,
    "hit_rate": first_hit_terms,
    "mrr": reciprocal_rank_terms,
    "map": precision_terms,
    "ndcg": gain_terms,
}


def sums(evidence: Evidence, terms: Terms, cutoff: Cutoff) -> np.ndarray:
    """For each scored row, the sum of its terms down to the cutoff."""
    depth = _depth(evidence, cutoff)
    if depth > evidence.ranking.indices.shape[1]:
        return evidence.once(_deep_sums)[terms, depth]
    ties = evidence.ties(evidence.ranking)

    def add_up(part: slice) -> np.ndarray:
        return terms(Ties(*(table[part, :depth] for table in ties))).sum(axis=1)

    return np.concatenate(evidence.space.resources.map(add_up, spans(len(evidence.scored), 2**16 // depth)))


def _depth(evidence: Evidence, cutoff: Cutoff) -> int:
    return len(evidence.pool) if cutoff == "all" else min(cutoff, len(evidence.pool))


def _deep_sums(evidence: Evidence) -> dict[tuple[Terms, int], np.ndarray]:
    """Every sum that was asked for and is deeper than the audit's own search, from one more."""
    asked = {(_TERMS_OF[stem], _depth(evidence, cutoff)) for stem, cutoff in evidence.space.cutoffs}
    # Every rank of a distributed run must list them in one order.
    wanted = sorted(asked, key=lambda each: (each[0].__name__, each[1]))

    def score(ties: Ties) -> np.ndarray:
        tables = {terms: terms(ties) for terms in {terms for terms, _ in wanted}}
        return np.column_stack([tables[terms][:, :depth].sum(axis=1) for terms, depth in wanted])

    every, deepest = np.arange(len(evidence.scored)), max(depth for _, depth in wanted)
    lines = evidence.deeper(every, deepest, lambda ranking, _: score(evidence.ties(ranking)))
    return dict(zip(wanted, lines.T, strict=True))


def chance_sums(evidence: Evidence, terms: Terms, cutoff: Cutoff) -> np.ndarray:
    """The same under a random order, which is one tie of all rows. Every match has a gain of 1."""
    rows, depth = evidence.scored, _depth(evidence, cutoff)
    width = int(rows.matchable.max()) + 1
    kinds, kind = np.unique(rows.positives * width + rows.matchable, return_inverse=True)
    found = np.empty(len(kinds))
    for part in spans(len(kinds), 2**18 // depth):
        positives, matchable = (each[:, None] for each in np.divmod(kinds[part], width))
        filled = np.arange(depth) < matchable
        matches = positives * filled
        found[part] = terms(Ties(np.zeros_like(matches), matchable * filled, matches, matches)).sum(axis=1)
    return found[kind]


def row_scores(evidence: Evidence, stem: str, cutoff: Cutoff) -> np.ndarray:
    """Each scored row's value of the metric `stem@cutoff`."""
    return np.minimum(sums(evidence, _TERMS_OF[stem], cutoff) * _scale(evidence, stem, cutoff), 1)


def _scale(evidence: Evidence, stem: str, cutoff: Cutoff) -> np.ndarray:
    """One over the most that a row's sum could be. A query with nothing to find scores 0, as in trec_eval."""
    rows, relevance = evidence.scored, evidence.relevance
    most = np.ones(len(rows))
    if stem == "precision":
        most = rows.matchable if cutoff == "all" else most * cutoff
    elif stem in ("recall", "map"):
        most = relevance.relevant(rows.rows, rows.positives)
    elif stem == "ndcg":
        most = relevance.ideal_dcg(rows.rows, rows.positives, 2**62 if cutoff == "all" else cutoff)
    return np.divide(1, most, out=np.zeros(len(rows)), where=most > 0)


def measure_at(evidence: Evidence, stem: str, at: Cutoff) -> Measurement:
    rows, scores = evidence.scored, row_scores(evidence, stem, at)
    chances = chance_sums(evidence, _TERMS_OF[stem], at) * _scale(evidence, stem, at)
    if stem == "ndcg":
        chances *= evidence.relevance.total_gains(rows.rows, rows.positives) / np.maximum(rows.positives, 1)
    first_hit = stem in ("hit_rate", "mrr")
    if at != "all" and stem != "map" and at <= (1 if first_hit else _NEAR):
        return mean_share(evidence, scores, chances, depths=np.minimum(at, np.maximum(rows.matchable, 1)))
    return mean_share(evidence, scores, chances, linked=first_hit)


def _gate_hit_rate(found: Measurement, evidence: Evidence, at: Cutoff) -> Gate | None:
    """Where ten tries find a match more often than not by luck, only the first tells a model from noise."""
    if at not in (1, 10):
        return None
    lucky = not evidence.unmeasurable and chance_sums(evidence, first_hit_terms, 10).mean() > 0.5
    if at == 1 and not lucky:
        return None
    third = THIRD_OF_THE_WAY.rule(found, evidence) or Gate()
    return Gate(third.minimum, clear_of_chance=at == 1 or not lucky)


def _family(stem: str, usual: Sequence[int] = (), **about: object) -> None:
    shared = {"range": "0 to 1", "chance": "Its mean under a random order.", "kinds": ANY_KIND}
    register = metric(name=f"{stem}@K", parse=parse_cutoff, usual=usual, is_agreement=True, **shared | about)
    register(partial(measure_at, stem=stem))


_family(
    "hit_rate",
    usual=(1, 10),
    definition="The share of queries with a match among their K nearest. It is trec_eval's success, metric learning's "
    "Recall@K and re-identification's CMC. In any @K metric, K may be `all`.",
    typical="0.86 at K = 10 for MiniLM on Cranfield.",
    blind_spots="One match is enough, however many are missed.",
    advice="Near chance, check that ids and vectors are in the same order, and that one model made both sides.",
    default=Default(
        "with qrels or pairs, hit_rate@10 must be a third of the way from chance to 1, and clear of chance. Where its "
        "chance is over 0.5, so must hit_rate@1",
        _gate_hit_rate,
        JUDGED,
    ),
)
_family(
    "ndcg",
    usual=(10,),
    definition="Each match's gain over log2(its rank + 1), summed over the K nearest, as a share of the best "
    "possible sum (trec_eval's ndcg_cut).",
    typical="0.40 at K = 10 for MiniLM on Cranfield.",
    blind_spots="A document that nobody judged counts as wrong, so a model that finds new good ones is marked down.",
    advice="Read the worst queries, with what they found and missed.",
)
_family(
    "mrr",
    usual=(10,),
    definition="The mean of 1 / the rank of the first match, or 0 if that is past K (trec_eval's recip_rank).",
    typical="0.53 at K = 10 for MiniLM on Cranfield.",
    blind_spots="It ignores every match but the first.",
    advice="If it is far above hit_rate@1, misses are near misses and a reranker will help.",
)
_family(
    "recall",
    usual=(10,),
    kinds=JUDGED,
    instead="hit_rate@K is what metric learning calls Recall@K.",
    definition="The mean share of a query's relevant documents that are among its K nearest (trec_eval's recall).",
    typical="0.78 at K = 100 for MiniLM on Cranfield.",
    blind_spots="A query with more than K relevant documents cannot reach 1. Order within the K does not count.",
    advice="Set K to what your reranker or prompt takes. If it is low, no later stage can help.",
)
_family(
    "precision",
    definition="The mean share of the K nearest that match (trec_eval's P). precision@1 is nn_agreement.",
    typical="0.32 at K = 5 for MiniLM on Cranfield.",
    blind_spots="A query with fewer than K matches cannot reach 1.",
    advice="With few matches for each query, read recall@K or ndcg@K.",
)
_family(
    "map",
    definition="The precision at each match among the K nearest, summed, over the number of relevant rows "
    "(trec_eval's map_cut). map@all is re-identification's mAP.",
    typical="0.32 at K = 100 for MiniLM on Cranfield.",
    blind_spots="A query with more than K matches cannot reach 1. map@all orders every pair, which is slow.",
    advice="If it is low while hit_rate@1 is high, some of each query's matches lie far away.",
)
