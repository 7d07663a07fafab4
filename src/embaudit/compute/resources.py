"""The device, cores and memory that a job may use, and the one way work is spread over them."""

import ctypes
import os
import re
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from embaudit.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")
Progress = Callable[[str, float, float], None]  # stage, done, total

MOST_THREADS = 1024
# Below this many operations the CPU has finished before CUDA has started.
_WORTH_A_GPU = 5e11
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_UNITS |= {"ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}


@dataclass(frozen=True)
class Resources:
    """None of these changes a result beyond rounding. `tile` and `precision` override what is chosen."""

    device: str = "cpu"
    threads: int = 1
    memory: int = 2**32
    progress: Progress | None = None
    tile: int | None = None
    precision: str | None = None
    on_tensors: bool = False  # run the GPU code on CPU tensors

    @classmethod
    def choose(
        cls,
        device: str = "auto",
        threads: int | None = None,
        memory: int | str | None = None,
        progress: Progress | None = None,
    ) -> "Resources":
        """Check what was asked for, and fill in the rest from the machine."""
        if threads is not None and not 1 <= threads <= MOST_THREADS:
            raise InputError(f"--threads is {threads}. Give a number from 1 to {MOST_THREADS:,}.")
        budget = _free_memory() * 3 // 4 if memory is None else parse_size(memory)
        return cls(_checked_device(str(device).lower()), threads or _allowed_cores(), budget, progress)

    def sized_for(self, operations: float) -> "Resources":
        """Settle `auto` for a job of this size."""
        if self.device != "auto":
            return self
        return replace(self, device="cuda" if operations > _WORTH_A_GPU and _has_cuda() else "cpu")

    def stream(self, work: Callable[[Job], Result], jobs: Sequence[Job], stage: str = "") -> Iterator[Result]:
        """Run jobs on single-threaded workers, a few ahead of the caller, and yield results in order."""
        waiting: deque[Future[Result]] = deque()
        ahead = 2 * self.threads
        with _single_threaded_libraries(), closing(_Workers(self.threads, initializer=_prepare_worker)) as workers:
            waiting.extend(workers.submit(work, job) for job in jobs[:ahead])
            for done in range(len(jobs)):
                if stage and self.progress:
                    self.progress(stage, done, len(jobs))
                result = waiting.popleft().result()
                if done + ahead < len(jobs):
                    waiting.append(workers.submit(work, jobs[done + ahead]))
                yield result

    def map(self, work: Callable[[Job], Result], jobs: Sequence[Job], stage: str = "") -> list[Result]:
        return list(self.stream(work, jobs, stage))


class _Workers(ThreadPoolExecutor):
    def close(self) -> None:
        self.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    # numpy copies a broadcast operand through its buffer when rows are shorter than that, at twice the cost.
    np.setbufsize(256)
    # Once it has freed a block this large, glibc reuses tile-sized ones and stops faulting fresh pages in.
    np.empty(2**25 - 2**20, np.uint8)


def spans(count: int, most: int) -> list[slice]:
    """Cut `range(count)` into even pieces of at most `most`."""
    pieces = -(-count // max(most, 1))
    return [slice(count * piece // pieces, count * (piece + 1) // pieces) for piece in range(pieces)]


def parse_size(size: int | str) -> int:
    """Bytes, from a number or from text such as 512MB or 2GiB."""
    match = re.fullmatch(r"\s*(\d{1,18}(?:\.\d*)?)\s*((?:[kmgt]i?)?)b?\s*", str(size).lower())
    if not match:
        raise InputError(f"--memory is {size!r}, which is not a size. Write it like 512MB or 2GiB.")
    return int(float(match[1]) * _UNITS[match[2]])


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _single_threaded_libraries() -> Iterator[None]:
    torch = sys.modules.get("torch")
    before = torch.get_num_threads() if torch else 0
    try:
        if torch:
            torch.set_num_threads(1)
        with _blas().limit(limits=1):
            yield
    finally:
        if torch:
            torch.set_num_threads(before)


def _checked_device(device: str) -> str:
    if device in ("auto", "cpu"):
        return device
    if not re.fullmatch(r"mps|cuda(:\d+)?", device):
        raise InputError(f"--device is {device!r}. Choose from auto, cpu, cuda, cuda:N and mps.")
    import torch

    found = int(torch.backends.mps.is_available()) if device == "mps" else torch.cuda.device_count()
    if int(device.partition(":")[2] or 0) >= found:
        raise InputError(
            f"--device {device} is not available: torch {torch.__version__} finds {found or 'no'} "
            f"{device.partition(':')[0].upper()} device(s) here. Use --device auto, or check the driver."
        )
    return device


def _has_cuda() -> bool:
    try:  # the driver is far quicker to look for than torch is to import
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def _numbers_in(*paths: str) -> list[int]:
    """The whole numbers in those of these control-group files that exist."""
    words = [word for path in map(Path, paths) if path.exists() for word in path.read_text().split()]
    return [int(word) for word in words if word.isdigit()]


def _allowed_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _numbers_in("/sys/fs/cgroup/cpu.max") or _numbers_in(
        "/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "/sys/fs/cgroup/cpu/cpu.cfs_period_us"
    )
    return min(cores, -(-quota[0] // quota[1])) if len(quota) == 2 else cores


def _free_memory() -> int:
    import psutil

    limits = _numbers_in("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
    return min([psutil.virtual_memory().available, *limits])
