"""Whole checks of 40,000 rows that tie, nearly coincide or differ wildly in length, beside an ordinary dump.

python benchmarks/awkward.py [WORD...]      runs the cases whose titles hold a word
"""

from functools import partial

import numpy as np

from dumps import kept
from harness import embaudit, race, run_cases

ROWS, DIMS = 40_000, 64
LABELS = np.arange(ROWS) % 10


def ordinary(random):
    return (2 * random.normal(size=(10, DIMS))[LABELS] + random.normal(size=(ROWS, DIMS))).astype(np.float32), LABELS


def videos(noise, dtype, random):
    video = np.arange(ROWS) // 800
    return (ordinary(random)[0][video] + noise * random.normal(size=(ROWS, DIMS))).astype(dtype), video % 10


def multiples(random):
    vectors = ordinary(random)[0].astype(np.float64)
    vectors[::2] = vectors[0] * random.uniform(0.5, 2, (ROWS // 2, 1))
    return vectors, LABELS


def probabilities(random):
    odds = np.exp(3 * random.normal(size=(ROWS, DIMS)) + 25 * (LABELS[:, None] == np.arange(DIMS)))
    return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32), LABELS


def uneven_lengths(random):
    return ordinary(random)[0] * np.exp(2 * random.standard_normal((ROWS, 1), np.float32)), LABELS


def two_hot(random):
    vectors = np.zeros((ROWS, 512), np.float32)
    np.put_along_axis(vectors, random.integers(512, size=(ROWS, 2)), 1, axis=1)
    return vectors, LABELS


def measure(name, make, title, metric="cosine"):
    dump = kept(f"awkward_{name}", partial(make, np.random.default_rng(0)))
    race(title, {"embaudit": embaudit("check", dump.vectors, "-l", dump.labels, "--metric", metric, "--no-config")})


CASES = {
    "Ordinary": partial(measure, "ordinary", ordinary),
    "50 videos, frames 1e-3 apart": partial(measure, "videos_3", partial(videos, 1e-3, np.float32)),
    "50 videos, frames 1e-7 apart": partial(measure, "videos_7", partial(videos, 1e-7, np.float32)),
    "50 videos in float64, frames 1e-13 apart": partial(measure, "videos_13", partial(videos, 1e-13, np.float64)),
    "Half are multiples of one float64 vector": partial(measure, "multiples", multiples),
    "A confident classifier's probabilities": partial(measure, "probabilities", probabilities),
    "Uneven lengths, Euclidean": partial(measure, "lengths", uneven_lengths, metric="euclidean"),
    "Two of 512 dimensions set, so hundreds tie": partial(measure, "two_hot", two_hot),
}

if __name__ == "__main__":
    run_cases(CASES)
