"""How much of the agreement comes from copies and from rows of one source."""

from dataclasses import replace

import numpy as np

from embaudit.analysis.evidence import Evidence
from embaudit.analysis.intervals import standard_error
from embaudit.analysis.near_copies import near_copies
from embaudit.analysis.stretches import divergence
from embaudit.config.catalog import LABELLED, THIRD_OF_THE_WAY, Default, metric
from embaudit.metrics.agreement import nn_agreement, one_class_dominates
from embaudit.metrics.averaging import row_weights
from embaudit.types import Gate, Influence, Measurement

_BEYOND_LUCK = 4.6  # a chance of under 1%, by Hoeffding's bound


@metric(
    definition="The share of scored rows that have exact or near copies. Near copies form a clump: a set of rows, of "
    "any size, that is cut off from all the others. A set is cut off if the next row is 1.5 times further away (4 "
    "times, in up to three dimensions), or if it holds all but 0.5% of its rows' ten nearest neighbours. A weaker "
    "sign of a small clump also counts, if a quarter of the rows show it. A set that holds 60% of a row's classmates "
    "is taken for its class, and not for copies.",
    range="0 to 1",
    typical="0.16 for MiniLM on Banking77, where many sentences differ by a word; 0.02 for Fashion-MNIST.",
    blind_spots="With a gallery or sampled rows, and over 5,000 rows to search, clumps of over 22 rows are looked for "
    "only if a sample suggests that agreement rests on them. Where clumps of 11 rows or more lie inside a larger "
    "one, only the inner ones are seen.",
    advice="It matters only if agreement_without_copies is much lower than nn_agreement.",
    better=None,
    kinds=LABELLED,
)
def near_copy_share(evidence: Evidence) -> Measurement:
    rows, has_copies = evidence.scored, evidence.once(near_copies).counts > 0
    weights = row_weights(rows)
    value = float(np.average(has_copies, weights=weights))
    if rows.complete:
        return Measurement(value)
    interval = standard_error(
        [Influence(rows.rows, weights * (has_copies - value))], evidence.space.units
    ).around_share(value)
    return Measurement(value, interval=interval, exact=False)


def _way(evidence: Evidence, scores: np.ndarray) -> float:
    """The share of the way from chance to 1."""
    weights = row_weights(evidence.scored, over_classes=one_class_dominates(evidence))
    chance = weights @ evidence.scored.chance
    return float((weights @ scores - chance) / (1 - chance))


def _ways(evidence: Evidence) -> tuple[float, float]:
    """With copies and without."""
    return _way(evidence, evidence.hits[:, 0]), _way(evidence, evidence.once(near_copies).next_hit)


def _only_the_rest_is_clumped(evidence: Evidence) -> bool:
    """In one class against the rest, the rest may be any number of unrelated clusters."""
    rows, copies = evidence.scored, evidence.once(near_copies)
    sizes = np.bincount(rows.codes, rows.weights)
    if evidence.kind != "classes" or not 2 / 3 < sizes.max() / sizes.sum() < 1:
        return False
    few = rows.codes != sizes.argmax()
    return bool(np.mean((copies.counts[few] == 0) * copies.next_hit[few]) > 2 / 3)


def copies_carry_agreement(evidence: Evidence) -> bool:
    """Whether leaving copies out loses over a tenth of the way from chance to 1."""
    with_copies, without = _ways(evidence)
    if _only_the_rest_is_clumped(evidence):
        return False
    return with_copies - without > 0.1 and (without < 1 / 3 or not one_class_dominates(evidence))


def agrees_only_through_copies(evidence: Evidence) -> bool:
    return copies_carry_agreement(evidence) and _ways(evidence)[1] < 1 / 3 and not one_class_dominates(evidence)


def _gate_without_copies(found: Measurement, evidence: Evidence) -> Gate | None:
    if found.value is None or not copies_carry_agreement(evidence):
        return None
    return replace(THIRD_OF_THE_WAY.rule(found, evidence) or Gate(), clear_of_chance=_may_be_luck(evidence))


def _may_be_luck(evidence: Evidence) -> bool:
    """A few large clumps widen the interval. That is no doubt if the floor holds without them, or nearly all agree."""
    rows, copies = evidence.scored, evidence.once(near_copies)
    if _way(evidence, np.where(copies.counts > 0, 0, copies.next_hit)) >= 1 / 3:
        return False
    weights = row_weights(rows)
    sources = np.unique(copies.sources(evidence.space.units[rows.rows]), return_inverse=True)[1]
    trials = 0.6 / np.square(np.bincount(sources, weights)).sum()  # many are each other's nearest
    return bool(trials * divergence(float(weights @ copies.next_hit), float(weights @ rows.chance)) < _BEYOND_LUCK)


@metric(
    definition="nn_agreement with each row's copies and near copies left out.",
    range="0 to 1",
    chance="As for nn_agreement, without the rows left out.",
    typical="0.90 for MiniLM on Banking77, a little under its nn_agreement.",
    blind_spots="Those of near_copy_share. A class that is really several unrelated, isolated clusters looks like "
    "copies, unless it holds two thirds of the rows and the others agree without any.",
    advice="Name the source of each row (video, patient, document) with --group-col.",
    default=Default(
        "applies only where leaving the copies out costs over a tenth of the way from chance to 1. The value must "
        "then be a third of that way. If luck among the clumps could reach that, its interval must also be above a "
        "tenth",
        _gate_without_copies,
    ),
    is_agreement=True,
    kinds=LABELLED,
)
def agreement_without_copies(evidence: Evidence) -> Measurement:
    rows, copies, space = evidence.scored, evidence.once(near_copies), evidence.space
    weights = row_weights(rows)
    value = float(np.average(copies.next_hit, weights=weights))
    chance = float(weights @ ((rows.positives - copies.matches) / (rows.matchable - copies.counts)))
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
        value, chance, standard_error([influence], units).around_share(value), rows.complete, influence=influence
    )


@metric(
    definition="With --group-col: how much higher nn_agreement would be if rows of one group could be each other's "
    "neighbours.",
    range="-1 to 1",
    chance="0.",
    typical="Near 0 where groups do not matter; near 1 minus chance for noise with near copies.",
    blind_spots="It sees only the grouping that you name.",
    advice="The model recognises the source more than the class. Split training and test data by group.",
    better="lower",
    needs=("groups",),
)
def leakage(evidence: Evidence) -> Measurement:
    ungrouped, grouped = nn_agreement(Evidence(evidence.space, evidence.column, grouped=False)), nn_agreement(evidence)
    assert ungrouped.value is not None and ungrouped.influence and grouped.value is not None and grouped.influence
    value = ungrouped.value - grouped.value
    own_only = Influence(ungrouped.influence.rows, ungrouped.influence.own)  # its links stay inside groups
    interval = standard_error([own_only, -grouped.influence], evidence.space.units).around(value, -1, 1)
    return Measurement(value, 0.0, interval, grouped.exact)
