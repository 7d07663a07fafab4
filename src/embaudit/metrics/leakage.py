"""How much of the agreement comes from copies and from rows of one source."""

from dataclasses import dataclass, replace

import numpy as np

from embaudit.compute.ranking import Ranking
from embaudit.evidence import Evidence
from embaudit.metrics.agreement import nn_agreement
from embaudit.metrics.averaging import row_weights
from embaudit.metrics.catalog import THIRD_OF_THE_WAY, Default, metric
from embaudit.model import Gate, Influence, Measurement
from embaudit.space import MOST_COPIES
from embaudit.uncertainty import spread_of

_JUMP = 1.5  # in straight-line distance, from a row's last near copy to its next neighbour
_WHOLE_CLASS = 0.6  # a clump with this share of a row's classmates is its class, not its copies
_PROBED_ROWS = 96
_WORTH_A_LOOK = 0.03  # the share of rows in large clumps that could begin to matter


@dataclass(frozen=True)
class NearCopies:
    """For each scored row."""

    counts: np.ndarray
    matches: np.ndarray  # how many of them have its label
    next_hit: np.ndarray  # the chance that the first neighbour past them has its label
    next_neighbor: np.ndarray  # and that neighbour, as a position in the pool
    first: np.ndarray  # the lowest position in the pool among them


