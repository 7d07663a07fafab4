"""The whole `embaudit check`, and `embaudit.audit`, against the scripts that people write; process against process.

python benchmarks/check.py [WORD...]      runs the cases whose titles hold a word
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import peers
from dumps import FOLDER, Missing, banking, blended, definitions, fashion, kept, made, sparse
from harness import call, embaudit, race, run_cases

GROUP_ROWS, SAMPLED_ROWS = 20, 20_000


def in_python(vectors, labels):
    import embaudit

    return embaudit.audit(np.load(vectors), np.load(labels)).metrics


def check(vectors, labels, *options):
    return embaudit("check", vectors, "-l", labels, "--no-config", *options)


def whole(data, title, metric="cosine", k=10):
    dump = data()
    usual = call(peers.usual_script, [dump.vectors], [dump.labels], metric, k)
    race(title, {"embaudit": check(*dump, "--metric", metric, "-k", k), "the usual script": usual})


def sampled(title):
    """The peers do nothing but search, for as many queries, and their imports and loading are not timed."""
    dump = blended(400_000)
    searches = {name: call(each, dump.vectors, 10, "cosine", SAMPLED_ROWS) for name, each in peers.SEARCHES.items()}
    race(title, {"embaudit": check(*dump)} | searches)


def python(title):
    dump = banking()
    usual = call(peers.usual_script, [dump.vectors], [dump.labels])
    ours, theirs = race(title, {"embaudit.audit": call(in_python, *dump), "the usual script": usual}).values()
    assert all(abs(ours.said[name] - value) < 1e-3 for name, value in theirs.said.items()), "the answers differ"


def table_of(name, **columns):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table(columns), FOLDER / name)
    return FOLDER / name


def groups(data, title):
    vectors, labels = data()
    codes = np.load(labels)
    table = table_of("groups.parquet", label=codes, source=np.arange(len(codes)) // GROUP_ROWS)
    peer = call(peers.faiss_agreement, vectors, labels, None, None, None, GROUP_ROWS)
    race(title, {"embaudit": check(vectors, table, "--group-col", "source"), "faiss, agreement alone": peer})


def gallery(title):
    pixels, labels = map(np.load, fashion())
    test = kept("fashion_test", lambda: (pixels[60_000:], labels[60_000:]))
    train = fashion(60_000)
    ours = check(*test, "--gallery", train.vectors, "--gallery-labels", train.labels)
    race(title, {"embaudit": ours, "faiss, agreement alone": call(peers.faiss_agreement, *test, *train)})


def label_columns(title):
    vectors, labels = banking()
    columns = {f"by{size}": np.load(labels) // size for size in (1, 4, 20)}
    for name, codes in columns.items():
        np.save(FOLDER / f"{name}.npy", codes)
    ours = check(vectors, table_of("columns.parquet", **columns), *(f"--label-col={name}" for name in columns))
    usual = call(peers.usual_script, [vectors], [FOLDER / f"{name}.npy" for name in columns])
    race(title, {"embaudit": ours, "the usual script": usual})


def map_at_r(data, title):
    dump = data()
    peer = call(peers.metric_learning, *dump)
    race(title, {"embaudit": check(*dump, "--with", "map_at_r"), "pytorch-metric-learning": peer})


def reports(title):
    """No peer writes these, so each is set beside a check that writes nothing."""
    files = {"json": "r.json", "junit": "r.xml", "markdown": "r.md", "rows": "r.parquet", "html": "r.html"}
    with tempfile.TemporaryDirectory() as folder:
        writing = {f"--{name}": check(*banking(), f"--{name}", Path(folder, file)) for name, file in files.items()}
        race(title, {"none": check(*banking())} | writing)


def against_earlier(data, title):
    """What the checks of soundness, and all else since an earlier commit, cost."""
    if not (checkout := os.environ.get("EARLIER")):
        raise Missing("set EARLIER to a checkout of an earlier commit")
    ours = check(*data())
    race(title, {"embaudit": ours, "earlier": ["env", f"PYTHONPATH={checkout}/src:{checkout}/cli", *ours]})


CASES = {
    "Headline: Banking77 test, 3,080 x 384": partial(whole, partial(banking, "test_minilm")),
    "Headline: blended sentences, 22,500 x 384": partial(whole, partial(blended, 22_500)),
    "Headline: blended sentences, 80,000 x 384": partial(whole, partial(blended, 80_000)),
    "Headline: definitions, 80,000 x 384": partial(whole, definitions),
    "Headline: 20,000 scored of 400,000 x 384": sampled,
    "Headline: groups, 80,000 x 384": partial(groups, partial(blended, 80_000)),
    "Headline: sparse ties, 2,000 x 20,000": partial(whole, partial(sparse, 2_000, 20_000, 5)),
    "Banking77, 13,083 x 384": partial(whole, banking),
    "Fashion-MNIST, 22,000 x 784": partial(whole, partial(fashion, 22_000)),
    "Fashion-MNIST, 70,000 x 784": partial(whole, fashion),
    "Feature: from Python, Banking77": python,
    "Feature: Euclidean, Banking77": partial(whole, banking, metric="euclidean"),
    "Feature: k = 100, Banking77": partial(whole, banking, k=100),
    "Feature: groups, Banking77": partial(groups, banking),
    "Feature: three label columns, Banking77": label_columns,
    "Feature: gallery, 10,000 in 60,000 x 784": gallery,
    "Feature: map_at_r, Banking77": partial(map_at_r, banking),
    "Feature: map_at_r, classes of 1,000 rows": partial(map_at_r, partial(fashion, 10_000)),
    "Feature: each report, Banking77": reports,
    "Classes: 2, 20,000 x 128": partial(whole, partial(made, "clusters", 20_000, 128, 2)),
    "Classes: 50,000, 100,000 x 128": partial(whole, partial(made, "clusters", 100_000, 128, 50_000)),
    "Earlier: 3,080 x 384": partial(against_earlier, partial(banking, "test_minilm")),
    "Earlier: 70,000 x 784": partial(against_earlier, fashion),
    "Earlier: 1,000,000 x 128": partial(against_earlier, partial(made, "clusters", 1_000_000, 128)),
}

if __name__ == "__main__":
    run_cases(CASES)
