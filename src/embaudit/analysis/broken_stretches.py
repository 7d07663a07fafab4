"""Stretches that are noise, one point, or a copy of another stretch. These show without labels."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from embaudit.analysis.space import Space
from embaudit.analysis.stretches import Cause, Stretch, divergence, is_one_class, outside, scan
from embaudit.compute import Points, Resources, Rows, spans, squared_lengths
from embaudit.types import EmbeddingSet

_MOST_ROWS, _MOST_DIMS = 8192, 512  # that are read, evenly spread
_FEWEST_ROWS, _LEAST_SHARE = 20, 0.01  # in a stretch
_FEWEST_OF_NOISE = 48
_ONE_POINT = 8  # times nearer to each other than consecutive rows are elsewhere
_WIDER = 1.2  # times further apart
_FEWEST_DIMS = 16  # in fewer, any cloud may look round
_PARTNERS = 8  # with which each difference of two rows is compared
_NOISE, _STRUCTURE = 1.15, 1.8  # in `_dependence`, where pure noise has 1
_SIGNIFICANT = 25  # as a log-likelihood ratio


def broken_stretches(space: Space) -> list[Stretch]:
    found = list(_in_set(space.rows, space.items(space.rows), space.data, space.resources))
    if space.gallery is not None:
        found += [
            replace(each, in_gallery=True)
            for each in _in_set(space.pool, space.items(space.pool), space.gallery, space.resources)
        ]
    return found


def _in_set(rows: Rows, items: np.ndarray, data: EmbeddingSet, resources: Resources) -> Iterator[Stretch]:
    if len(items) < 3 * _FEWEST_ROWS:
        return
    yield from _repeated(rows, items)
    points = rows.points.subset(items[:: -(-len(items) // _MOST_ROWS)])
    vectors, steps = _with_steps(points, resources)
    codes = [column.codes[points.rows] for column in data.labels if column.kind == "classes"]
    fewest = max(_FEWEST_ROWS, _LEAST_SHARE * len(vectors))

    def stretch(run: slice, cause: Cause) -> Stretch:
        return Stretch(int(points.rows[run.start]), int(points.rows[run.stop - 1]), cause)

    yield from (stretch(run, "constant") for run in _constant(vectors, steps, codes, fewest))
    if vectors.shape[1] < _FEWEST_DIMS:
        return
    noise = [
        stretch(run, "noise")
        for run in _noise(vectors, max(fewest, _FEWEST_OF_NOISE))
        if not codes or any(np.mean(each[run] >= 0) > 0.1 for each in codes)  # or else it is left out anyway
    ]
    for run in _noise_inside_a_class(vectors, steps, codes, fewest):
        if not any(map(stretch(run, "noise").overlaps, noise)):
            noise.append(stretch(run, "noise"))
    yield from sorted(noise, key=lambda each: each.first)


def _with_steps(points: Points, resources: Resources) -> tuple[np.ndarray, np.ndarray]:
    """Their coordinates, and the distance from each to the next."""
    columns = slice(None, None, -(-points.dims // _MOST_DIMS))
    vectors, steps = np.empty((len(points), len(range(points.dims)[columns]))), np.empty(len(points) - 1)

    def fill(part: slice) -> None:
        vectors[part.start : part.stop + 1] = block = points.take(slice(part.start, part.stop + 1), columns)
        steps[part] = np.sqrt(squared_lengths(np.diff(block, axis=0)))

    resources.map(fill, spans(len(steps), 128))
    return vectors, steps


def _repeated(rows: Rows, items: np.ndarray) -> Iterator[Stretch]:
    """Rows that each copy the row a fixed number of places before them: a stretch twice, or a batch many times."""
    numbers, first_copy = rows.points.rows[items], rows.copy_of[items]
    copies = np.flatnonzero(first_copy != items)
    copies = copies[np.argsort(first_copy[copies], kind="stable")]
    earlier = rows.points.rows[first_copy]
    is_again = np.diff(first_copy[copies]) == 0
    earlier[copies[1:][is_again]] = numbers[copies[:-1][is_again]]
    offsets = numbers - earlier
    fewest = max(_FEWEST_ROWS, _LEAST_SHARE * len(items) / 10)
    counts = np.bincount(offsets)

    def is_a_part(run: slice) -> bool:  # a dump of a few points throughout is left to duplicate_share
        return run.stop - run.start < 0.9 * len(items)

    for offset in np.flatnonzero(counts[2:] >= fewest)[:100] + 2:  # at 1 they are constant
        for run in scan(np.where(offsets == offset, 1, -4), fewest, is_a_part):
            first, last = int(numbers[run.start]), int(numbers[run.stop - 1])
            yield Stretch(first, last, "repeated", source=first - int(offset))


def _constant(vectors: np.ndarray, steps: np.ndarray, codes: list[np.ndarray], fewest: float) -> list[slice]:
    """`steps` are the distances between consecutive rows, and `codes` those of each label column."""

    def is_one_point(between: slice) -> bool:
        if len(others := outside(steps, between)) < _FEWEST_ROWS:
            return False
        run = slice(between.start, between.stop + 1)
        middle = np.median(vectors[run], axis=0)
        there = np.sqrt(2 * squared_lengths(vectors - middle)) * _ONE_POINT < np.median(others)
        if any(is_one_class(each, run) or _is_where_its_class_lies(each, run, there) for each in codes):
            return False
        # The rows of a tight class are at one point too, and now and then several come in a row.
        share, elsewhere = float(there[run].mean()), float(outside(there, run).mean())
        return share > max(0.5, elsewhere) and (run.stop - run.start) * divergence(share, elsewhere) > _SIGNIFICANT

    short = steps * _ONE_POINT < np.sort(steps)[len(steps) * 9 // 10]
    return [slice(run.start, run.stop + 1) for run in scan(np.where(short, 1, -3), fewest, is_one_point)]


def _is_where_its_class_lies(codes: np.ndarray, run: slice, there: np.ndarray) -> bool:
    """A classifier that is sure of itself puts much of a class at one point, in the run and out of it."""
    inside = np.bincount(codes[run][there[run]] + 1, minlength=1)
    classmates = outside(there, run)[outside(codes, run) == inside.argmax() - 1]
    return bool(inside.max() >= 0.9 * inside.sum() and classmates.sum() > 0.1 * len(classmates))


def _noise_inside_a_class(
    vectors: np.ndarray, steps: np.ndarray, codes: list[np.ndarray], fewest: float
) -> list[slice]:
    """In label order noise agrees with itself. Beside the rest of its class it is wide, and lies in no direction."""

    def is_astray(inside: np.ndarray, others: np.ndarray) -> bool:
        if min(len(inside), len(others)) < _FEWEST_ROWS // 2:
            return False
        width, usual = inside.var(axis=0).sum(), others.var(axis=0).sum()
        centres = np.stack([inside.mean(axis=0), others.mean(axis=0)])
        ours, theirs = np.transpose([squared_lengths(centres - middle) for middle in (0, vectors.mean(axis=0))])
        is_central = (ours - width / (len(inside) - 1) < theirs / 10) & (theirs > width / 10)
        return bool(width > _WIDER**2 * usual and is_central.any())

    def is_noise(run: slice) -> bool:
        inside = np.zeros(len(vectors), bool)
        inside[run] = True
        at_ends = (each == code for each in codes for code in each[[run.start + 5, run.stop - 5]] if code >= 0)
        return _is_round(vectors[run]) and any(is_astray(vectors[of & inside], vectors[of & ~inside]) for of in at_ends)

    long = steps > _WIDER * np.sort(steps)[len(steps) // 2]
    return scan(np.where(long, 1, -3), fewest, is_noise) if codes else []


def _is_round(vectors: np.ndarray) -> bool:
    """Classes that are round blobs look like noise one at a time, so the rows are taken in a random order."""
    return bool(_dependence(np.random.default_rng(0).permutation(vectors)).mean() < 1.3)


def _noise(vectors: np.ndarray, fewest: float) -> list[slice]:
    """A model's dimensions vary together, and those of noise do not."""
    dependence = _dependence(vectors)

    def is_noise(run: slice) -> bool:
        others = outside(dependence, run)
        if 2 * min(run.stop - run.start, len(others)) < fewest:
            return False
        level, usual = float(dependence[run].mean()), float(others.mean())
        if not 2 - _NOISE < level < _NOISE or usual < _STRUCTURE:
            return False
        ratio, trials = level / usual, (run.stop - run.start) * _PARTNERS
        inner = vectors[2 * run.start + _PARTNERS : 2 * run.stop - _PARTNERS]
        return trials * (ratio - 1 - math.log(ratio)) / 2 > _SIGNIFICANT and _is_round(inner)

    threshold = min(math.sqrt(max(dependence.mean(), 1)), 1.6)
    return [slice(2 * run.start, 2 * run.stop) for run in scan(threshold - dependence, 3, is_noise)]


def _dependence(vectors: np.ndarray) -> np.ndarray:
    """For each pair of consecutive rows, how alike the signs of its difference are to those of the pairs around it.

    If dimensions are independent, whatever their means and scales, two differences agree in sign like tossed coins,
    and the square of (agreements - disagreements) is on average their number. This is the one over the other.
    """
    odd, even = vectors[1::2], vectors[: len(vectors) - 1 : 2]
    signs = ((odd > even).view(np.int8) - (odd < even).view(np.int8)).astype(np.float32)
    tossed = np.abs(signs)
    squares, tosses = np.ones((2, len(signs)))
    for shift in range(1, _PARTNERS + 1):
        for total, values in (
            (squares, np.vecdot(signs[shift:], signs[:-shift]) ** 2),
            (tosses, np.vecdot(tossed[shift:], tossed[:-shift])),
        ):
            total[shift:] += values
            total[:-shift] += values
    return np.minimum(squares / tosses, 10)
