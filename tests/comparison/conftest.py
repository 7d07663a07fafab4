import numpy as np
import pytest

from reference import blobs


@pytest.fixture
def models():
    """Two models of about the same quality, and the labels."""
    old, labels = blobs(400, spread=1.5)
    return old, (old + 0.4 * np.random.default_rng(1).normal(size=old.shape)).astype(np.float32), labels


@pytest.fixture
def save(tmp_path):
    """Write a report as --rows does."""
    from embaudit.report.rows import render

    def saved(report):
        path = tmp_path / "baseline.parquet"
        path.write_bytes(render(report, str(path)))
        return path

    return saved
