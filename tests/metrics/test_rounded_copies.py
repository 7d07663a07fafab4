"""Rows that differ only by rounding tie, repeat and leave gaps at every scale. They are one clump all the same."""

import numpy as np
import pytest

import embaudit


def one_step_each(vectors, jitter):
    rows, vectors = np.arange(len(vectors)), np.rint(50 * vectors)
    vectors[rows, rows % 30 % vectors.shape[1]] += 1
    return vectors


ROUNDED = {
    "float64, 1e-15": lambda vectors, jitter: vectors + 1e-15 * jitter,
    "float64, 1e-14": lambda vectors, jitter: vectors + 1e-14 * jitter,
    "float32": lambda vectors, jitter: (vectors + 3e-8 * jitter).astype(np.float32),
    "float16": lambda vectors, jitter: (vectors + 1e-4 * jitter).astype(np.float16),
    "whole numbers": one_step_each,
}


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize(("dims", "copies"), [(8, 12), (8, 30), (128, 30)])
@pytest.mark.parametrize("kind", ROUNDED)
@pytest.mark.parametrize(("apart", "agreement"), [(0, 0.1), (5, 1)], ids=["noise", "classes"])
def test_agreement_without_them_is_that_of_their_sources(metric, dims, copies, kind, apart, agreement):
    random, sources = np.random.default_rng(0), np.arange(80 * copies) // copies
    labels = sources % 10
    vectors = random.normal(size=(80, dims))[sources] + apart * random.normal(size=(10, dims))[labels]
    report = embaudit.audit(ROUNDED[kind](vectors, random.normal(size=vectors.shape)), labels, metric=metric)
    assert report.metrics["agreement_without_copies"] == pytest.approx(agreement, abs=0.12)


def test_small_values_beside_a_huge_one_still_tell_rows_apart():
    random, labels = np.random.default_rng(0), np.arange(300) % 5
    vectors = 0.1 * random.normal(size=(5, 32))[labels] + 0.05 * random.normal(size=(300, 32))
    stamped = np.column_stack([np.full(300, 2e13), vectors])
    assert (embaudit.neighbors(stamped, 1).distances > 0).all()
