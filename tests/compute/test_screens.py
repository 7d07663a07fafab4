"""The screens, the guessed thresholds and the private int8 operator never change an answer."""

import numpy as np
import pytest
import torch
from scipy.stats import binom

import reference
from embaudit.compute.points import valid_points
from embaudit.compute.runtime.resources import Resources
from embaudit.compute.search.cpu import engine, int8, offers, tile_pass, tiling, tuning
from embaudit.compute.search.cpu.screen import Screen
from embaudit.compute.search.cpu.shortlist import likely_place
from embaudit.compute.search.cpu.tiles import Scores, make_tile
from embaudit.compute.search.cpu.tiling import leading_axes
from embaudit.compute.search.precision import FLOAT32, FLOAT64
from embaudit.compute.search.ranking import rank
from embaudit.compute.search.task import GroupedPoints, Task

NEEDS_INT8 = pytest.mark.skipif(not int8.exact_levels(), reason="torch has no int8 product on this processor")
LEVELS = [0, pytest.param(90, marks=NEEDS_INT8), pytest.param(int8.exact_levels(), marks=NEEDS_INT8)]


def low_rank(rows=500, dims=128, seed=0):
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(rows, 7)) @ random.normal(size=(7, dims)) + 0.1 * random.normal(size=(rows, dims))
    return vectors.astype(np.float32)


def halves(vectors, precision=FLOAT32):
    """Two tiles, and the true squared distances between them."""
    (points,) = valid_points([vectors], "euclidean", Resources())
    parts = np.split(points.rows, 2)
    left, right = (make_tile(GroupedPoints(points), part, points.centre(), precision) for part in parts)
    return left, right, reference.distances(*map(points.take, parts), "euclidean") ** 2


def assert_searched_right(vectors, resources, step=1, groups=None):
    labels, asked = np.arange(len(vectors)) % 4, np.arange(len(vectors))[::step]
    (rows,) = reference.rows_of([vectors], [labels], [groups], "cosine", resources)
    owners = np.arange(len(vectors)) if groups is None else groups
    apart = np.where(owners[:, None] == owners, np.inf, reference.distances(vectors, vectors, "cosine"))
    reference.assert_right(rank(rows, asked, 5, resources, 0), apart[asked], labels[asked, None] == labels)


@pytest.mark.parametrize("precision", [FLOAT32, FLOAT64], ids=lambda precision: precision.name)
@pytest.mark.parametrize("kind", reference.AWKWARD)
def test_the_bound_holds_for_every_pair(precision, kind):
    left, right, squares = halves(reference.awkward(kind, rows=100), precision)
    lower = left.bias[:, None] - 2 * Scores(left, right).scores
    assert (lower / precision.distortion <= squares).all()
    assert (squares <= (lower + 2 * np.add.outer(left.error, right.error)) * precision.distortion).all()


@pytest.mark.parametrize("levels", LEVELS)
@pytest.mark.parametrize("kind", [*reference.AWKWARD, "low rank"])
def test_a_screen_never_rules_out_a_pair_within_either_threshold(levels, kind):
    left, right, squares = halves(low_rank(100) if kind == "low rank" else reference.awkward(kind, rows=100))
    for axes in (None, leading_axes(left.codes, min(15, left.codes.shape[1])).astype(np.float32)):
        screen = Screen(axes, 0.1 * squares.mean() ** 0.5, levels, 1)
        sketches = screen.sketch(left, 0), screen.sketch(right, 0)
        for place in (0, 3, 25, 49):
            ours, theirs = np.sort(squares, axis=1)[:, place], np.sort(squares, axis=0)[place]
            assert screen.within(*sketches, ours)(slice(None))[squares <= ours[:, None]].all()
            assert screen.within(*sketches, ours, theirs)(slice(None))[squares <= np.maximum.outer(ours, theirs)].all()
        if kind == "low rank":
            assert screen.within(*sketches, squares.min(axis=1), squares.min(axis=0))(slice(None)).mean() < 0.06


