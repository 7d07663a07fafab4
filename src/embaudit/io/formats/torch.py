"""Files from `torch.save`, read with `weights_only`, which runs no code from them.

NumPy arrays inside them are read through the same stand-ins as object arrays.
"""

import pickle
import warnings
import zipfile
from typing import Any

import torch

from embaudit.errors import InputError
from embaudit.io.formats.npy_objects import stand_ins, with_arrays
from embaudit.io.memory import table_of_value
from embaudit.io.table import File, Table


def open_table(file: File) -> Table:
    mappable = file.piped is None and zipfile.is_zipfile(file.path)
    try:
        with (
            file.open() as stream,
            warnings.catch_warnings(action="ignore"),
            torch.serialization.safe_globals(stand_ins()),
        ):
            saved = torch.load(file.path if mappable else stream, "cpu", weights_only=True, mmap=mappable)
    except pickle.UnpicklingError as error:
        # torch's own message advises turning the protection off.
        raise InputError(
            "is damaged, or holds objects other than tensors, arrays, lists and text, and loading those can "
            "run code. Save the vectors and labels alone, with the default pickle protocol."
        ) from error
    saved = with_arrays(saved)
    if _is_vectors_and_labels(saved):
        saved = {"vectors": saved[0], "labels": saved[1]}
    return table_of_value(saved, file.path)


def _is_vectors_and_labels(saved: Any) -> bool:
    """Whether it is the pair of `torch.save((vectors, labels), path)`."""
    if not isinstance(saved, tuple | list) or len(saved) != 2 or getattr(saved[0], "ndim", 0) < 2:
        return False
    return isinstance(saved[1], list) or (hasattr(saved[1], "shape") and saved[1].shape[1:] != saved[0].shape[1:])
