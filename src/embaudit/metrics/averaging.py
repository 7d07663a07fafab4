"""Turning a score for each row into a measurement with a chance level and an interval."""

import numpy as np

from embaudit.analysis.evidence import Evidence, Queries
from embaudit.analysis.intervals import StandardError, standard_error
from embaudit.analysis.relevance import Judged
from embaudit.compute import first_places, joint_codes
from embaudit.types import Influence, Measurement

_FEW_UNITS = 3


def row_weights(rows: Queries, over_classes: bool = False) -> np.ndarray:
    """Weights that add up to 1, for a mean over rows or for a mean over classes of their means."""
    weights = rows.class_weights[rows.codes] / rows.class_counts[rows.codes] if over_classes else rows.weights
    return weights / weights.sum()


def spread(evidence: Evidence, rows: Queries, influence: Influence) -> StandardError:
    units = evidence.space.units
    drawn_whole = np.flatnonzero(rows.class_weights[rows.codes] > 1)
    if len(drawn_whole):  # where only some classes were drawn, those classes are the units
        units = units.copy()
        units[rows.rows[drawn_whole]] = units.max() + 1 + rows.codes[drawn_whole]
    return standard_error([influence], units)


def units_by_class(evidence: Evidence, rows: Queries) -> np.ndarray:
    """How many independent units each class has among these rows."""
    if not evidence.grouped:
        return rows.class_counts
    first = first_places(joint_codes(rows.codes, evidence.space.units[rows.rows]))
    return np.bincount(rows.codes[first], minlength=len(rows.class_counts))


def class_residuals(
    evidence: Evidence, rows: Queries, scores: np.ndarray, by_class: np.ndarray, mean: float, ends: int = 1
) -> np.ndarray:
    """How each score moves a mean over classes. Each term of a class's mean involves `ends` of its units."""
    units = units_by_class(evidence, rows)[rows.codes]
    inside = (scores - by_class[rows.codes]) * units / np.maximum(units - ends, 1)
    # A few units only score each other, so the spread between classes stands in for their class's own error.
    apart = (by_class[rows.codes] - mean) / ends * np.where(units <= _FEW_UNITS, np.sqrt(units), 0)
    return inside + np.where(rows.class_weights[rows.codes] > 1, (by_class[rows.codes] - mean) / ends, apart)


def far_end(evidence: Evidence, rows: Queries) -> np.ndarray:
    """How much a row counts as the other end of other rows' pairs. A sampled row is there for itself alone."""
    return (evidence.space.gallery is None) / np.sqrt(rows.weights)


def mean_share(
    evidence: Evidence,
    scores: np.ndarray,
    chances: np.ndarray,
    *,
    depths: np.ndarray | int | None = None,
    linked: bool = False,
    over_classes: bool = False,
) -> Measurement:
    """The mean of scores between 0 and 1.

    Give `depths` where a score is the agreement among that many nearest. For any other score of a
    ranking, `linked` has each row share its residual with its nearest neighbour, and not with its whole class.
    """
    rows = evidence.scored
    weights = row_weights(rows, over_classes)
    value = float(np.average(scores, weights=weights))  # exactly 1 where every score is
    residuals = scores - value
    if over_classes:
        residuals = class_residuals(evidence, rows, scores, rows.by_class(scores), value)
    influence = Influence(rows.rows, weights * residuals)
    if isinstance(evidence.relevance, Judged):  # the gallery is fixed, and queries of one document move together
        others = evidence.relevance.best_rows(rows.rows)[:, None]
        others = np.where(others < 0, -1, others + len(evidence.space.data.vectors))
        influence = Influence(influence.rows, influence.own, others, influence.own[:, None] * (others >= 0))
    elif depths is not None:
        others, pull = neighbor_pull(evidence, np.broadcast_to(depths, len(rows)))
        influence = Influence(influence.rows, influence.own, others, pull * weights[:, None])
    elif linked:
        others, _ = neighbor_pull(evidence, np.ones(len(rows), np.int64))
        influence = Influence(influence.rows, influence.own, others, influence.own[:, None])
    else:
        influence = Influence(rows.rows, influence.own * (1 + far_end(evidence, rows)))
    influence = _by_row(influence) if evidence.kind == "tags" else influence
    interval = spread(evidence, rows, influence).around_share(value)
    return Measurement(value, float(weights @ chances), interval, rows.complete, influence=influence)


def _by_row(influence: Influence) -> Influence:
    """`Evidence.by_class` has a line for each of a row's tags."""
    rows, first = np.unique(influence.rows, return_index=True)
    if len(rows) == len(influence.rows):
        return influence
    own = np.add.reduceat(influence.own, first)
    if influence.others is None or influence.pull is None:
        return Influence(rows, own)
    return Influence(rows, own, influence.others[first], np.add.reduceat(influence.pull, first))


def neighbor_pull(evidence: Evidence, depths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's neighbours, and what each adds to its agreement over the row that would take its place."""
    hits, ranking, space = evidence.hits, evidence.ranking, evidence.space
    width, every = int(depths.max()), np.arange(len(depths))
    others = evidence.neighbor_rows
    if space.gallery is not None:
        others = np.where(others < 0, -1, others + len(space.data.vectors))
    spare = np.minimum(depths, hits.shape[1] - 1)
    stand_in = hits[every, spare][:, None]
    if evidence.grouped:  # a group leaves whole, so the stand-in is the first spare from another
        units = space.units[others]
        usual = evidence.scored.by_class(hits[:, -1])[evidence.scored.codes]
        stand_in = np.repeat(usual[:, None], width, axis=1)
        for place in range(min(hits.shape[1], width + 10) - 1, int(depths.min()) - 1, -1):
            fits = (place >= depths)[:, None] & (units[:, [place]] != units[:, :width])
            stand_in = np.where(fits, hits[:, [place]], stand_in)
    # A place that is shared with rows beyond the depth is hardly moved by any one of them.
    counts = (ranking.tie_start + ranking.tie_size)[:, :width] <= depths[:, None]
    counts &= others[:, :width] >= 0
    return others[:, :width], np.where(counts, hits[:, :width] - stand_in, 0) / depths[:, None]
