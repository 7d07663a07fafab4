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
