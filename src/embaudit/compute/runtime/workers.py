"""Single-threaded workers, which over many tiles beat threads inside one product."""

import ctypes
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import filterfalse
from typing import TypeVar

import numpy as np
from threadpoolctl import LibController, ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")

_TRIM_EVERY = 3.0  # seconds
_BRINGING_THREADS = "scipy.linalg", "torch._C"


def in_order(work: Callable[[Job], Result], jobs: Sequence[Job], threads: int) -> Iterator[Result]:
    """Workers keep a few jobs ahead of the caller, so results do not pile up and Ctrl-C is prompt."""

    def run(job: Job) -> Result:
        with _alone_in_this_thread(), np.errstate():  # which restores the buffer size
            # numpy copies a broadcast operand through its buffer when rows are shorter, at twice the cost.
            np.setbufsize(256)
            return work(job)

    _keep_freed_memory()
    with workers(threads) as pool:
        if min(threads, len(jobs)) <= 1:
            yield from _trimming(map(run, jobs))
            return
        ahead = 2 * threads
        waiting = deque(pool.submit(run, job) for job in jobs[:ahead])
        for done in _trimming(range(len(jobs))):
            result = waiting.popleft().result()
            waiting.extend(pool.submit(run, job) for job in jobs[done + ahead : done + ahead + 1])
            yield result


@cache
def _keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc reuses tile-sized ones and stops faulting fresh pages in."""
    np.empty(2**25 - 2**20, np.uint8)


def _trimming(items: Iterable[Result]) -> Iterator[Result]:
    """Over a long step glibc's heap fills with holes, which count against the budget until they are given back."""
    due = time.monotonic() + _TRIM_EVERY
    for item in items:
        yield item
        if time.monotonic() > due and sys.platform == "linux":
            getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
            due = time.monotonic() + _TRIM_EVERY


@contextmanager
def workers(count: int) -> Iterator[ThreadPoolExecutor]:
    with single_threaded():
        pool = ThreadPoolExecutor(count)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def _libraries() -> list[LibController]:
    return _loaded(*(name in sys.modules for name in _BRINGING_THREADS))


@cache
def _loaded(*imported: bool) -> list[LibController]:
    """Looking for libraries takes milliseconds, so it is done again only after an import that brings one."""
    return ThreadpoolController().lib_controllers


def _is_shared(library: LibController) -> bool:
    """Whether its thread count belongs to the whole process. OpenMP and MKL keep one for each calling thread."""
    return library.internal_api not in ("openmp", "mkl") and getattr(library, "threading_layer", "") != "openmp"


def _limit(libraries: Iterable[LibController], undo: ExitStack) -> None:
    for library in libraries:
        if (count := library.num_threads or 1) > 1:
            undo.callback(_set_threads, library, count)
            _set_threads(library, 1)


@contextmanager
def _alone_in_this_thread() -> Iterator[None]:
    # Asked for its count, torch sets this thread's, which it would otherwise do over the limit.
    # Another thread may be halfway through importing it.
    getattr(sys.modules.get("torch"), "get_num_threads", int)()
    with ExitStack() as undo:
        _limit(filterfalse(_is_shared, _libraries()), undo)
        yield


def _set_threads(library: LibController, count: int) -> None:
    library.set_num_threads(count)
    # From threadpoolctl 3.8, the thread that set OpenBLAS's count is the only one that can, until it lets go.
    getattr(library, "clear_controlling_thread", int)()


class _Limits:
    """Of the libraries whose thread counts are shared. The last holder to leave restores them."""

    def __init__(self) -> None:
        self._lock, self._holders, self._undo = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            _limit(filter(_is_shared, _libraries()), self._undo)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undo.close()


single_threaded = _Limits().held
