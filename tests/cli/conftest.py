import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from embaudit_cli.app import app
from reference import blobs


@pytest.fixture
def dump(tmp_path, monkeypatch):
    """Work in a folder that has v.npy, y.npy, and shuffled.npy with the labels out of order."""
    monkeypatch.chdir(tmp_path)
    vectors, labels = blobs()
    np.save("v.npy", vectors)
    np.save("y.npy", labels)
    np.save("shuffled.npy", np.roll(labels, 7))
    return tmp_path


@pytest.fixture
def run():
    return lambda line: CliRunner().invoke(app, line.split())


@pytest.fixture
def start():
    """The command in a process of its own, after some Python of the test's."""

    def started(line, before="", **how):
        program = f"{before}\nfrom embaudit_cli.app import main\nmain()"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", program, *line.split()], **pipes | how)

    return started