def near_copies(evidence: Evidence) -> NearCopies:
    """A row's near copies are its nearest rows up to the last jump in distance, unless they are its class."""
    rows, cosine = evidence.scored, evidence.space.settings.metric == "cosine"
    jump = _JUMP**2 if cosine else _JUMP

    def read(ranking: Ranking, index: np.ndarray) -> np.ndarray:
        distances, hits = ranking.distances[:, : MOST_COPIES + 1], ranking.hits(evidence.column)[:, : MOST_COPIES + 1]
        before = np.cumsum(hits, axis=1) - hits
        ends = np.ones(distances.shape, bool)
        ends[:, 1:] = (distances[:, 1:] / jump > distances[:, :-1]) & np.isfinite(distances[:, 1:])
        ends &= before < _WHOLE_CLASS * rows.mates[index, None]
        counts = len(ends.T) - 1 - ends[:, ::-1].argmax(axis=1)
        at = np.arange(len(index)), counts
        first = np.minimum.accumulate(ranking.indices, axis=1)[at[0], np.maximum(counts - 1, 0)]
        return np.column_stack([counts, before[at], hits[at], ranking.indices[at], first])

    found = read(evidence.ranking, np.arange(len(rows)))
    depth = evidence.ranking.indices.shape[1]
    if depth <= min(MOST_COPIES, len(evidence.pool) - 2):
        # A clump may run past the places searched. Look further for a few likely rows, and for all only if it pays.
        last = evidence.ranking.distances[:, -1]
        usual = np.nanmedian(evidence.distances.other)
        likely = np.flatnonzero((last * jump < usual) & (rows.mates * _WHOLE_CLASS > depth) & _is_closed(evidence))
        likely = likely[np.argsort(last[likely], kind="stable")]
        probed = likely[:: -(-len(likely) // _PROBED_ROWS) or 1]
        if len(likely) > len(rows) * _WORTH_A_LOOK:
            found[probed] = deep = evidence.deeper(probed, MOST_COPIES + 1, read)
            if len(probed) < len(likely) and np.mean(deep[:, 0] >= depth) * len(likely) > len(rows) * _WORTH_A_LOOK:
                found[likely] = evidence.deeper(likely, MOST_COPIES + 1, read)
    counts, matches, next_hit, next_neighbor, first = found.T
    return NearCopies(
        counts.astype(np.int64), matches, next_hit, next_neighbor.astype(np.int64), first.astype(np.int64)
    )


def _is_closed(evidence: Evidence) -> np.ndarray:
    """False for rows whose neighbours' neighbours are too many to be one clump, where all of those are known."""
    indices = evidence.ranking.indices
    if evidence.space.gallery is not None or len(indices) != len(evidence.pool):
        return np.ones(len(indices), bool)
    nearest = indices.astype(np.int32)
    reached = np.sort(np.column_stack([nearest, nearest[nearest[:, -4:]].reshape(len(nearest), -1)]), axis=1)
    return np.count_nonzero(np.diff(reached, axis=1), axis=1) <= MOST_COPIES


@metric(
    definition="The share of scored rows that have copies or near copies: up to 32 nearest rows after which the "
    "straight-line distance jumps 1.5 times. A clump with 60% of a row's classmates is its class, not its copies.",
    range="0 to 1",
    typical="0.13 for MiniLM on Banking77, where many sentences differ by a word; 0.02 for Fashion-MNIST.",
    blind_spots="In very few dimensions such jumps are natural. Clumps of more than 33 rows count as real clusters.",
    advice="It matters only if agreement_without_copies is much lower than nn_agreement.",
    better=None,
)
def near_copy_share(evidence: Evidence) -> Measurement:
    rows, has_copies = evidence.scored, evidence.once(near_copies).counts > 0
    weights = row_weights(rows)
    value = min(float(weights @ has_copies), 1.0)
    if rows.complete:
        return Measurement(value)
    interval = spread_of([Influence(rows.rows, weights * (has_copies - value))], evidence.space.units).around_share(
        value
    )
    return Measurement(value, interval=interval, exact=False)


def copies_carry_agreement(evidence: Evidence) -> bool:
    """Whether leaving copies out loses over a tenth of the way from chance to 1."""
    weights = row_weights(evidence.scored)
    lost = weights @ (evidence.hits[:, 0] - evidence.once(near_copies).next_hit)
    return bool(lost > (1 - weights @ evidence.scored.chance) / 10)


def _gate_without_copies(found: Measurement, evidence: Evidence) -> Gate | None:
    if found.value is None or not copies_carry_agreement(evidence):
        return None
    return replace(THIRD_OF_THE_WAY.rule(found, evidence) or Gate(), clear_of_chance=True)


@metric(
    definition="nn_agreement with each row's copies and near copies left out.",
    range="0 to 1",
    chance="As for nn_agreement, without the rows left out.",
    typical="Within 0.015 of nn_agreement on Banking77 and Fashion-MNIST.",
    blind_spots="Those of near_copy_share. A class that is really several tiny tight clusters looks like copies.",
    advice="Name the source of each row (video, patient, document) with --group-col.",
    default=Default(
        "a third of the way from chance to 1, with an interval clear of chance; only where leaving copies out "
        "loses over a tenth of that way",
        _gate_without_copies,
    ),
    is_agreement=True,
)
def agreement_without_copies(evidence: Evidence) -> Measurement:
    rows, copies, space = evidence.scored, evidence.once(near_copies), evidence.space
    weights = row_weights(rows)
    value = min(float(weights @ copies.next_hit), 1.0)
    chance = float(weights @ ((rows.mates - copies.matches) / (rows.matchable - copies.counts)))
    # A clump is one piece of evidence, and two clumps that are each other's nearest are one too.
    units, offset = space.units.copy(), 0 if space.gallery is None else len(space.data.vectors)
    if not evidence.grouped:
        clumped = copies.counts > 0
        first = evidence.pool_rows[copies.first[clumped]] + offset
        units[rows.rows[clumped]] = first if offset else np.minimum(first, rows.rows[clumped])
    own = weights * (copies.next_hit - value)
    others = evidence.pool_rows[copies.next_neighbor, None] + offset
    influence = Influence(rows.rows, own, others, own[:, None])
    return Measurement(
        value, chance, spread_of([influence], units).around_share(value), rows.complete, influence=influence
    )


@metric(
    definition="With --group-col: nn_agreement without the exclusion minus nn_agreement with it.",
    range="-1 to 1",
    chance="0.",
    typical="Near 0 where groups do not matter; near 1 minus chance for noise with near copies.",
    blind_spots="It sees only the grouping that you name.",
    advice="The model recognises the source more than the class. Split training and test data by group.",
    better="lower",
    needs_groups=True,
)
def leakage(evidence: Evidence) -> Measurement:
    ungrouped, grouped = nn_agreement(Evidence(evidence.space, evidence.column, grouped=False)), nn_agreement(evidence)
    assert ungrouped.value is not None and ungrouped.influence and grouped.value is not None and grouped.influence
    value = ungrouped.value - grouped.value
    own_only = Influence(ungrouped.influence.rows, ungrouped.influence.own)  # its links stay inside groups
    interval = spread_of([own_only, -grouped.influence], evidence.space.units).around(value, -1, 1)
    return Measurement(value, 0.0, interval, grouped.exact)
