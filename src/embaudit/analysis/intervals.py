"""Standard errors and 95% intervals that allow for neighbours being dependent.

A *unit* is what was drawn independently: a row, or a whole group of rows. The jackknife asks how far a metric
would move if one unit were left out, and takes the sum of the squares of those moves as its variance. A unit
moves it in two ways, which an `Influence` records: its own scores go, and the rows that had it as a neighbour
get another. That *pull* belongs to a link between two units, and goes when either does, so the jackknife counts
it twice. The second count is taken off, but never to below what the units' own scores would give.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from embaudit.compute import renumbered
from embaudit.types import Influence


@dataclass(frozen=True)
class StandardError:
    error: float
    degrees_of_freedom: float  # few where a few units decide the error
    units: float  # how many equally weighted independent units the rows amount to

    def margin(self, confidence: float = 0.95) -> float:
        return t_quantile((1 + confidence) / 2, self.degrees_of_freedom) * self.error

    def around(self, value: float, least: float = -math.inf, most: float = math.inf) -> tuple[float, float]:
        return max(value - self.margin(), least), min(value + self.margin(), most)

    def around_share(self, share: float) -> tuple[float, float]:
        """Wilson's interval, at the number of independent trials that would have this error."""
        variance = share * (1 - share)
        informative = variance > 1e-12 and self.error > 1e-9
        trials = variance / self.error**2 if informative else self.units
        shrinkage = t_quantile(0.975, self.degrees_of_freedom if informative else math.inf) ** 2 / trials
        centre = (share + shrinkage / 2) / (1 + shrinkage)
        half = math.sqrt(shrinkage * max(variance, 0) + shrinkage**2 / 4) / (1 + shrinkage)
        return max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))


def standard_error(influences: Sequence[Influence], units: np.ndarray) -> StandardError:
    """Of a sum of metrics; a paired difference is one metric plus another negated.

    `units` is (rows + gallery rows,): the number of each row's unit.
    """
    whole = [np.zeros(len(each.rows), np.int64) for each in influences]
    own, moves, links = (each.values for each in _jackknife(influences, units, whole))
    sizes = np.bincount(units[influences[0].rows])
    drawn = max(int(np.count_nonzero(sizes)), 2)
    involved = max(int(np.count_nonzero(moves)), drawn)
    # What would take a whole group's places is known only roughly, so less is taken off as groups grow.
    twice_counted = links @ links * math.sqrt(min(drawn / sizes.sum(), 1))
    variance = max(moves @ moves - moves.sum() ** 2 / involved - twice_counted, own @ own) * drawn / (drawn - 1)
    squares = np.square(moves / max(np.abs(moves).max(), 1e-300))
    # Satterthwaite's count, from how unevenly the squares are spread; normal moves give one for each unit.
    unevenness = squares @ squares - squares.sum() ** 2 / involved
    degrees = min(drawn - 1, 2 * squares.sum() ** 2 / unevenness) if unevenness > 1e-12 else drawn - 1
    return StandardError(math.sqrt(variance), max(degrees, 1), float(sizes.sum() ** 2 / (sizes @ sizes)))


def variances_about_zero(
    influences: Sequence[Influence], units: np.ndarray, subsets: Sequence[np.ndarray], count: int
) -> np.ndarray:
    """(count,): the variance of each subset's part of the sum, if its true value is zero.

    For each influence, `subsets` gives the subset of each of its lines, such as the row's class.
    """
    own, moves, links = (
        np.bincount(each.subsets, each.values**2, count) for each in _jackknife(influences, units, subsets)
    )
    return np.maximum(moves - links, own)


class _Totals:
    """Amounts added up by subset and key. Each part is three arrays of one length: subset, key, amount."""

    def __init__(self, parts: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> None:
        subsets, keys, amounts = map(np.concatenate, zip(*parts, strict=True))
        count = int(subsets.max(initial=0)) + 1
        if count > 1:  # so that the product below cannot overflow
            keys = renumbered(keys)[1]
        cells, cell = renumbered(keys * count + subsets)
        self.subsets, self.values = cells % count, np.bincount(cell, amounts)


def _jackknife(influences: Sequence[Influence], units: np.ndarray, subsets: Sequence[np.ndarray]) -> list[_Totals]:
    """Within each subset: every unit's own scores, every unit's whole move, and every link's pull."""
    units, count = units.astype(np.int64), int(units.max()) + 1
    own = [(of_line, units[each.rows], each.own) for each, of_line in zip(influences, subsets, strict=True)]
    as_neighbor, links = [], [(units[:0], units[:0], np.empty(0))]
    for each, of_line in zip(influences, subsets, strict=True):
        if each.others is not None and each.pull is not None:
            row, place = np.nonzero(each.pull)
            subset, pull = of_line[row], each.pull[row, place]
            start, end = units[each.rows[row]], units[each.others[row, place]]
            as_neighbor.append((subset, end, pull))
            links.append((subset, np.minimum(start, end) * count + np.maximum(start, end), pull))
    return [_Totals(own), _Totals(own + as_neighbor), _Totals(links)]


def t_quantile(probability: float, degrees_of_freedom: float) -> float:
    """Student's t by its series about the normal, within 1% at 97.5% from two degrees of freedom up.

    SciPy has it, but takes longer to import than a small audit takes to search.
    """
    z = NormalDist().inv_cdf(probability)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / degrees_of_freedom ** (power + 1) for power, term in enumerate(terms))
