"""What to draw, and how many neighbours drawing it takes."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

from embaudit.errors import InputError, suggest

Method = Literal["pca", "umap", "tsne"]

MOST_ROWS_DRAWN = 100_000
MOST_NEIGHBORS = 1_000
MOST_PERPLEXITY = 500
SWEEP_NEIGHBORS = (5, 15, 50)
SWEEP_MIN_DISTS = (0.0, 0.1, 0.5)
# The gap test reads this many neighbours whatever k is, so that k does not change its verdict.
GAP_NEIGHBORS = 10


@dataclass(frozen=True)
class MapSettings:
    """`neighbors` counts the row itself, as in umap-learn. With no `method`, the picture is the user's."""

    method: Method | None = None
    neighbors: int = 15
    min_dist: float = 0.1
    perplexity: float = 30.0
    sweep: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if self.method is not None and self.method not in get_args(Method):
            advice = suggest(str(self.method), get_args(Method))
            raise InputError(f"--project {self.method!r} is not a projection. {advice}")
        _require_between("--map-neighbors", self.neighbors, 2, MOST_NEIGHBORS, whole=True)
        _require_between("--min-dist", self.min_dist, 0, 1)
        _require_between("--perplexity", self.perplexity, 1, MOST_PERPLEXITY)
        _require_between("--seed", self.seed, 0, 2**64 - 1, whole=True)

    def sweep_grid(self, rows_count: int) -> tuple[list[int], list[float]]:
        """The neighbour counts and minimum distances of a sweep. They include these settings' own."""
        neighbors = {min(int(count), rows_count) for count in (*SWEEP_NEIGHBORS, self.neighbors)}
        return sorted(neighbors), sorted({*SWEEP_MIN_DISTS, float(self.min_dist)})


def _require_between(option: str, value: float, low: int, high: int, whole: bool = False) -> None:
    if not (isinstance(value, Integral if whole else Real) and low <= value <= high):
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{option} must be {kind} from {low} to {high:,}, not {value!r}.")


def tsne_neighbors(perplexity: float) -> int:
    """Past three times the perplexity, a neighbour's weight is too small to matter."""
    return math.ceil(3 * perplexity)


def neighbors_needed(settings: MapSettings, k: int, rows_count: int) -> int:
    """How many neighbours of each row `project` will ask its search for, the row itself not counted."""
    needs = [k, GAP_NEIGHBORS]
    if settings.method == "umap":
        needs.append(settings.neighbors - 1)
    if settings.method == "tsne":
        needs.append(tsne_neighbors(settings.perplexity))
    if settings.sweep:
        needs.append(settings.sweep_grid(rows_count)[0][-1] - 1)
    return max(0, min(max(needs), min(rows_count, MOST_ROWS_DRAWN) - 1))
