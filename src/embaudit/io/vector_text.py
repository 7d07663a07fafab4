"""Vectors written as text, as Python, NumPy, torch, JSON and PostgreSQL print them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embaudit.errors import InputError
from embaudit.io.arrow import list_matrix
from embaudit.io.matrix import RowError, not_pooled

_DECORATION = r"(np\.)?(array|tensor|u?int\d+|float\d+)\(|,\s*[a-z_]+=.*$"
_SEPARATORS = bytes.maketrans(b"[](){},;|\"'", b" " * 11)
_DECIMAL_COMMA = r"\d,\d+([eE][-+]?\d+)?(;| +[-+\d])"  # where something else separates the numbers


def parse_strings(rows: Iterable[Any]) -> np.ndarray:
    return parse_column(pa.array([row if isinstance(row, str) else None for row in rows], pa.string()))


def parse_column(cells: pa.Array) -> np.ndarray:
    cells = cells.cast(pa.large_string())
    if (row := _first_with(cells, r"\.\.\.|…")) is not None:
        raise RowError(
            row,
            "has a vector that was cut short by printing: '...' stands for values that "
            "are lost. Save the vectors again, as Parquet or .npy, or with .tolist().",
        )
    if _first_with(cells, r"\(") is not None:
        cells = pc.replace_substring_regex(cells, f"(?s){_DECORATION}", "")
    if _first_with(cells, r"[\]}][\s,]*[\[{]") is not None:
        raise not_pooled("lists of lists")
    if (row := _first_with(cells, r"^\s*[\[{][^\]}]*$")) is not None:
        raise RowError(
            row,
            "has a vector that is cut short: its bracket is never closed. A spreadsheet "
            "does that to long cells. Save the vectors again, as Parquet or .npy.",
        )
    if _first_with(cells, _DECIMAL_COMMA) is not None:
        cells = pc.replace_substring_regex(cells, r"(\d),(\d)", r"\1.\2")
    if _first_with(cells, "null|None") is not None:  # as JSON writes NaN
        cells = pc.replace_substring_regex(cells, "null|None", "nan")
    words = pc.ascii_split_whitespace(_spaced(cells))
    try:
        numbers = words.values.cast(pa.float64())
    except pa.ArrowInvalid as error:
        raise InputError(f"a vector written as text is not a list of numbers: {str(error)[:120]!r}.") from error
    return list_matrix(pa.ListArray.from_arrays(words.offsets, numbers, mask=words.is_null()), "vector")


def _first_with(cells: pa.Array, pattern: str) -> int | None:
    rows = pc.indices_nonzero(pc.match_substring_regex(cells, pattern))
    return rows[0].as_py() if len(rows) else None


def _spaced(cells: pa.Array) -> pa.Array:
    """Each cell with spaces for its brackets and commas, trimmed, and null if that leaves no vector."""
    validity, offsets, data = cells.buffers()
    text = pa.py_buffer((data.to_pybytes() if data else b"").translate(_SEPARATORS))
    cells = pa.Array.from_buffers(cells.type, len(cells), [validity, offsets, text], offset=cells.offset)
    cells = pc.ascii_trim_whitespace(cells)
    is_null = pc.match_substring_regex(cells, r"^(|nan|NaN|NA|NULL)$")
    return pc.if_else(is_null, pa.nulls(len(cells), cells.type), cells)
