"""Slips that people make, each of which gets a word that names its cause."""

import numpy as np
import pandas as pd
import pytest

from embaudit import InputError, audit
from reference import blobs

pytestmark = pytest.mark.usefixtures("dump")
VECTORS, CODES = blobs()
NAMES = np.array(["cat", "dog", "hen", "owl", "unknown"])[CODES]


def messages(report, code):
    return [each.message for each in report.findings if each.code == code and each.severity == "warn"]


def test_an_ignored_label_that_matches_nothing_is_named_with_the_nearest_class():
    (message,) = messages(audit(VECTORS, NAMES, ignore_label=["unknwn", "cat"]), "unmatched_ignore_label")
    assert "'unknwn'" in message and "Did you mean 'unknown'?" in message


def test_an_ignored_label_may_match_in_any_column_set_or_spelling():
    known = NAMES != "unknown"
    for report in (
        audit(VECTORS, {"a": NAMES, "b": CODES}, label_col=["a", "b"], ignore_label=["unknown", "4.0"]),
        audit(VECTORS[known], NAMES[known], gallery=VECTORS + 1, gallery_labels=NAMES, ignore_label=["unknown"]),
    ):
        assert not messages(report, "unmatched_ignore_label")


@pytest.mark.parametrize(
    ("key", "ids_in_labels", "settings"),
    [("id", False, {}), ("id", True, {}), ("path", False, {}), ("sku", True, {"id_col": "sku"})],
)
def test_coords_in_another_order_are_joined_on_ids(key, ids_in_labels, settings):
    flat = VECTORS[:, :2].astype(float)
    known = pd.DataFrame({key: [f"row-{row}" for row in range(len(flat))], "label": NAMES})
    known.assign(x=flat[:, 0], y=flat[:, 1]).sample(frac=1, random_state=0).to_parquet("xy.parquet", index=False)
    sources = (flat, known) if ids_in_labels else (known.assign(embedding=list(flat)),)
    report = audit(*sources, coords="xy.parquet", metric="euclidean", **settings)
    assert report.metrics["map_recall"] == 1
    np.testing.assert_array_equal(report.projection.coords, flat)

    pd.read_parquet("xy.parquet")[1:].to_parquet("xy.parquet")
    with pytest.raises(InputError, match="--coords is missing"):
        audit(*sources, coords="xy.parquet", **settings)


def test_bad_coords_are_blamed_on_coords():
    table = {"embedding": VECTORS, "umap": VECTORS[:, :2], "label": NAMES}
    with pytest.raises(InputError, match=r"--coords 'umop' is neither a file nor a column.*'umap'"):
        audit(table, coords="umop")
    with pytest.raises(InputError, match="--coords: cannot tell which of 'a', 'b'"):
        audit(table, coords={"a": VECTORS[:, :2], "b": VECTORS[:, 2:4]})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compare r.json v.npy", "r.json is one of embaudit's reports"),
        ("compare v.npy r.json", "r.json is one of embaudit's reports"),
        ("batch v.npy --baseline r.json", "--rows baseline.parquet"),
        ("check r.xml", "r.xml is one of embaudit's reports"),
        ("check r.parquet", "r.parquet is a --rows file"),
        ("check v.npy --gallery r.parquet", "r.parquet is a --rows file"),
    ],
)
def test_an_output_given_as_vectors_is_called_what_it_is(run, line, cause):
    run("check v.npy -l y.npy --json r.json --junit r.xml --rows r.parquet")
    refused = run(f"{line} -l y.npy")
    assert refused.exit_code == 2 and cause in refused.stderr


def test_a_gallery_with_no_labels_is_named_with_its_own_option():
    with pytest.raises(InputError, match=r"^the gallery: found no labels.* with --gallery-labels"):
        audit(VECTORS, NAMES, gallery=VECTORS + 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e300, 1e-300])
def test_rows_keep_distances_that_float32_cannot_hold(run, scale):
    np.save("far.npy", VECTORS.astype(float) * scale)
    assert run("check far.npy -l y.npy --metric euclidean --rows r.parquet").exit_code == 0
    rows = pd.read_parquet("r.parquet")
    expected = np.linalg.norm(VECTORS[rows.row, None] - VECTORS[np.stack(rows.neighbors)], axis=2)
    np.testing.assert_allclose(np.stack(rows.neighbor_distances) / scale, expected, rtol=1e-5)
