"""Reading a dump with embaudit against the format's own library alone, each in a process of its own.

python benchmarks/reading.py [--rows 200000] [--text-rows 50000] [FORMAT...]      needs the dev extra

Both read the vectors and the labels, and then sum every value, so that a memory map is paid for. Imports are
not timed. Copies are the growth of the peak resident size, mapped pages included, over the size of the vectors.
"""

import argparse
import importlib
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
import safetensors.numpy

from embaudit.io import load
from harness import call, race

DIMS = 384
BINARY = ("npy", "parquet", "parquet-groups", "safetensors")
TEXT = ("csv", "jsonl")


def write(form: str, rows: int, folder: Path) -> Path:
    rng = np.random.default_rng(0)
    vectors, labels = rng.standard_normal((rows, DIMS), np.float32), rng.integers(0, 77, rows)
    lists = pa.ListArray.from_arrays(np.arange(rows + 1) * DIMS, vectors.ravel())
    table = pa.table({"label": labels, "embedding": lists})
    path = folder / f"dump.{form.split('-')[0]}"
    if form == "npy":
        np.save(path, vectors)
        np.save(folder / "labels.npy", labels)
    elif form.startswith("parquet"):
        pq.write_table(table, path, row_group_size=10_000 if form == "parquet-groups" else None)
    elif form == "safetensors":
        safetensors.numpy.save_file({"embedding": vectors, "label": labels}, path)
    elif form == "csv":
        pyarrow.csv.write_csv(pa.table({"label": labels} | {f"d{n}": each for n, each in enumerate(vectors.T)}), path)
    else:
        importlib.import_module("polars").from_arrow(table).write_ndjson(path)
    return path


def read_with_embaudit(path: Path) -> list[np.ndarray]:
    return [load(path, path.with_name("labels.npy") if path.suffix == ".npy" else None).vectors]


def read_with_library(path: Path) -> list[np.ndarray]:
    """The library's values as they come, in however many pieces: it is not made to build one matrix."""
    if path.suffix == ".npy":
        np.load(path.with_name("labels.npy"))
        return [np.load(path, mmap_mode="r")]
    if path.suffix == ".safetensors":
        return [safetensors.numpy.load_file(path)["embedding"]]
    if path.suffix == ".csv":
        columns = pyarrow.csv.read_csv(path).drop_columns("label").columns
        return [column.to_numpy() for column in columns]
    table = pq.read_table(path) if path.suffix == ".parquet" else pyarrow.json.read_json(path)
    return [chunk.flatten().to_numpy() for chunk in table["embedding"].chunks]


def peak_bytes() -> int:
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(contender: str, path: str) -> dict:
    for module in ("pandas", "pyarrow.dataset", "embaudit.io.formats.parquet", "embaudit.io.formats.delimited"):
        importlib.import_module(module)
    before, start = peak_bytes(), time.perf_counter()
    pieces = (read_with_embaudit if contender == "embaudit" else read_with_library)(Path(path))
    total = sum(float(piece.sum()) for piece in pieces)
    seconds, size = time.perf_counter() - start, sum(piece.nbytes for piece in pieces)
    return {"seconds": seconds, "copies": (peak_bytes() - before) / size, "total": total}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=[*BINARY, *TEXT], help=", ".join([*BINARY, *TEXT]))
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--text-rows", type=int, default=50_000)
    options = parser.parse_args()
    for form in options.formats:
        for rows in [options.text_rows // 10, options.text_rows] if form in TEXT else [options.rows]:
            with tempfile.TemporaryDirectory() as folder:
                path = write(form, rows, Path(folder))
                contenders = {name: call(measure, name, path) for name in ("embaudit", "library")}
                ours, theirs = (timing.said for timing in race(f"{form}, {rows:,} x {DIMS}", contenders).values())
            if not np.isclose(ours["total"], theirs["total"], atol=1):
                sys.exit(f"{form}: the two readers disagree")
            print(f"  copies in memory: embaudit {ours['copies']:.2f}; library {theirs['copies']:.2f}")


if __name__ == "__main__":
    main()
