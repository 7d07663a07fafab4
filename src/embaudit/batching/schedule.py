"""Spreading dumps over cores. A small audit cannot keep many busy, so small dumps run side by side."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from dataclasses import replace
from functools import partial
from typing import TypeVar

from embaudit.batching.dumps import Dump, files_of
from embaudit.compute.resources import Progress, Resources
from embaudit.compute.workers import workers
from embaudit.errors import InputError

Result = TypeVar("Result")

_SMALL_BYTES = 24 * 10**6  # on disk, with the gallery
_LEAST_SHARE = 500 * 10**6  # of the memory budget, for each dump that runs beside others


def run_all(
    work: Callable[[Dump, Resources], Result], dumps: Sequence[Dump], gallery: str | None, resources: Resources
) -> Iterator[Result]:
    """Yields results as they come. `work` is given its share of the resources."""
    room = _SMALL_BYTES - _size(gallery) if gallery else _SMALL_BYTES
    small = [dump for dump in dumps if _size(dump.path) <= room] if resources.device in ("auto", "cpu") else []
    at_once = min(resources.threads, len(small), resources.memory // _LEAST_SHARE)
    small, progress = small if at_once > 1 else [], resources.progress
    if small:
        share = Resources("cpu", resources.threads // at_once, resources.memory // at_once, team=resources.team)
        with workers(at_once) as pool:
            for done, future in enumerate(as_completed([pool.submit(work, dump, share) for dump in small]), 1):
                if progress:
                    progress("auditing dumps", done, len(dumps))
                yield future.result()
    taken = set(small)
    for at, dump in enumerate((dump for dump in dumps if dump not in taken), len(small) + 1):
        within = progress and partial(_within, progress, f"dump {at:,} of {len(dumps):,}")
        yield work(dump, replace(resources, progress=within))


def _within(progress: Progress, dump: str, stage: str, done: float, total: float) -> None:
    progress(f"{dump}: {stage}", done, total)


def _size(source: str) -> int:
    try:
        return sum(map(os.path.getsize, files_of(source)))
    except (OSError, InputError):
        return 0  # its audit says what is wrong
