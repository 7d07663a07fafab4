"""Time and heap against rows, out of core, and how well a sample's intervals hold the exact value.

python benchmarks/scale.py [WORD...]      needs Linux, and 10 GB of disk
"""

import re
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np

import peers
from dumps import made
from harness import call, embaudit, run, run_cases

QUERIES, SEEDS = 20_000, 50
SAMPLED = ("nn_agreement", "balanced_agreement", "knn_agreement", "macro_agreement")


def watched(command):
    """Seconds, and the most heap seen: resident memory that no file backs."""
    started, heap = time.perf_counter(), 0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            heap = max(heap, 1024 * int(found[1]) if found else 0)
            time.sleep(0.01)
    assert process.returncode in (0, 1)
    return {"seconds": time.perf_counter() - started, "heap": heap}


def out_of_core(title, *arguments):
    timing = run(call(watched, embaudit("check", *arguments, "--no-config")))
    print(f"{title:46} {timing.seconds:6.1f} s, heap {timing.said['heap'] / 1e6:,.0f} MB", flush=True)
    return timing.seconds


def from_npy(rows, memory, title):
    dump = made("clusters", rows, 384)
    return out_of_core(title, dump.vectors, "-l", dump.labels, "--memory", memory)


def against_faiss(title):
    import pyarrow as pa
    import pyarrow.parquet as pq

    dump = made("clusters", 1_000_000, 384)
    if not (table := dump.vectors.with_suffix(".parquet")).exists():
        vectors = pa.FixedSizeListArray.from_arrays(np.load(dump.vectors).ravel(), 384)
        pq.write_table(pa.table({"embedding": vectors, "label": np.load(dump.labels)}), table)
    ours = from_npy(1_000_000, "1GB", f"{title}, .npy"), out_of_core(f"{title}, Parquet", table, "--memory", "1GB")
    faiss = run(call(peers.faiss_agreement, *dump, None, None, QUERIES)).seconds
    print(f"{'faiss in memory, as many queries':46} {faiss:6.1f} s: {faiss / ours[0]:.1f}x and {faiss / ours[1]:.1f}x")


def sampling(title):
    import embaudit

    random = np.random.default_rng(0)
    labels = np.minimum(random.geometric(0.12, 200_000), 50) - 1
    vectors = 2.5 * random.normal(size=(50, 5))[labels] + random.normal(size=(len(labels), 5))
    exact = embaudit.audit(vectors, labels, queries="all").metrics
    reports = (embaudit.audit(vectors, labels, queries=QUERIES, seed=seed) for seed in range(SEEDS))
    low, high = np.array([[report.checks[name].measurement.interval for name in SAMPLED] for report in reports]).T
    held = (
        f"{name} {np.mean((low[at] <= exact[name]) & (exact[name] <= high[at])):.0%}" for at, name in enumerate(SAMPLED)
    )
    print(f"{title:46} {', '.join(held)}")


CASES = {
    "1,000,000 x 384 in 1GB": against_faiss,
    "Growth: 300,000 x 384 in 1GB": partial(from_npy, 300_000, "1GB"),
    "Growth: 3,000,000 x 384 in 2GB": partial(from_npy, 3_000_000, "2GB"),
    "Sampling: 20,000 of 200,000 rows": sampling,
}

if __name__ == "__main__":
    run_cases(CASES)
