"""Quantising points for a fast product, with a proved bound on what that can hide.

Quantising moves point i by a distance r_i, which is measured. By the triangle inequality, the true distance d of two
points and the distance e of their quantised forms differ by at most r_i + r_j. Square that. For any epsilon > 0,
2ab <= epsilon a^2 + b^2 / epsilon, and (r_i + r_j)^2 <= 2 r_i^2 + 2 r_j^2, so

    e^2 <= (1 + epsilon) d^2 + s_i + s_j,   where s = 2 (1 + 1 / epsilon) r^2

and the same holds with d and e exchanged. The gain is that each term belongs to one point, so a whole tile of
products is tested by adding a row and a column. A point's quantisation `error` is its s plus its share of the
product's own rounding. A pair's `lower` is the computed e^2 less both errors. With a `distortion` of 1 + epsilon,

    lower / distortion  <=  d^2  <=  (lower + 2 error_i + 2 error_j) * distortion
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

_ROTATION_ERROR = 2.0**-46  # of a row's length, for its float64 transform


@dataclass(frozen=True)
class Precision:
    name: str
    epsilon: float  # the bound is tightest where r_i + r_j is this share of the distance
    sum_error: float  # relative, for each term that the product adds up
    result_error: float  # relative, for storing the product
    underflow: float

    @property
    def distortion(self) -> float:
        # The second factor covers the rounding of thresholds, and distances that count as tied.
        return (1 + self.epsilon) * (1 + max(16 * self.sum_error, 1e-11))

    def product_error(self, dims: int) -> float:
        """The most that twice a product is off, as a share of the two squared lengths."""
        return 1.01 * ((dims + 16) * self.sum_error + self.result_error)

    def threshold_for(self, lower: np.ndarray, error: np.ndarray) -> np.ndarray:
        """The threshold that finds everything as near as a pair with this `lower`, and this error of both sides."""
        return np.maximum(lower + 2 * error, 0.0) * self.distortion**2

    def error(self, lengths: Any, moved: Any, dims: int) -> Any:
        """Each point's error, from its code's squared length and how far it was moved. Arrays or tensors."""
        moved = moved + _ROTATION_ERROR * lengths**0.5
        return 2 * (1 + 1 / self.epsilon) * moved**2 + self.product_error(dims) * lengths + self.underflow


FLOAT32 = Precision("float32", 2.0**-21, 2.0**-24, 0.0, 1e-30)
FLOAT64 = Precision("float64", 1e-11, 2.0**-52, 0.0, 1e-290)
