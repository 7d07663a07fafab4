"""Every benchmark that needs no GPU, one after another. All of them take about an hour on two cores.

python benchmarks/run.py [NAME...]
"""

import subprocess
import sys
from pathlib import Path

SPEED = ["search", "check", "awkward", "serial", "compare", "batch", "retrieval", "verification", "projection"]
SPEED += ["reading", "page", "scale"]
QUALITY = ["suspects", "intervals", "ranking_intervals", "compare_errors", "compare_kinds", "gap_test"]

if __name__ == "__main__":
    for name in sys.argv[1:] or SPEED + QUALITY:
        print(f"\n{name}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
