"""Files from `torch.save`, read with `weights_only`, which runs no code from them."""

import pickle
import warnings
import zipfile
from typing import Any

import torch

from embaudit.errors import InputError
from embaudit.io.memory import table_of_value
from embaudit.io.table import File, Table


def open_table(file: File) -> Table:
    mappable = file.piped is None and zipfile.is_zipfile(file.path)
    try:
        with file.open() as stream, warnings.catch_warnings(action="ignore"):
            saved = torch.load(file.path if mappable else stream, "cpu", weights_only=True, mmap=mappable)
    except pickle.UnpicklingError as error:
        # torch's own message advises turning the protection off.
        raise InputError(
            "is damaged, or holds objects other than tensors, lists, numbers and text, and loading those can "
            "run code. Save tensors alone; convert NumPy arrays with torch.from_numpy."
        ) from error
    if _is_vectors_and_labels(saved):
        saved = {"vectors": saved[0], "labels": saved[1]}
    return table_of_value(saved, file.path)


def _is_vectors_and_labels(saved: Any) -> bool:
    """Whether it is the pair of `torch.save((vectors, labels), path)`."""
    if not isinstance(saved, tuple | list) or len(saved) != 2 or getattr(saved[0], "ndim", 0) < 2:
        return False
    return isinstance(saved[1], list) or (
        torch.is_tensor(saved[1]) and saved[1].shape[1:] != saved[0].shape[1:]
    )