@pytest.mark.parametrize("levels", LEVELS)
@pytest.mark.parametrize("pair_cost", [0.01, 1e4], ids=["lone pairs", "products"])
@pytest.mark.parametrize("step", [1, 3], ids=["all pairs", "across"])
@pytest.mark.parametrize("grouped", [False, True])
def test_a_screened_search_equals_brute_force(monkeypatch, levels, pair_cost, step, grouped):
    vectors = low_rank()
    screen = Screen(leading_axes(vectors, 15).astype(np.float32), 0.0, levels, pair_cost)
    monkeypatch.setattr(engine, "choose_screen", lambda *_: screen)
    monkeypatch.setattr(engine, "_local_pass", None)  # which would hide a screen that lets nothing through
    assert_searched_right(vectors, Resources(threads=2, tile=64), step, np.arange(500) // 7 if grouped else None)


@pytest.mark.parametrize("step", [1, 3], ids=["all pairs", "across"])
@pytest.mark.parametrize("noise", [1e-4, 1e-7])
@pytest.mark.parametrize("grouped", [False, True])
def test_frames_too_close_for_float32_are_searched_among_the_few_points_near_them(monkeypatch, step, noise, grouped):
    still = np.repeat(low_rank(3), 400, axis=0) + noise * np.random.default_rng(0).normal(size=(1200, 128))
    multiply, pairs = tile_pass.multiply, []

    def counting(block, rows, other):
        pairs.append(len(rows) * len(other.tile) * (block.tile.codes.dtype == np.float64))
        multiply(block, rows, other)

    monkeypatch.setattr(tile_pass, "multiply", counting)
    vectors, groups = np.vstack([still, low_rank(600, seed=1)]), np.arange(1800) // 7 if grouped else None
    assert_searched_right(vectors, Resources(tile=512, precision="int8"), step, groups)
    assert 1200 * 400 / step <= sum(pairs) < 1200 * 900 / step


@pytest.mark.parametrize("levels", LEVELS)
@pytest.mark.parametrize("step", [1, 3], ids=["all pairs", "across"])
@pytest.mark.parametrize("pair_cost", [0.01, 30, 1e4])
def test_tiles_of_several_leaves_and_strips(monkeypatch, levels, step, pair_cost):
    vectors = low_rank(700)
    screen = Screen(leading_axes(vectors, 15).astype(np.float32), 0.0, levels, pair_cost)
    monkeypatch.setattr(engine, "choose_screen", lambda *_: screen)
    monkeypatch.setattr(engine, "_local_pass", None)
    for module in (tile_pass, tiling):
        monkeypatch.setattr(module, "LEAF_ROWS", 40)
    monkeypatch.setattr(offers, "_STRIP_PAIRS", 1)
    monkeypatch.setattr(offers, "_MOST_LONE_PAIRS", 100)
    assert_searched_right(vectors, Resources(threads=2, tile=300), step, np.arange(700) // 7)


def test_a_wrong_guess_at_the_kth_distance_is_caught(monkeypatch):
    monkeypatch.setattr(tile_pass, "likely_place", lambda k, share: 1)
    assert_searched_right(low_rank(), Resources(tile=48), step=3)


@pytest.mark.parametrize("k", [1, 10, 100, 5000])
@pytest.mark.parametrize("share", [0.001, 0.1, 0.9, 1])
def test_the_likely_place_is_the_binomial_tail(k, share):
    assert likely_place(k, share) == min(k, binom.isf(1e-7, k, share) + 1)


def broken(how):
    operator = torch.ops.onednn.qlinear_pointwise

    def product(left, *rest):
        if how == "missing":
            raise AttributeError("qlinear_pointwise")
        return operator(left.clamp(max=180), *rest) if how == "saturating" else operator(left, *rest) // 2 * 2

    return product


@NEEDS_INT8
@pytest.mark.parametrize(("how", "levels"), [("missing", 0), ("rounding", 0), ("saturating", 90)])
def test_the_int8_operator_is_trusted_only_as_far_as_it_is_exact(monkeypatch, how, levels):
    monkeypatch.setattr(torch.ops.onednn, "qlinear_pointwise", broken(how))
    assert int8.exact_levels.__wrapped__() == levels


QUICK, SLOW, FLOAT = 0.002, 0.3, 0.016  # nanoseconds for each multiplication


@NEEDS_INT8
@pytest.mark.parametrize(
    ("data", "int8_time", "pairs", "resources", "wanted"),
    [
        ("low rank", QUICK, 1e10, {}, ("int8", 32)),
        ("noise", QUICK, 1e10, {}, ("int8", "whole")),
        ("low rank", QUICK, 1e10, {"without_torch": True}, ("float32", 32)),
        ("low rank", SLOW, 1e10, {}, ("float32", 32)),
        ("noise", SLOW, 1e10, {}, None),
        ("one-hot", QUICK, 1e10, {}, None),
        ("low rank", QUICK, 1e6, {}, None),
    ],
)
def test_the_choice_follows_the_processor_the_job_and_the_data(monkeypatch, data, int8_time, pairs, resources, wanted):
    monkeypatch.setattr(tuning, "_nanoseconds", lambda levels: int8_time if levels else FLOAT)
    vectors = (
        low_rank(1500, 256) if data == "low rank" else reference.awkward(data, 1500 if data == "noise" else 300, 256)
    )
    side = GroupedPoints(*valid_points([vectors], "cosine", Resources()))
    screen = tuning.choose_screen(
        Task(side, side, 2, 0, Resources(**resources), print), side, pairs, side.points.centre()
    )
    assert wanted == (screen and (screen.precision.name, "whole" if screen.axes is None else screen.axes.shape[1] + 1))
