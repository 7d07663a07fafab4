"""Each way of doing less work gives the answers of doing it all."""

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import embaudit
import reference
from embaudit.compute import first_copies, first_exact_copies, valid_points
from embaudit.compute.distances import class_means
from embaudit.compute.runs import components, first_places, order_in_runs, renumbered, stable_order
from embaudit.compute.runtime.resources import Resources
from embaudit.compute.search import engines, sparse
from embaudit.compute.search.cpu import engine
from embaudit.compute.search.ranking import rank
from reference import assert_right, rows_of

METRICS = ["cosine", "euclidean"]


def search_and_check(vectors, metric, resources, depth=5, step=1):
    labels, asked = np.arange(len(vectors)) % 4, np.arange(len(vectors))[::step]
    (rows,) = rows_of([vectors], [labels], [None], metric, resources)
    apart = reference.distances(vectors, vectors, metric) + np.diag(np.full(len(vectors), np.inf))
    assert_right(rank(rows, asked, depth, resources, 0), apart[asked], labels[asked, None] == labels)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", reference.AWKWARD)
@pytest.mark.parametrize("step", [1, 3])
def test_the_tree(kind, metric, step):
    search_and_check(reference.awkward(kind, rows=320, dims=9), metric, Resources(precision="tree"), step=step)


@pytest.mark.parametrize("scale", [1e-42, 1e-38, 1e-20, 1, 5e37])
@pytest.mark.parametrize("metric", METRICS)
def test_screening_at_the_ends_of_float32(scale, metric):
    vectors = (reference.awkward("clusters", rows=150).astype(np.float64) / 4 * scale).astype(np.float32)
    search_and_check(vectors, metric, Resources(tile=64, precision="int8"))


@pytest.mark.parametrize("metric", METRICS)
def test_sparse_rows_whose_distances_nearly_all_tie(monkeypatch, metric):
    random, vectors = np.random.default_rng(0), np.zeros((150, 1500), np.float32)
    vectors[np.arange(150)[:, None], random.integers(1500, size=(150, 3))] = 1
    monkeypatch.setattr(sparse, "_WORTH_IMPORTING_SCIPY", 0)
    monkeypatch.setattr(engines, "ENGINES", [sparse.search_sparse])
    search_and_check(vectors, metric, Resources(threads=2))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", reference.AWKWARD)
@pytest.mark.parametrize("step", [1, 3])
def test_a_deep_search_takes_the_whole_gallery_at_once(monkeypatch, kind, metric, step):
    monkeypatch.setattr(engine, "_is_deep", lambda task: True)
    search_and_check(reference.awkward(kind, rows=300), metric, Resources(threads=2), depth=60, step=step)


def test_multiples_of_one_float64_vector_are_a_few_points_and_no_duplicates():
    random = np.random.default_rng(0)
    vectors = random.normal(size=64) * random.uniform(0.5, 2, (2000, 1))
    vectors[1] = vectors[0] + 1e-11 * random.normal(size=64)
    vectors[2], vectors[3] = vectors[0], np.nextafter(vectors[0], 0)
    vectors[3, np.abs(vectors[0]).argmax()] = vectors[0, np.abs(vectors[0]).argmax()]
    (points,) = valid_points([vectors], "cosine", Resources())
    first = first_copies(points, Resources())
    assert len(set(first)) < 10 and np.count_nonzero(first == 1) == 1
    assert np.flatnonzero(first_exact_copies(points, first, Resources()) != np.arange(2000)).tolist() == [2]


@pytest.mark.parametrize(
    ("low", "high", "shape"), [(0, 5, 300), (0, 900, (30, 10)), (0, 2**17, 300), (-3, 3, 50), (0, 1, 0)]
)
def test_small_whole_numbers_are_numbered_and_ordered_as_by_a_sort(low, high, shape):
    keys = np.random.default_rng(0).integers(low, high, shape)
    distinct, first, codes = np.unique(keys, True, True)
    assert all(map(np.array_equal, renumbered(keys), (distinct, codes)))
    assert np.array_equal(first_places(codes.ravel()), first)
    assert np.array_equal(stable_order(keys.ravel()), np.argsort(keys.ravel(), kind="stable"))


def test_order_in_runs():
    random = np.random.default_rng(0)
    counts = random.zipf(1.5, 200) % 300
    values, starts = random.random(counts.sum()), np.cumsum(counts) - counts
    wanted = np.lexsort((values, np.repeat(np.arange(200), counts)))
    assert np.array_equal(order_in_runs(values, starts, counts), wanted)


@pytest.mark.parametrize("links", [0, 100, 400])
def test_components_are_scipys(links):
    starts, ends = np.random.default_rng(links).integers(300, size=(2, links))
    wanted = connected_components(coo_array((np.ones(links), (starts, ends)), (300, 300)), directed=False)[1]
    assert np.array_equal(components(starts, ends, 300), np.unique(wanted, return_index=True)[1][wanted])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", ["clusters", "copies", "collapsed", "far away", "tiny"])
@pytest.mark.parametrize("has_gallery", [False, True])
def test_many_classes_by_search_equal_the_full_product(monkeypatch, kind, metric, has_gallery):
    vectors, labels = reference.awkward(kind), np.random.default_rng(0).integers(90, size=300)
    vectors[labels == 5] = np.nan
    given = {"gallery": vectors[100:], "gallery_labels": labels[100:]} if has_gallery else {}
    rows = slice(100 if has_gallery else None)
    plain = embaudit.audit(vectors[rows], labels[rows], metric=metric, **given)
    monkeypatch.setattr(class_means, "_MANY_CLASSES", 10)
    searched = embaudit.audit(vectors[rows], labels[rows], metric=metric, **given)
    ours, theirs = (np.array(list(report.metrics.values()), float) for report in (searched, plain))
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    assert searched.columns[0].scores.suspicion == pytest.approx(plain.columns[0].scores.suspicion, abs=1e-6)
    intervals = (report.checks["between_distance"].measurement.interval for report in (searched, plain))
    assert next(intervals) == pytest.approx(next(intervals), rel=1e-6)
