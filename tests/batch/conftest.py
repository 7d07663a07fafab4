from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from embaudit_cli.app import app

NOISE = {"step_1": 9.0, "step_2": 1.2, "step_10": 0.3, "step_20": 0.9}


@pytest.fixture(autouse=True)
def steps(tmp_path, monkeypatch):
    """Work beside y.npy and run/, whose first checkpoint is broken and whose third is the best."""
    monkeypatch.chdir(tmp_path)
    rng, labels = np.random.default_rng(0), np.arange(120) % 4
    dumps = {name: 3 * np.eye(8)[labels] + size * rng.normal(size=(120, 8)) for name, size in NOISE.items()}
    Path("run").mkdir()
    np.save("y.npy", labels)
    for name, vectors in dumps.items():
        np.save(f"run/{name}.npy", vectors)
    return dumps


@pytest.fixture
def run():
    return lambda line: CliRunner().invoke(app, ["batch", *line.split()])
