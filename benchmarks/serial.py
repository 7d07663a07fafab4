"""The share of a large audit's work that more cores cannot speed up, by sampling with py-spy.

python benchmarks/serial.py [WORD...]      needs two cores or more, and the right to trace a child process

Work is serial if the main thread does it, or if a worker does it while it holds the interpreter's lock.
"""

import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from dumps import blended
from harness import embaudit, run, run_cases

RATE = 200  # samples a second


def seconds_by_kind(command, *options):
    """Of threads that are running."""
    seconds = Counter()
    with tempfile.NamedTemporaryFile("r") as stacks:
        sampler = Path(sys.executable).with_name("py-spy"), "record", "--rate", RATE, "--format", "raw", *options
        run([*sampler, "--nonblocking", "--output", stacks.name, "--", *command])
        for stack, _, count in (line.rpartition(" ") for line in stacks):
            if "(threading.py" in stack.rpartition(";")[2]:  # woken, but only to wait again
                continue
            kind = "workers" if "_worker (" in stack else "imports" if "_find_and_load" in stack else "main"
            seconds[kind] += int(count) / RATE
    return seconds


def measure(rows, title):
    dump = blended(rows)
    command = embaudit("check", dump.vectors, "-l", dump.labels, "--no-config")
    work, locked = seconds_by_kind(command), seconds_by_kind(command, "--gil")
    parts = {"imports": work["imports"], "main thread": work["main"], "workers with the lock": locked["workers"]}
    shares = ", ".join(f"{name} {seconds / work.total():.1%}" for name, seconds in parts.items())
    print(f"{title:46} {sum(parts.values()) / work.total():.1%} of {work.total():.3g} s: {shares}", flush=True)


CASES = {
    "Sentences, 80,000 x 384": partial(measure, 80_000),
    "Sentences, 200,000 x 384": partial(measure, 200_000),
    "Sentences, 20,000 scored of 400,000": partial(measure, 400_000),
}

if __name__ == "__main__":
    run_cases(CASES)
