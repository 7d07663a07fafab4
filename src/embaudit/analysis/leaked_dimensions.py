"""Dimensions that no model wrote: a label or a row number that was saved with the vectors."""

import math

import numpy as np

from embaudit.analysis.evidence import Evidence
from embaudit.analysis.sampling import draw_in_any_order
from embaudit.analysis.space import Space
from embaudit.compute import run_sums, spans

_MOST_VALUES, _FEWEST_ROWS, _MOST_ROWS = 2**19, 400, 4000  # that are read
_GAP = 20  # times less of its variance lies within classes than any other dimension's does
_FEWEST_OTHERS = 4  # in fewer dimensions, one may well be all that tells classes apart
_EVEN = 30  # in `_evenness`; a continuous value gets there with a chance of exp(-30)


def label_dimensions(evidence: Evidence) -> np.ndarray:
    """Those that hardly vary within a class, unlike all the others, and that tell most classes apart."""
    points, rows = evidence.space.rows.points, evidence.scored.rows
    codes = evidence.labels.codes[rows]
    wanted = min(max(_MOST_VALUES // points.dims, _FEWEST_ROWS), _MOST_ROWS)
    drawn = draw_in_any_order(points, rows, codes, wanted)
    drawn = drawn[np.argsort(codes[drawn], kind="stable")]
    _, starts, sizes = np.unique(codes[drawn], return_index=True, return_counts=True)
    stored = points.values[rows[drawn]]
    varying = np.flatnonzero((stored != stored[0]).any(axis=0))
    varying = varying[~np.isin(varying, evidence.space.once(counter_dimensions))]  # those are named as what they are
    if len(sizes) < 2 or len(stored) - len(sizes) < 20 or len(varying) < 2:
        return varying[:0]
    values = stored.take(varying, axis=1).astype(np.float64)
    values /= max(float(stored.max()), -float(stored.min()))
    offsets = np.repeat(values[starts], sizes, axis=0)
    offsets -= values  # exactly 0 where a class has one value
    sums = run_sums(offsets, starts)
    within = (np.einsum("rd,rd->d", offsets, offsets) - (1 / sizes) @ np.square(sums)) / (len(values) - len(sizes))
    shares = within / np.maximum(values.var(axis=0), 1e-300)
    # A label that was saved before some were corrected is exact in most rows, and far out in the rest.
    if (is_mostly := _mostly_exact(values, codes[drawn])).any() and shares[~is_mostly].mean() > 0.9:
        within[is_mostly] = shares[is_mostly] = 0

    order = np.argsort(shares)
    gaps = np.flatnonzero((shares[order[:-1]] * _GAP < np.minimum(shares[order[1:]], 1)) & (shares[order[1:]] > 1e-6))
    if not len(gaps):
        return varying[:0]
    suspects, others = np.sort(order[: gaps[-1] + 1]), order[gaps[-1] + 1 :]
    if within[suspects].any():
        # Classes that are planted along some axes have the same scatter there as along the rest.
        is_usual = within[others].min() / 2 < np.median(within[suspects]) < 2 * within[others].max()
        if len(others) < _FEWEST_OTHERS or is_usual:
            return varying[:0]
    elif _are_flags(values) and shares[others].mean() < 0.9:
        return varying[:0]  # among yes-or-no features that tell of the label, some may tell all
    standard = values[:, suspects] / values[:, suspects].std(axis=0)
    centres = np.add.reduceat(standard, starts) / sizes[:, None]
    usual = np.median(centres, axis=0)
    singled_out = (np.abs(centres - usual) > 3 * np.sqrt(shares[suspects]) + 1e-6).any(axis=1)
    return varying[suspects if singled_out.mean() >= 1 / 3 else suspects[:0]]


def _mostly_exact(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Among continuous dimensions, those in which classmates mostly have one value, and other rows do not."""
    alike = (values[1:] == values[:-1])[codes[1:] == codes[:-1]].mean(axis=0)  # rows are in order of class
    by_chance = (values == np.roll(values, len(values) // 2, axis=0)).mean(axis=0)
    return (alike - by_chance > 0.7) & (np.count_nonzero(alike < 0.01) >= max(_FEWEST_OTHERS, len(alike) / 2))


def _are_flags(values: np.ndarray) -> bool:
    return bool(((values == values.min(axis=0)) | (values == values.max(axis=0))).all(axis=0).mean() > 0.9)


def counter_dimensions(space: Space) -> np.ndarray:
    """Those whose values are distinct and evenly spaced, or rise by one step from each row to the next."""
    points = space.rows.points
    if len(points) < 50 or points.dims <= _FEWEST_OTHERS:
        return np.empty(0, np.int64)
    # A few rows show which dimensions are worth reading whole.
    few = min(len(points), max(256, 4 * math.isqrt(len(points))))
    drawn = np.sort(np.random.default_rng(0).choice(len(points) - 1, few - 1, replace=False))
    stored, following = (points.values[points.rows[drawn + step]] for step in (0, 1))

    @np.errstate(over="ignore", invalid="ignore")
    def look_at(part: slice) -> tuple[np.ndarray, np.ndarray]:
        values = stored[:, part].T.astype(np.float64, order="C")
        steps = following[:, part].T - values
        usual = np.sort(steps)[:, [steps.shape[1] // 2]]
        return (np.abs(steps - usual) < np.abs(usual) / 100).mean(axis=1) > 0.9, _evenness(values)

    @np.errstate(over="ignore", invalid="ignore")
    def is_even(dimension: np.ndarray) -> bool:
        return bool(_evenness(points.columns(points.rows, dimension).T.astype(np.float64))[0] > _EVEN)

    found = space.resources.map(look_at, spans(points.dims, 2**17 // few))
    counting, evenness = map(np.concatenate, zip(*found, strict=True))
    likeliest = np.argsort(-evenness)[:3]
    likeliest = likeliest[evenness[likeliest] > 0]
    counting[likeliest] |= np.array(space.resources.map(is_even, list(likeliest[:, None])), bool)
    return np.flatnonzero(counting) if np.count_nonzero(counting) < 3 else np.empty(0, np.int64)


def _evenness(values: np.ndarray) -> np.ndarray:
    """The least gap between a line's values, over the least that so many random ones would have."""
    ordered = np.sort(values)
    width = ordered[:, -1] - ordered[:, 0]
    return np.nan_to_num(np.diff(ordered).min(axis=1) / np.where(width > 0, width, np.inf)) * values.shape[1] ** 2
