"""Running one piece of float64 arithmetic in either place: on the audit's device, or on the host's workers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeVar

import numpy as np

from embaudit.compute.runtime.resources import Resources, spans

Result = TypeVar("Result")


class Place(Protocol):
    """`HOST`, or a `Device`, which says what these do."""

    def put(self, array: np.ndarray) -> Any: ...
    def get(self, array: Any) -> np.ndarray: ...
    def can_keep(self, array: Any) -> bool: ...
    def keep(self, array: Any) -> Any: ...
    def values_at_once(self, memory: int) -> int: ...


class _Host:
    def put(self, array: Any) -> Any:
        return array

    get = keep = put

    def can_keep(self, array: Any) -> bool:
        return True

    def values_at_once(self, memory: int) -> int:
        return 2**18


HOST: Place = _Host()


def run_placed(step: Callable[[Place, Resources], Result], resources: Resources) -> Result:
    """Run a step on the device, with one thread, or else on the host. It may be run again, so it changes nothing."""
    device = resources.float64_device
    found = device.attempt(lambda: step(device, replace(resources, threads=1))) if device else None
    return step(HOST, resources) if found is None else found


def map_blocks(
    work: Callable[[slice, Place], Result], blocks: Sequence[slice], width: int, resources: Resources, stage: str = ""
) -> Iterable[Result]:
    """What `work` makes of each block of rows, in order. It must return what is on the host, and bear being run again.

    A device takes the same rows in far larger blocks, sized by the `width` in values that a row needs.
    """

    def step(place: Place, resources: Resources) -> Iterable[Result]:
        if place is HOST:
            return resources.stream(lambda part: work(part, place), blocks, stage)
        larger = spans(
            blocks[-1].stop if blocks else 0, resources.tile or place.values_at_once(resources.memory) // width
        )
        return resources.map(lambda part: work(part, place), larger, stage)

    return run_placed(step, resources)
