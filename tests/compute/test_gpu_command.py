import subprocess
import sys
from pathlib import Path

import pytest
import torch

COMMAND = Path(__file__).parents[2] / "benchmarks/gpu.py"
NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NO_GPU)])
def test_every_precision_equals_float64(device):
    command = [sys.executable, COMMAND, "--device", device, "--rows", "1501", "--dims", "50"]
    assert subprocess.check_output(command, text=True).count("equal to float64") == 5
