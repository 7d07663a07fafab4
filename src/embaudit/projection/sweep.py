"""UMAP over a grid of settings, to see which islands outlast the choice of one."""

from collections.abc import Callable, Sequence
from itertools import groupby, product

import numpy as np

from embaudit.projection.fidelity import kept_neighbors
from embaudit.projection.islands import find_islands
from embaudit.projection.picture import Picture
from embaudit.projection.result import Panel, Sweep

# Shared rows over rows in either. Above a half, an island can match only one other.
_LEAST_OVERLAP = 0.7


def sweep(
    draw: Callable[[int, float], tuple[np.ndarray, Picture]],
    neighbors: Sequence[int],
    min_dists: Sequence[float],
    island_of: np.ndarray,
    true_neighbors: np.ndarray,
    progress: Callable[[float], None],
) -> Sweep:
    panels = []
    for count, min_dist in product(neighbors, min_dists):
        coords, picture = draw(count, min_dist)
        islands = find_islands(picture)
        recall = float(kept_neighbors(true_neighbors, picture.nearest.indices).mean())
        persisting = persisting_islands(island_of, islands)
        panels.append(Panel(count, min_dist, coords, recall, int(islands.max()) + 1, persisting))
        progress(len(panels) / (len(neighbors) * len(min_dists)))
    persistence = (
        describe_persistence(
            np.reshape([island in panel.persisting for panel in panels], (len(neighbors), -1)),
            neighbors,
            min_dists,
        )
        for island in range(island_of.max() + 1)
    )
    return Sweep(tuple(neighbors), tuple(min_dists), tuple(panels), tuple(persistence))


def persisting_islands(island_of: np.ndarray, in_panel: np.ndarray) -> tuple[int, ...]:
    shared = np.zeros((island_of.max() + 1, in_panel.max() + 1))
    np.add.at(shared, (island_of, in_panel), 1)
    overlap = shared / (shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared)
    return tuple(np.flatnonzero(overlap.max(axis=1) >= _LEAST_OVERLAP).tolist())


def describe_persistence(present: np.ndarray, neighbors: Sequence[int], min_dists: Sequence[float]) -> str:
    """Words for a table of neighbours by minimum distances that is true where an island persists."""
    if present.all():
        return "at every setting"
    spans = []
    for pattern, run in groupby(range(len(neighbors)), key=lambda line: present[line].tolist()):
        if any(pattern):
            counts = _ranges(neighbors, np.isin(range(len(neighbors)), list(run)).tolist())
            spans.append(f"{counts} neighbours with min-dist {_ranges(min_dists, pattern)}")
    return f"at {'; '.join(spans)}" if spans else "at no setting"


def _ranges(values: Sequence[float], chosen: Sequence[bool]) -> str:
    runs = [list(run) for wanted, run in groupby(range(len(values)), key=chosen.__getitem__) if wanted]
    return " and ".join(" to ".join(f"{values[at]:g}" for at in sorted({run[0], run[-1]})) for run in runs)
