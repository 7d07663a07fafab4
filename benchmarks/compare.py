"""What `compare` costs against one `check`, whole process. The aim is at most 2.1x, and 1.2x with a saved baseline.

python benchmarks/compare.py [WORD...]      runs the cases whose titles hold a word
"""

from collections.abc import Callable
from functools import partial

import numpy as np

import dumps
from harness import embaudit, race, run, run_cases

CASES = {
    "Banking77 test, 3,080 x 384": partial(dumps.banking, "test_minilm"),
    "Banking77, 13,083 x 384": dumps.banking,
    "Fashion-MNIST, 70,000 x 784": dumps.fashion,
    "Sampled, 250,000 x 64": partial(dumps.made, "clusters", 250_000, 64),
}


def next_checkpoint(dump: dumps.Dump) -> tuple[np.ndarray, np.ndarray]:
    vectors = np.load(dump.vectors)
    noise = np.random.default_rng(1).standard_normal(vectors.shape, np.float32)
    return (vectors + 0.1 * vectors.std(axis=0) * noise).astype(vectors.dtype), np.load(dump.labels)


def measure(make: Callable[[], dumps.Dump], title: str) -> None:
    old = make()
    new = dumps.kept(f"{old.vectors.stem}_next", partial(next_checkpoint, old))
    saved, options = old.vectors.with_suffix(".rows.parquet"), ("-l", old.labels, "--no-config")
    run(embaudit("check", old.vectors, *options, "--rows", saved))
    contenders = {
        "check": embaudit("check", new.vectors, *options),
        "compare": embaudit("compare", old.vectors, new.vectors, *options),
        "saved": embaudit("compare", saved, new.vectors, *options),
    }
    check, vectors, rows = (timing.seconds for timing in race(title, contenders, repeats=7).values())
    size = saved.stat().st_size / old.vectors.stat().st_size
    print(f"    {vectors / check:.2f}x one check, {rows / check:.2f}x with a saved baseline of {size:.0%} the size")


if __name__ == "__main__":
    run_cases({title: partial(measure, make) for title, make in CASES.items()})
