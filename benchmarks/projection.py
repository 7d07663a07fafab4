"""A searched, drawn and tested UMAP against seeded umap-learn, each in a process of its own.

python benchmarks/projection.py VECTORS.npy [--metric cosine] [--threads 2]      needs embaudit[dev]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

K = 10
SCORED_ROWS = 5_000


def draw_with_embaudit(vectors: np.ndarray, metric: str, threads: int) -> np.ndarray:
    import embaudit
    from embaudit.projection import MapSettings, project

    def search(rows: np.ndarray, k: int):
        return embaudit.neighbors(vectors[rows], k=k, metric=metric)

    rows = np.arange(len(vectors))
    return project(vectors, rows, metric, search, MapSettings("umap"), threads=threads).coords


def draw_with_umap_learn(vectors: np.ndarray, metric: str, threads: int) -> np.ndarray:
    from umap.umap_ import UMAP

    return UMAP(metric=metric, random_state=0, n_jobs=1).fit_transform(vectors)  # a seed forces one job


CONTENDERS = {"embaudit": draw_with_embaudit, "umap-learn": draw_with_umap_learn}


def recall(vectors: np.ndarray, coords: np.ndarray, metric: str) -> float:
    """By scikit-learn, on the same sample of rows for every contender."""
    from sklearn.neighbors import NearestNeighbors

    rows = np.random.default_rng(0).permutation(len(vectors))[:SCORED_ROWS]
    true, drawn = (
        NearestNeighbors(n_neighbors=K + 1, metric=name).fit(space).kneighbors(space[rows])[1]
        for space, name in ((vectors.astype(np.float32), metric), (coords, "euclidean"))
    )
    return np.mean([len({*a} & {*b} - {row}) for row, a, b in zip(rows, true, drawn, strict=True)]) / K


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", type=Path)
    parser.add_argument("--metric", choices=["cosine", "euclidean"], default="cosine")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    vectors = np.load(options.vectors)
    if options.child:
        name, output = options.child
        np.save(output, CONTENDERS[name](vectors, options.metric, options.threads))
        return

    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "coords.npy")
        for name in CONTENDERS:
            started = time.perf_counter()
            subprocess.run([sys.executable, *sys.argv, "--child", name, output], check=True)
            seconds[name] = time.perf_counter() - started
            kept = recall(vectors, np.load(output), options.metric)
            print(f"{name:12} {seconds[name]:6.1f} s   recall {kept:.3f}", flush=True)
    print(f"umap-learn / embaudit: {seconds['umap-learn'] / seconds['embaudit']:.1f}x")


if __name__ == "__main__":
    main()
