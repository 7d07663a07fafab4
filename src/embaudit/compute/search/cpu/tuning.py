"""Choosing the screen that will finish first, from this processor's speed and a trial on this data."""

import gc
import sys
import time
from functools import cache, partial

import numpy as np

from embaudit.compute.points import squared_lengths
from embaudit.compute.runtime.resources import Resources
from embaudit.compute.search.cpu import int8
from embaudit.compute.search.cpu.screen import Screen
from embaudit.compute.search.cpu.tiles import Scores, make_tile
from embaudit.compute.search.cpu.tiling import leading_axes
from embaudit.compute.search.precision import FLOAT32
from embaudit.compute.search.task import GroupedPoints, Task

_WIDTHS = 32, 64, 96, 128, 192, 256, 384, 512  # of a sketch
_MOST_INT8_DIMS = 16_384  # beyond this a product could overflow int32
_WORTH_A_TRIAL = 1e10  # multiplications
_TORCH_IMPORT = 1.4e9  # nanoseconds of float32 search on each core, of which int8 saves enough to pay for it
_SELECTING = 0.4  # nanoseconds for each pair
_STORING = 32  # multiplications that it costs to store an int8 product as a byte
_TRIAL_QUERIES = 64
_LAG = 4  # over a pass, a threshold lets through about this many times k
_SCATTERED = 1.5  # times as long for a lone pair whose points are not in cache

_searches_without_torch: list[float] = []  # what each took. Many that are small repay the import as one large does.


def choose_screen(task: Task, queries: GroupedPoints, pairs: float, centre: np.ndarray) -> Screen | None:
    """For a pass over this many pairs. `resources.precision` holds the choice to one kind."""
    gallery, resources, dims = task.gallery, task.resources, task.gallery.points.dims
    if not resources.precision and pairs * dims < _WORTH_A_TRIAL:
        return None
    random = np.random.default_rng(0)
    sample, few = (
        make_tile(side, np.sort(random.choice(len(side), min(count, len(side)), replace=False)), centre, FLOAT32)
        for side, count in ((gallery, min(max(len(gallery) // 16, 1024), 4096)), (queries, _TRIAL_QUERIES))
    )
    place = int(np.ceil(_LAG * task.k * len(sample) / len(gallery)))
    threshold = Scores(few, sample).kth_lower(place) + 2 * few.error
    threshold[threshold == np.inf] = 0  # too few of the sample are outside the query's group to tell
    widths = [width for width in _WIDTHS if 1.5 * width <= dims and width <= max(96, pairs**0.5 / 128)]
    axes = leading_axes(sample.codes, widths[-1] - 1).astype(np.float32) if widths else None
    (multiplying,) = resources.map(_nanoseconds, [0])
    unscreened = multiplying * dims + _SELECTING
    sketched = len(gallery) + len(queries) * (queries is not gallery)

    def trial(levels: int, width: int | None) -> tuple[float, Screen]:
        """Nanoseconds for each pair."""
        some, usual = None if axes is None or width is None else axes[:, : width - 1].copy(), 0.0
        if some is not None:
            away = few.bias + few.error - squared_lengths(few.codes @ some)
            usual = max(float(np.median(away)), 0) ** 0.5
        lone_pair = 40 + dims / 12 if levels else 40 + dims / 4
        screen = Screen(some, usual, levels, lone_pair / unscreened)
        ours, theirs = (screen.sketch(tile, gallery.points.tie_tolerance) for tile in (few, sample))
        left = screen.within(ours, theirs, threshold)(slice(None)).mean()
        sketching = sketched * (multiplying * dims * (width or 0) + 3 * (width or dims))
        storing, selecting = (_STORING, _SELECTING / 3) if levels else (0, _SELECTING)
        screening = _nanoseconds(levels) * ((width or dims) + storing) + selecting
        return screening + min(left * lone_pair * _SCATTERED, unscreened) + sketching / pairs, screen

    def float32_options() -> list[tuple[float, Screen | None]]:
        return [(unscreened, None), *resources.map(partial(trial, 0), widths)]

    options: list[tuple[float, Screen | None]] = []
    use_torch = resources.precision == "int8" if resources.precision else not resources.without_torch
    repays_torch = (_TORCH_IMPORT - sum(_searches_without_torch)) * resources.threads / pairs  # for each pair
    least = _SELECTING + multiplying * min([dims, *widths])
    if use_torch and not resources.precision and "torch" not in sys.modules and least < repays_torch:
        options = float32_options()
        least = min(cost for cost, _ in options)
        use_torch = least > repays_torch
        _searches_without_torch.append(least * pairs / resources.threads)
    if use_torch and (levels := _int8_levels(resources)):
        whole = [None] * (dims <= _MOST_INT8_DIMS)
        options += resources.map(partial(trial, levels), [*widths, *whole])
        options += [(unscreened, None)] * (not resources.precision)
    options = options or float32_options()
    return min(options, key=lambda option: option[0])[1]


def _int8_levels(resources: Resources) -> int:
    """As `exact_levels`, but 0 if float32 is as quick. It runs as a job, so that torch has one thread."""
    collecting = gc.isenabled()
    gc.disable()  # modules are never garbage, and looking through torch's takes a quarter of its import
    try:
        import torch  # noqa: F401
    finally:
        if collecting:
            gc.enable()

    def probe(_: None) -> int:
        levels = int8.exact_levels()
        return levels if levels and (_nanoseconds(levels) < _nanoseconds(0) or resources.precision) else 0

    return resources.map(probe, [None])[0]


@cache
def _nanoseconds(levels: int) -> float:
    """What one multiplication takes inside a product of int8 codes or, for 0 levels, of float32 ones."""
    rows, dims = 384, 512
    codes, zeros = np.ones((rows, dims), np.int8 if levels else np.float32), np.zeros(rows)
    if levels:
        tile = int8.Int8Tile.of(codes, levels, 1.0, zeros)
    multiply = partial(tile.within(tile, zeros), slice(None)) if levels else partial(np.matmul, codes, codes.T.copy())
    times: list[float] = []
    while len(times) < 5 and sum(times[1:]) < 0.01:
        start = time.perf_counter()
        multiply()
        times.append(time.perf_counter() - start)
    return 1e9 * min(times) / (rows * rows * dims)
