"""How often each 95% interval holds the truth: the metric's mean over all the seeded samples of that size.

python benchmarks/intervals.py [--runs 400] [--rows 200 1000 5000] [--metric cosine]
"""

import argparse
import itertools

import numpy as np

import embaudit

DIMS, CLASSES, GROUP_ROWS = 16, 8, 5
CENTRES = np.random.default_rng(0).normal(size=(CLASSES, DIMS))
SHARES = {"balanced": np.ones(CLASSES), "skewed": 0.62 ** np.arange(CLASSES)}
SHOWN = {
    "nn_agreement": "nn",
    "balanced_agreement": "balanced",
    "lost_class_share": "lost",
    "separation_ratio": "ratio",
    "knn_agreement": "knn",
    "macro_agreement": "macro",
    "worst_class_agreement": "worst",
    "worst_pair_ratio": "pair",
    "silhouette": "silh",
    "agreement_without_copies": "no copy",
    "recall_at_k": "recall",
    "map_at_r": "map@r",
    "r_precision": "r-prec",
    "mrr": "mrr",
    "leakage": "leakage",
}


def sample(rows: int, shares: np.ndarray, grouped: bool, seed: int, spread: float = 1.2) -> dict:
    """A group is a few rows of one class around a centre of its own."""
    random = np.random.default_rng([seed, rows])
    source = np.arange(rows) // (GROUP_ROWS if grouped else 1)
    labels = random.choice(CLASSES, source[-1] + 1, p=shares / shares.sum())
    vectors = (CENTRES[labels] + spread * random.normal(size=(len(labels), DIMS)))[source]
    vectors += 0.5 * random.normal(size=vectors.shape)
    return {"vectors": vectors, "labels": labels[source], "groups": source if grouped else None}


def coverage(reports: list[embaudit.Report], name: str) -> float:
    found = [report.checks[name].measurement for report in reports]
    truth = np.mean([each.value for each in found])
    return np.mean([each.interval[0] - 1e-12 <= truth <= each.interval[1] + 1e-12 for each in found])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 1000, 5000])
    parser.add_argument("--metric", default="cosine")
    parser.add_argument("--spread", type=float, default=1.2, help="of a class; smaller gives higher agreement")
    options = parser.parse_args()
    print(f"{'':24}{''.join(f'{name:>9}' for name in SHOWN.values())}")
    for rows, shares, grouped in itertools.product(options.rows, SHARES, (False, True)):
        how = {
            "metric": options.metric,
            "threads": 1,
            "with_metrics": ["map_at_r", "r_precision", "mrr"] * (rows < 500),
        }
        samples = (sample(rows, SHARES[shares], grouped, seed, options.spread) for seed in range(options.runs))
        reports = [embaudit.audit(**each, **how) for each in samples]
        cells = (f"{coverage(reports, name):9.1%}" if name in reports[0].checks else " " * 9 for name in SHOWN)
        print(f"{rows:6,} {shares:9}{'grouped' * grouped:8}{''.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
