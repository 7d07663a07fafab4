"""Reading vectors and labels from files, folders of shards and values in memory."""

from embaudit.io.choose import GALLERY, Columns
from embaudit.io.loading import load, load_vectors
from embaudit.io.names import natural_key
from embaudit.io.sources import is_dump

__all__ = ["GALLERY", "Columns", "is_dump", "load", "load_vectors", "natural_key"]
