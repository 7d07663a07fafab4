"""Every table of classes tells an estimate from an exact value, and says how many rows it rests on."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from reference import blobs

pytestmark = pytest.mark.usefixtures("dump")
OUTPUTS = "-l y.npy --json r.json --markdown r.md --html r.html"


def shown(result):
    """The terminal, the Markdown and the page, each as words with single spaces."""
    page = Path("r.html").read_text().partition("<main>")[2].partition("</main>")[0]
    texts = (
        result.stdout,
        re.sub(r"[|\\]", "", Path("r.md").read_text()),
        re.sub("<script.*?</script>|<[^>]*>", " ", page),
    )
    return [" ".join(text.split()) for text in texts]


@pytest.fixture
def worse():
    np.save("worse.npy", blobs(spread=2.5)[0])


@pytest.mark.parametrize("sampled", [True, False])
def test_check(run, worse, sampled):
    texts = shown(run(f"check worse.npy {OUTPUTS} {'--queries 100' * sampled}"))
    worst = min(json.loads(Path("r.json").read_text())["classes"], key=lambda each: each["nn_agreement"])
    assert (worst["scored"] < 60) == sampled
    line = f"60 {worst['scored']} ~" if sampled else "60 "
    for text in texts:
        assert f"{line}{worst['nn_agreement']:.3f}" in text
        assert ("Scored" in text) == ("~" in text) == sampled


def test_mean_distances_are_marked_only_where_they_are_sampled(run, worse):
    for metric, mark in (("cosine", ""), ("euclidean", "~")):
        terminal, _, page = shown(run(f"check worse.npy {OUTPUTS} --queries 100 -v --metric {metric}"))
        report = json.loads(Path("r.json").read_text())
        for text in (terminal, page):
            assert f" {mark}{report['classes'][0]['separation_ratio']:.3f} {mark}" in text
            assert f" {mark}{report['worst_pairs'][0]['across_distance']:.3f} {mark}" in text


def test_compare(run, worse):
    texts = shown(run(f"compare v.npy worse.npy {OUTPUTS} --queries 200 --junit r.xml"))
    worst = json.loads(Path("r.json").read_text())["classes"][0]
    for text in texts:
        assert "Scored Baseline" in text
        assert f"{worst['rows']} ~{worst['baseline']:.3f} ~{worst['value']:.3f} ~{worst['delta']:+.3f}" in text
    assert f"as estimated from {worst['rows']} scored rows" in Path("r.xml").read_text()
