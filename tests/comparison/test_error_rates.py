"""A few runs of benchmarks/compare_errors.py."""

import runpy
from pathlib import Path

import pytest

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "compare_errors.py"))
World, rates = SIMULATION["World"], SIMULATION["rates"]


def test_an_equal_model_is_seldom_stopped():
    assert rates(World(), runs=20)["exit 1"] <= 0.05


@pytest.mark.parametrize("rows", [40, 300])
def test_an_equal_model_seldom_fails_on_few_rows(rows):
    found = rates(World(rows, classes=4, noise=1.5, shared=0), runs=60)
    assert found["exit 1"] > 0.2, "the rows must be few enough for chance to pass the allowance"
    assert found["fail"] <= 0.05 and found["covered"] >= 0.88


def test_a_drop_of_three_points_is_caught():
    found = rates(SIMULATION["WORSE"], runs=10)
    assert found["change"] == pytest.approx(-0.03, abs=0.005) and found["fail"] >= 0.9
