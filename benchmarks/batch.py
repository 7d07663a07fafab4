"""100 checkpoints of 3,080 x 384 against the usual script in a loop, whole process. The aim is 3x, in flat memory.

python benchmarks/batch.py
"""

import tempfile
from pathlib import Path

import numpy as np

import dumps
import peers
from harness import call, embaudit, race, run

DUMPS, FEW = 100, 20


def checkpoints(last: dumps.Dump) -> list[Path]:
    """A model that improves: the real vectors under noise that dies away."""
    folder = dumps.FOLDER / f"{last.vectors.stem}_checkpoints"
    paths = [folder / f"step_{step}.npy" for step in range(DUMPS)]
    if not paths[-1].exists():
        folder.mkdir(exist_ok=True)
        vectors, random = np.load(last.vectors).astype(np.float32), np.random.default_rng(0)
        for path, size in zip(paths, np.linspace(1, 0, DUMPS), strict=True):
            np.save(path, (vectors + size * vectors.std() * random.standard_normal(vectors.shape)).astype(np.float32))
    return paths


def main() -> None:
    try:
        last = dumps.banking("test_minilm")
    except dumps.Missing as missing:
        print(f"Batch: skipped; {missing}")
        return
    paths, options = checkpoints(last), ("-l", last.labels, "--no-config")
    ours = embaudit("batch", *paths, *options)
    contenders = {"embaudit": ours, "usual script": call(peers.usual_script, paths, [last.labels])}
    many = race(f"Batch of {DUMPS} x 3,080 x 384", contenders)["embaudit"]
    few = run(embaudit("batch", *paths[:: DUMPS // FEW], *options))
    peaks = (f"{each.peak_bytes / 1e6:,.0f} MB for {dumps} dumps" for each, dumps in ((few, FEW), (many, DUMPS)))
    print(f"    largest process, of one for each core and their parent: {', '.join(peaks)}")
    with tempfile.TemporaryDirectory() as out:
        first, again = (run([*ours, "--out", out]).seconds for _ in range(2))
    print(f"    with --out: {first:.3g} s, and {again:.3g} s to find all unchanged")


if __name__ == "__main__":
    main()
