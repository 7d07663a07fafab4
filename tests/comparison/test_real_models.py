"""Banking77: on the sample, and on all of it where BANKING77 names a folder with the full vectors."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from embaudit import audit, compare

SAMPLE = Path(__file__).parents[2] / "sample_data"


def full(name):
    path = Path(os.environ.get("BANKING77", "")) / f"banking77_{name}"
    return path if path.exists() else pytest.skip("BANKING77 does not name a folder with the full vectors")


def load(which, model="minilm"):
    if which == "sample":
        return np.load(SAMPLE / f"banking_{model}.npy"), pd.read_csv(SAMPLE / "banking_labels.csv")
    prefix = "test_" * (which == "test")
    return np.load(full(f"{prefix}{model}.npy")), pd.read_parquet(full(f"{prefix}labels.parquet"))


@pytest.mark.parametrize("which", ["sample", "test"])
def test_the_same_model_passes_and_distilbert_fails(which, save):
    vectors, table = load(which)
    random = np.random.default_rng(0)
    rotation, order = np.linalg.qr(random.normal(size=(384, 384)))[0], random.permutation(len(vectors))
    for baseline in (vectors, save(audit(vectors, table))):
        for same, rows in ((vectors, table), (vectors @ rotation, table), (vectors[order], table.iloc[order])):
            result = compare(baseline, same, rows, baseline_labels=table)
            assert result.passed and result.deltas["nn_agreement"] == pytest.approx(0, abs=1e-9)
            assert result.columns[0].neighbor_overlap > 0.999
        worse = compare(baseline, load(which, "distilbert")[0], table)
        assert (worse.verdict, worse.candidate.verdict) == ("fail", "pass")


def test_a_model_about_as_good_passes():
    vectors, table = load("test")
    result = compare(vectors, load("test", "minilm12")[0], table)
    assert result.passed and result.deltas["nn_agreement"] == pytest.approx(0.004, abs=0.001)


@pytest.mark.parametrize("which", ["sample", "all"])
def test_a_scrambled_class_is_named_alone(which):
    vectors, table = load(which)
    random, scrambled = np.random.default_rng(0), vectors.astype(np.float32)
    mine = (table["label"] == "card_arrival").to_numpy()
    scrambled[mine] = random.permuted(scrambled[mine], axis=1)
    result = compare(vectors, scrambled, table, max_drop={"nn_agreement": 0.05})
    assert result.verdict == "fail" and result.reason.startswith("class 'card_arrival' fell from")
    assert [each.label for each in result.columns[0].classes if each.status != "pass"] == ["card_arrival"]
