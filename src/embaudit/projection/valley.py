"""Whether rows on a line thin out between two peaks.

With a single peak, a middle window is never thinner than both of two windows on its sides. The test
asks for more, that it be under half as dense as both, so that a ripple or a bend cannot pass.
"""

from dataclasses import dataclass

import numpy as np

_DEPTH = 0.5
_PEAK_TAILS = np.array([0.02, 0.08, 0.2, 0.33])  # a peak's window leaves this share of its side off each end
_VALLEY_STEPS = 20
_LEAST_EVIDENCE = 2.0
_BLUR = np.array([-1.5, -0.8, -0.4, 0, 0.4, 0.8, 1.5])


@dataclass(frozen=True)
class Valley:
    """Three windows on the line, in order, each as its two ends."""

    windows: np.ndarray

    def p_value(self, positions: np.ndarray) -> float:
        """For rows that had no part in choosing the line or the windows."""
        from scipy.special import bdtr

        counts = _counts(np.sort(positions), self.windows)
        widths = np.diff(self.windows)[:, 0]
        # Given how many rows are in the valley or on one peak, the valley's part of them is binomial.
        return float(bdtr(counts[1], counts[1] + counts[::2], _null_share(widths[1], widths[::2])).max())


def likeliest_valley(left: np.ndarray, right: np.ndarray, others: np.ndarray) -> Valley | None:
    """The windows that best show a valley between two sides, or None if none is worth a test."""
    left, right = _blurred(left), _blurred(right)
    peaks = [np.quantile(side, [_PEAK_TAILS, 1 - _PEAK_TAILS]).T for side in (left, right)]
    start, stop = peaks[0][-1, 1], peaks[1][-1, 0]
    if not start < stop:
        return None
    marks = np.linspace(start, stop, _VALLEY_STEPS + 1)
    valleys = marks[np.transpose(np.triu_indices(len(marks), 2))]
    positions = np.sort(np.concatenate([left, right, np.repeat(others, len(_BLUR))]))
    inside = _counts(positions, valleys)[:, None] / len(_BLUR)

    evidence = []
    clear = (peaks[0][:, 1] <= valleys[:, :1], peaks[1][:, 0] >= valleys[:, 1:])
    for windows, usable in zip(peaks, clear, strict=True):
        share = _null_share(np.diff(valleys), np.diff(windows)[:, 0])
        evidence.append(usable * _evidence(inside + 0.5, _counts(positions, windows) / len(_BLUR), share))
    best = np.minimum(evidence[0].max(axis=1), evidence[1].max(axis=1)).argmax()
    if min(side[best].max() for side in evidence) < _LEAST_EVIDENCE:
        return None
    on_left, on_right = (windows[side[best].argmax()] for windows, side in zip(peaks, evidence, strict=True))
    return Valley(np.array([on_left, valleys[best], on_right]))


def _blurred(side: np.ndarray) -> np.ndarray:
    """Each row spread over several places, or windows would hug a few rows and miss new ones."""
    low, high = np.quantile(side, [0.1, 0.9])
    return (side[:, None] + (high - low) / np.sqrt(len(side)) * _BLUR).ravel()


def _counts(ascending: np.ndarray, windows: np.ndarray) -> np.ndarray:
    return np.searchsorted(ascending, windows[:, 1], "right") - np.searchsorted(ascending, windows[:, 0])


def _null_share(valley_width: np.ndarray, peak_width: np.ndarray) -> np.ndarray:
    return _DEPTH * valley_width / (_DEPTH * valley_width + peak_width)


def _evidence(inside: np.ndarray, on_peak: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The log likelihood ratio for the valley's holding less than its share."""
    from scipy.special import rel_entr

    total = inside + on_peak
    ratio = rel_entr(inside, total * share) + rel_entr(on_peak, total * np.maximum(1 - share, 1e-12))
    return np.where(inside < total * share, ratio, 0)
