"""Single-threaded workers, which over many tiles beat threads inside one product."""

import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController


@contextmanager
def workers(count: int) -> Iterator[ThreadPoolExecutor]:
    with single_threaded():
        pool = ThreadPoolExecutor(count, initializer=_prepare_worker)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    # numpy copies a broadcast operand through its buffer when rows are shorter than that, at twice the cost.
    np.setbufsize(256)
    # Once it has freed a block this large, glibc reuses tile-sized ones and stops faulting fresh pages in.
    np.empty(2**25 - 2**20, np.uint8)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _Limits:
    """Libraries' thread counts belong to the whole process, so the last holder to leave restores them."""

    def __init__(self) -> None:
        self._lock, self._holders, self._undo = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._undo.enter_context(_blas().limit(limits=1))
            # Another thread may be halfway through importing torch.
            torch = sys.modules.get("torch")
            if torch and hasattr(torch, "set_num_threads") and (before := torch.get_num_threads()) > 1:
                torch.set_num_threads(1)
                self._undo.callback(torch.set_num_threads, before)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undo.close()


single_threaded = _Limits().held
