"""Classes that a model misses, though the means over all classes hold."""

import math

import numpy as np

from embaudit.analysis.confusion import confusions, most_confused
from embaudit.analysis.evidence import Evidence
from embaudit.analysis.near_copies import near_copies
from embaudit.compute import count_in, joint_codes
from embaudit.config.catalog import LABELLED, Default, fixed, metric
from embaudit.metrics.agreement import balanced_scores
from embaudit.metrics.averaging import units_by_class
from embaudit.metrics.leakage import agrees_only_through_copies
from embaudit.types import Gate, Measurement

_FEWEST_JUDGED = 10
_SMALL_CLASS = 30  # rows, or fewer
_A_TENTH = Gate(maximum=0.1)
_MERGED_WAY = 0.15  # from chance to 1, among the classes that are merged


def judged_classes(evidence: Evidence) -> np.ndarray:
    """A mask. A class with most of the rows has a chance so high that little room is left above it."""
    sizes, rows = evidence.class_sizes, evidence.labelled
    points = evidence.space.exact_copy_of[rows.positions]
    shared = np.flatnonzero(count_in(points, points) > 1)
    cells = joint_codes(rows.codes[shared], points[shared])
    distinct = sizes - np.bincount(rows.codes[shared], 1 - 1 / count_in(cells, cells), len(sizes)).round()
    counted = np.maximum(distinct, sizes / 2)  # a repeated row adds little
    distinct_rows = np.count_nonzero(np.bincount(rows.rows))  # a row with several tags has a line for each
    return (counted >= _FEWEST_JUDGED) & (2 * sizes <= distinct_rows) & (evidence.scored.class_counts > 0)


def margins_over_lost(evidence: Evidence) -> np.ndarray:
    """How far each class's balanced agreement is above the level at which it is lost."""
    rows = evidence.scored
    chances = rows.by_class(rows.chance)
    return rows.by_class(evidence.once(balanced_scores)) - (chances + (1 - chances) / 10) + 1e-12


def lost_classes(evidence: Evidence) -> np.ndarray:
    return evidence.once(judged_classes) & (evidence.once(margins_over_lost) < 0)


@metric(
    definition="The share of classes that the model has lost: their balanced agreement is under a tenth of the way "
    "from chance to 1. A class is judged only if it has 10 distinct rows, or 20 counting repeats, and does not hold "
    "most of the rows. With no class to judge, the share is 0.",
    range="0 to 1",
    chance="Close to 1.",
    typical="0 for every working model measured.",
    blind_spots="Classes under 10 rows are not judged, and a class that is merely poor is not lost.",
    advice="The worst classes are the lost ones. Check their labels, and whether the model was trained on them.",
    better="lower",
    default=fixed("at most 0.1", _A_TENTH),
    kinds=LABELLED,
)
def lost_class_share(evidence: Evidence) -> Measurement:
    evidence = evidence.by_class
    rows, scores = evidence.scored, evidence.once(balanced_scores)
    judged = np.flatnonzero(evidence.once(judged_classes))
    if not len(judged):
        return Measurement(0.0, interval=(0.0, 0.0), exact=rows.complete)
    weights = rows.class_weights[judged] / rows.class_weights[judged].sum()
    margins = evidence.once(margins_over_lost)[judged]
    value = float(weights @ (margins < 0))
    # Rows of a class are each other's neighbours, which about triples the variance of its mean.
    units = units_by_class(evidence, rows)[judged]
    variances = 3 * ((rows.by_class(scores**2) - rows.by_class(scores) ** 2)[judged] + 0.25 / units) / units
    gaps = np.abs(margins) / np.sqrt(2 * np.maximum(variances, 1e-12))
    flips = np.array([math.erfc(gap) / 2 for gap in gaps])
    undrawn = (1 - 1 / rows.class_weights[judged]) * ((margins < 0) - value) ** 2
    half = round(1.96 * math.sqrt(weights**2 @ (1.5 * flips * (1 - flips) + undrawn)), 3)
    return Measurement(value, None, (max(0.0, value - half), min(1.0, value + half)), rows.complete)


def merged_classes(evidence: Evidence) -> np.ndarray:
    """A mask of the classes that are at chance among the few that supply their neighbours."""
    mixed = _mixed_with(evidence, 2, 0.6) | _mixed_with(evidence, 9, 0.8)
    # Noise also draws neighbours from every other class. In small classes, so little is found by luck.
    mixed |= _mixed_with(evidence, 2, 0.4) & (evidence.scored.by_class(evidence.scored.positives) >= _SMALL_CLASS)
    # A large class is not to blame for small ones that lie in it and still keep together.
    partner, sizes = most_confused(evidence)[0], len(evidence.pool) - evidence.outsiders
    mutual = mixed[partner] | ((evidence.scored.class_counts[partner] == 0) & (sizes[partner] >= _FEWEST_JUDGED))
    return mixed & mutual & evidence.once(judged_classes) & ~lost_classes(evidence)


