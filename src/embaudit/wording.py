"""Numbers and counts as a person reads them."""

from collections.abc import Sequence

import numpy as np


def number(value: float | None, unlike: float | None = None) -> str:
    """Three decimals, or as many more as it takes to look different from `unlike`."""
    if value is None:
        return "n/a"
    for digits in range(3, 13):
        if unlike is None or unlike == value or _digits(value, digits) != _digits(unlike, digits):
            break
    return _digits(value, digits)


def _digits(value: float, digits: int) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    if value and not 1e-4 <= abs(value) < 1e5:
        return f"{value:.{digits - 2}e}"
    return f"{value:.{digits + (0 < abs(value) < 1e-3) - 2 * (abs(value) >= 100)}f}"


def count(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0995 else f"{100 * share:.2g}%"


def first_few(items: Sequence[object] | np.ndarray, most: int = 3) -> str:
    shown = ", ".join(str(item) for item in items[:most])
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown
