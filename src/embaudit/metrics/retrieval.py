"""Each row as a query, with its classmates as the right answers. Ties count as their expected value."""

import numpy as np

from embaudit.analysis.evidence import Evidence
from embaudit.compute import Ranking
from embaudit.config.catalog import LABELLED, metric
from embaudit.metrics.averaging import mean_share
from embaudit.metrics.cutoffs import hit_terms, measure_at, precision_terms
from embaudit.types import Measurement

_DEEP = 500  # places, from which a search costs more for each of them than for its products


@metric(
    definition="The share of scored rows with at least one classmate among their k nearest. It is a hit rate, the "
    "same as hit_rate@K with K = k, and not the recall of search, which is recall@K.",
    range="0 to 1",
    chance="That of drawing a classmate in k tries without replacement.",
    typical="0.98 for MiniLM on Banking77, at k = 10.",
    blind_spots="With few classes it is near 1 by chance.",
    advice="If it is low, a reranker cannot help: the right rows are not being fetched.",
    kinds=LABELLED,
    instead="Ask for hit_rate@K or recall@K.",
    is_agreement=True,
)
def recall_at_k(evidence: Evidence) -> Measurement:
    return measure_at(evidence, "hit_rate", evidence.k)


@metric(
    definition="Mean average precision over each row's R nearest, where R is how many classmates it has, as in "
    "pytorch-metric-learning.",
    range="0 to 1",
    chance="Its mean under a random order, about the square of nn_agreement's chance.",
    typical="0.41 for MiniLM on Banking77.",
    blind_spots="A class made of several clusters scores low though every neighbour is right.",
    advice="If it is low while nn_agreement is high, classes are right locally but not compact.",
    costly=True,
    kinds=LABELLED,
    instead="Ask for map@K.",
    is_agreement=True,
)
def map_at_r(evidence: Evidence) -> Measurement:
    rows = evidence.scored
    harmonic = np.cumsum(1 / np.arange(1, rows.positives.max() + 1))[rows.positives - 1]
    another = (rows.positives - 1) / np.maximum(rows.matchable - 1, 1)
    chances = rows.chance * (harmonic + another * (rows.positives - harmonic)) / rows.positives
    return mean_share(evidence, evidence.once(_scores_at_r)[:, 0], chances)


@metric(
    definition="The share of classmates among each row's R nearest, where R is how many it has, as in "
    "pytorch-metric-learning.",
    range="0 to 1",
    chance="As for nn_agreement.",
    typical="0.50 for MiniLM on Banking77.",
    blind_spots="It ignores the order within those R.",
    advice="Read it with map_at_r, which comes from the same search.",
    costly=True,
    kinds=LABELLED,
    is_agreement=True,
)
def r_precision(evidence: Evidence) -> Measurement:
    return mean_share(evidence, evidence.once(_scores_at_r)[:, 1], evidence.scored.chance)


def _scores_at_r(evidence: Evidence) -> np.ndarray:
    """Average precision and precision, for each scored row."""
    positives = evidence.scored.positives

    def score(ranking: Ranking, index: np.ndarray) -> np.ndarray:
        ties = evidence.ties(ranking)
        inside = np.arange(ties.start.shape[1]) < positives[index, None]
        sums = [np.vecdot(terms(ties), inside) for terms in (precision_terms, hit_terms)]
        return np.column_stack(sums) / positives[index, None]

    scores = score(evidence.ranking, np.arange(len(positives)))
    pending = positives > evidence.ranking.indices.shape[1]
    while pending.any():  # classes of a similar size are searched together
        depth = int(positives[pending].max())
        index = np.flatnonzero(pending & (positives > (depth // 8 if depth < _DEEP else depth * 3 // 4)))
        scores[index], pending[index] = evidence.deeper(index, depth, score), False
    return scores


@metric(
    definition="The mean of 1 / the rank of a row's nearest classmate, as in pytorch-metric-learning.",
    range="0 to 1",
    chance="Its mean under a random order.",
    typical="0.94 for MiniLM on Banking77.",
    blind_spots="Like nn_agreement, it is satisfied by one near copy.",
    advice="If it is far above nn_agreement, misses are near misses and a reranker will help.",
    costly=True,
    kinds=LABELLED,
    instead="Ask for mrr@10 or mrr@all.",
    is_agreement=True,
)
def mrr(evidence: Evidence) -> Measurement:
    def first_tie(ranking: Ranking, index: np.ndarray) -> np.ndarray:
        matches = ranking.tie_matches[evidence.column]
        at = np.arange(len(matches)), (matches > 0).argmax(axis=1)
        return np.column_stack([ranking.tie_start[at], ranking.tie_size[at], matches[at]])

    rows, depth = evidence.scored, evidence.ranking.indices.shape[1]
    ties = first_tie(evidence.ranking, np.arange(len(rows)))
    while len(missing := np.flatnonzero(ties[:, 2] == 0)):
        depth *= 16
        ties[missing] = evidence.deeper(missing, depth, first_tie)
    one_tie = np.column_stack([np.zeros_like(rows.positives), rows.matchable, rows.positives])
    return mean_share(evidence, _reciprocal_ranks(ties), _reciprocal_ranks(one_tie), linked=True)


def _reciprocal_ranks(ties: np.ndarray) -> np.ndarray:
    """The expected 1 / rank of the first match, for ties given as (first place, size, matches)."""
    expected = 1 / (ties[:, 0] + 1)
    mixed = np.flatnonzero(ties[:, 1] > ties[:, 2])
    kinds, kind = np.unique(ties[mixed], axis=0, return_inverse=True)
    values = np.empty(len(kinds))
    for number, (start, size, matches) in enumerate(kinds.tolist()):
        misses = np.arange(min(size - matches + 1, 40 * size // matches))  # more have a chance under e^-40
        hit = matches / (size - misses)
        values[number] = np.cumprod(np.append(1, 1 - hit[:-1])) * hit @ (1 / (start + misses + 1))
    expected[mixed] = values[kind.ravel()]
    return expected
