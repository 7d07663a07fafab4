"""Choosing rows to score when there are too many, so that small classes can still be judged."""

from dataclasses import dataclass

import numpy as np

from embaudit.compute import Points, first_places, ranges, renumbered, stable_order

EVERY_ROW_UP_TO = 200_000
USUAL_QUERIES = 20_000
_FEWEST_IN_A_CLASS, _WANTED_IN_A_CLASS = 20, 50


@dataclass(frozen=True)
class Sample:
    """`weights` undo the uneven chances, so that means over rows and over classes stay unbiased."""

    rows: np.ndarray
    weights: np.ndarray
    class_weights: np.ndarray  # above 1 where classes are so many that only some are drawn
    complete: bool

    def among(self, rows: np.ndarray) -> "Sample":
        """The part that lies in these ascending rows, numbered by position among them."""
        kept = np.isin(self.rows, rows)
        return Sample(np.searchsorted(rows, self.rows[kept]), self.weights[kept], self.class_weights, self.complete)


def draw(codes: np.ndarray, classes: int, wanted: int | None, seed: int, ids: np.ndarray | None) -> Sample:
    """About `wanted` labelled rows. The choice follows ids where there are any, and never the vectors."""
    labelled = np.flatnonzero(codes >= 0)
    if wanted is None or wanted >= len(labelled):
        return Sample(labelled, np.ones(len(labelled)), np.ones(classes), True)
    random = np.random.default_rng(seed)
    if ids is not None:
        keys = ids[labelled].astype(str) if ids.dtype == object else ids[labelled]  # some may be None
        labelled = labelled[np.argsort(keys, kind="stable")]
    shuffled = random.permutation(labelled)
    # Classes go in the order in which the shuffle meets them, so that their names do not matter.
    present, numbers = renumbered(codes[shuffled])
    met, sizes = first_places(numbers), np.bincount(numbers)
    starts = np.cumsum(sizes) - sizes
    present, starts, sizes = (column[np.argsort(met)] for column in (present, starts, sizes))

    expected = _allocate(sizes, wanted)
    fewest = np.minimum(sizes, min(_FEWEST_IN_A_CLASS, max(1, wanted // 200)))
    chances = np.minimum(expected / fewest, 1)
    drawn = _round_keeping_sum(chances, random) > 0
    counts = np.minimum(_round_keeping_sum(np.maximum(expected, fewest) * drawn, random), sizes)

    rows = shuffled[stable_order(numbers)[ranges(starts, counts)]]
    weights = np.repeat(sizes / np.maximum(counts, 1) / chances, counts)
    class_weights = np.ones(classes)
    class_weights[present] = 1 / chances
    order = np.argsort(rows)
    return Sample(rows[order], weights[order], class_weights, False)


def draw_in_any_order(points: Points, rows: np.ndarray, codes: np.ndarray, wanted: int) -> np.ndarray:
    """Positions of about `wanted` of these input rows. Their lengths stand in for ids, so order does not matter."""
    return draw(codes, int(codes.max()) + 1, wanted, 0, (points.factors * points.lengths)[rows]).rows


def _allocate(sizes: np.ndarray, wanted: int) -> np.ndarray:
    """Rows for each class: in proportion to size, above a floor that takes at most half of them."""
    floor = np.minimum(sizes, min(_WANTED_IN_A_CLASS, wanted / 2 / len(sizes)))
    low, high = 0.0, 1.0
    for _ in range(60):
        rate = (low + high) / 2
        low, high = (rate, high) if np.maximum(floor, rate * sizes).sum() < wanted else (low, rate)
    return np.maximum(floor, high * sizes)


def _round_keeping_sum(amounts: np.ndarray, random: np.random.Generator) -> np.ndarray:
    whole = np.floor(amounts)
    return (whole + np.diff(np.floor(np.cumsum(amounts - whole) + random.random()), prepend=0)).astype(np.int64)
