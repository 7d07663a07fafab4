"""Squared distances from rows to class centres, as linear discriminant analysis takes them.

Directions in which every class varies say little about a row's class, so the widest of them are shrunk.
"""

import numpy as np

from embaudit.analysis.evidence import Evidence
from embaudit.compute import Sets, joint_codes, renumbered, spans, squared_lengths

_ROWS_FOR_A_CENTRE = 256
_SAMPLED_ROWS, _SAMPLED_VALUES = 1000, 1 << 20
_SHRUNK_AXES = 48
_RIDGE = 6  # an axis counts half once its variance is this many times the mean
_BLOCK_ROWS, _BLOCK_VALUES = 96, 1 << 19  # few rows among many classes, since each meets the candidates of all


def squares_to_centres(evidence: Evidence, classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From each scored row to the centres in its line of `classes`, scored rows x candidates; infinity for -1.

    A row's own class is taken without the row, or without its group.
    """
    space, rows = evidence.space, evidence.scored
    queries = space.rows.points.subset(rows.positions)
    # A large class is known well enough from a sample, which must hold the rows that are to be left out of it.
    kept = rng.random(len(evidence.pool)) * np.bincount(evidence.pool_codes)[evidence.pool_codes] < _ROWS_FOR_A_CENTRE
    kept |= np.isin(evidence.pool, rows.positions) & (space.gallery is None)
    members, codes = space.pool.points.subset(evidence.pool[kept]), evidence.pool_codes[kept]
    sets = Sets.of(members, codes, len(evidence.labels.classes), space.resources)
    cells = None
    if evidence.grouped and space.gallery is None and space.rows.groups is not None:
        member_cells = joint_codes(space.rows.groups[evidence.pool[kept]], codes)
        cells = Sets.of(members, member_cells, member_cells.max() + 1, space.resources)
        cell_of = member_cells[np.searchsorted(evidence.pool[kept], rows.positions)]

    sample = rng.permutation(len(rows))[: min(_SAMPLED_ROWS, max(_SAMPLED_VALUES // queries.dims, _SHRUNK_AXES))]
    axes = _shrunk_axes(queries.take(sample) - sets.centres[rows.codes[sample]])
    origin = queries.centre()  # so that an offset cancels no digits
    centres = sets.centres - origin
    centres_along = centres @ axes
    lengths = squared_lengths(centres) - squared_lengths(centres_along)

    def measure(part: slice) -> np.ndarray:
        points, own = queries.take(part), rows.codes[part]
        points -= origin
        along = points @ axes
        present, column = renumbered(np.maximum(classes[part], 0))
        products = points @ centres[present].T - along @ centres_along[present].T
        squares = lengths[classes[part]] - 2 * np.take_along_axis(products, column.reshape(len(points), -1), axis=1)
        squares += (squared_lengths(points) - squared_lengths(along))[:, None]
        is_own = classes[part] == own[:, None]
        if cells is not None:  # leaving a cell out moves the centre away from it
            sizes = cells.sizes[cell_of[part]]
            shift = sets.centres[own] - cells.centres[cell_of[part]]
            shift *= (sizes / np.maximum(sets.sizes[own] - sizes, 1))[:, None]
            offsets = points - centres[own] - shift
            squares = np.where(is_own, (squared_lengths(offsets) - squared_lengths(offsets @ axes))[:, None], squares)
        elif space.gallery is None:
            squares *= np.where(is_own, (sets.sizes[own] / np.maximum(sets.sizes[own] - 1, 1))[:, None] ** 2, 1)
        return np.where(classes[part] < 0, np.inf, squares)

    block_rows = min(_BLOCK_ROWS * (4 if len(centres) <= 2 * _BLOCK_ROWS else 1), _BLOCK_VALUES // queries.dims)
    return np.vstack(space.resources.map(measure, spans(len(rows), block_rows)))


def _shrunk_axes(residuals: np.ndarray) -> np.ndarray:
    """Dims x axes, scaled so that a vector's whitened square is its own square less that of its product with them."""
    residuals = (residuals / (np.abs(residuals).max() or 1)).astype(np.float32)
    # One step of subspace iteration, from some of the rows themselves.
    basis = np.linalg.qr(residuals.T @ (residuals @ residuals[:_SHRUNK_AXES].T))[0]
    along = residuals @ basis
    scatters, rotation = np.linalg.eigh(along.T @ along)
    scatters = np.maximum(scatters, 0)
    ridge = _RIDGE * np.square(residuals).sum() / min(residuals.shape) or 1
    return (basis @ rotation * np.sqrt(scatters / (scatters + ridge))).astype(np.float64)
