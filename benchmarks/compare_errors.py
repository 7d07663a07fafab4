"""How often `compare` stops a model that is as good as its baseline, and how often it catches a worse one.

python benchmarks/compare_errors.py [--runs 400] [--rows 3000] [--only TEXT]

Both models place a row at its class's centre plus noise. Part of the noise is the row's own and is the same for both:
the larger that part, the fewer rows the models disagree on. Each run draws new rows.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

import embaudit

DIMS = 16


@dataclass(frozen=True)
class World:
    rows: int = 3000
    classes: int = 30
    noise: float = 0.85  # nn_agreement is then about 0.89 at 3,000 rows, as MiniLM's is on Banking77
    shared: float = 0.98  # of the noise's variance; the models then disagree on about 5% of rows, as two MiniLMs do
    extra_noise: float = 0.0  # the candidate's
    group_rows: int = 1

    def compare(self, seed: int) -> embaudit.Comparison:
        centres, random = np.random.default_rng(0).normal(size=(self.classes, DIMS)), np.random.default_rng([1, seed])
        groups = np.arange(self.rows) // self.group_rows
        labels = groups % self.classes

        def noise() -> np.ndarray:
            own, of_group = random.normal(size=(2, self.rows, DIMS))
            return 0.6 * own + 0.8 * of_group[groups]

        common = noise() * self.shared**0.5
        old, new = (
            centres[labels] + (self.noise + extra) * (common + noise() * (1 - self.shared) ** 0.5)
            for extra in (0, self.extra_noise)
        )
        # The candidate's own gates are off, so that only the comparison is measured.
        off = ["nn_agreement", "balanced_agreement", "lost_class_share", "separation_ratio", "agreement_without_copies"]
        return embaudit.compare(old, new, labels, groups=groups if self.group_rows > 1 else None, no_gate=off)


WORSE = World(extra_noise=0.046)  # a true drop of 0.03


def rates(world: World, runs: int) -> dict[str, float]:
    """`covered` is how often the interval holds the mean change over all runs."""
    lines, changes = [], []
    for result in map(world.compare, range(runs)):
        change, column = result.changes["nn_agreement"], result.columns[0]
        changes.append(change)
        lines.append(
            {
                "agreement": change.baseline,
                "disagree": (column.gained + column.lost) / column.rows,
                "change": change.delta,
                "exit 1": not result.passed,
                "fail": result.verdict == "fail",
                "by class": any(each.status == "fail" for each in column.classes),
                "warned": any(each.code == "too_few_rows" for each in result.findings),
            }
        )
    means = {name: float(np.mean([line[name] for line in lines])) for name in lines[0]}
    truth = means["change"] if world.extra_noise else 0.0
    return means | {"covered": float(np.mean([each.interval[0] <= truth <= each.interval[1] for each in changes]))}


def worlds() -> Iterator[tuple[str, World]]:
    yield "equal", World()
    yield "equal, 100 classes", World(classes=100, noise=0.69)
    yield "equal, less alike", World(shared=0.9)
    yield "equal, unrelated", World(shared=0)
    yield "equal, groups of 5", World(group_rows=5)
    yield "worse by 0.03", WORSE
    yield "worse by 0.03, unrelated", replace(WORSE, shared=0)
    for rows in (30, 100, 300, 1000, 10_000):
        small = World(rows, classes=min(rows // 10, 30), noise=1.0)
        yield "equal", small
        yield "equal, unrelated", replace(small, shared=0)
    yield "equal, unrelated, groups of 5", World(300, classes=5, noise=1.2, shared=0, group_rows=5)
    yield "equal, unrelated, classes of 3", World(300, classes=100, noise=0.6, shared=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--rows", type=int, nargs="*")
    parser.add_argument("--only", default="")
    asked = parser.parse_args()
    for title, world in worlds():
        if asked.only in title and world.rows in (asked.rows or [world.rows]):
            found = "  ".join(f"{name} {value:.3f}" for name, value in rates(world, asked.runs).items())
            print(f"{title:31}{world.rows:7,} rows  {found}", flush=True)


if __name__ == "__main__":
    main()