def _agreement_of_three(evidence: Evidence) -> np.ndarray:
    """By class, on its rows' three nearest."""
    return evidence.scored.by_class(evidence.agreement(np.minimum(evidence.balanced_depths, 3)))


def _mixed_with(evidence: Evidence, most_others: int, wanted_supply: float) -> np.ndarray:
    rows, found, classes = evidence.scored, evidence.once(confusions), len(evidence.labels.classes)
    own, positives = rows.by_class(evidence.once(balanced_scores)), rows.by_class(rows.positives)
    first = np.searchsorted(found.codes, found.codes)
    before = np.cumsum(found.shares) - found.shares
    needed = (own[found.codes] + before - before[first] < wanted_supply) | (first == np.arange(len(first)))
    codes, sizes = found.codes[needed], np.bincount(evidence.pool_codes, minlength=classes)[found.others[needed]]
    partners, supply = np.bincount(codes, minlength=classes), own + np.bincount(codes, found.shares[needed], classes)
    chances = positives / (positives + np.bincount(codes, sizes, classes))
    # Ten places reach half way across a small class, and blur a difference that the first three still show.
    is_blurred = (positives < _SMALL_CLASS) & (evidence.once(_agreement_of_three) > chances + (1 - chances) / 3)
    return (
        ~is_blurred
        & (own < 0.8)
        & (partners > 0)
        & (partners <= most_others)
        & (own < supply * (chances + (1 - chances) * _MERGED_WAY))
    )


def _share_of_judged(evidence: Evidence, found: np.ndarray) -> Measurement:
    weights = evidence.scored.class_weights * evidence.once(judged_classes)
    return Measurement(float(weights @ found / max(weights.sum(), 1)), exact=evidence.scored.complete)


@metric(
    definition="The share of classes that cannot be told from a few others, out of those that lost_class_share "
    "judges. A class is merged if it is not lost, if it and up to two other classes supply 60% of its neighbours "
    "(40%, if it has over 30 rows) or it and up to nine supply 80%, and if its agreement is under 0.15 of the way "
    "from chance among just those classes to 1.",
    range="0 to 1",
    typical="0 for MiniLM on Banking77.",
    blind_spots="Classes that overlap only in part are not merged, nor is a class of up to 30 rows whose agreement on "
    "its rows' three nearest is a third of the way from chance to 1.",
    advice="If they are one class under two names, give them one label. Otherwise the model misses the difference.",
    better="lower",
    default=Default("at most 0.1", lambda found, _: _A_TENTH if (found.value or 0) > 0.1 else None),
    quiet=True,
)
def merged_class_share(evidence: Evidence) -> Measurement:
    return _share_of_judged(evidence, evidence.once(merged_classes))


def clumped_classes(evidence: Evidence) -> np.ndarray:
    """A mask of the classes that clear the floor only through near copies."""
    rows, copies = evidence.scored, evidence.once(near_copies)
    clumped, chances = copies.counts > 0, rows.by_class(rows.chance)
    floors = chances + (1 - chances) / 3
    trials = np.fmax(rows.class_counts / rows.by_class(1 + copies.counts / rows.weights), 1)  # Kish's effective number
    shares, pull = rows.by_class(copies.next_hit), 1.645**2 / trials
    highest = (shares + pull / 2 + np.sqrt(pull * shares * (1 - shares) + pull**2 / 4)) / (1 + pull)  # Wilson's, at 95%
    carried = (rows.by_class(clumped) > 0.5) & (rows.by_class(evidence.once(balanced_scores)) > floors)
    return evidence.once(judged_classes) & carried & (highest < floors)


def _gate_clumped(found: Measurement, evidence: Evidence) -> Gate | None:
    return _A_TENTH if (found.value or 0) > 0.1 and not agrees_only_through_copies(evidence) else None


@metric(
    definition="The share of classes that agree only through near copies, out of those that lost_class_share judges. "
    "With the copies left out, such a class is significantly under a third of the way from chance to 1.",
    range="0 to 1",
    typical="0.",
    blind_spots="It takes six clumps or more in a class to tell.",
    advice="Name the source of each row with --group-col, and see whether those classes are then lost.",
    better="lower",
    default=Default("at most 0.1, unless agreement_without_copies fails already", _gate_clumped),
    quiet=True,
)
def clumped_class_share(evidence: Evidence) -> Measurement:
    return _share_of_judged(evidence, evidence.once(clumped_classes))
