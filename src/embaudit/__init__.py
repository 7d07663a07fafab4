"""Audit embeddings against their labels, in the full space."""

from embaudit.audit import audit
from embaudit.batch import batch
from embaudit.batching.result import Batch
from embaudit.compare import compare
from embaudit.comparison.result import Comparison
from embaudit.config import Allowances, Settings
from embaudit.errors import InputError
from embaudit.model import Neighbors
from embaudit.nearest import neighbors
from embaudit.result import Report

__version__ = "0.1.0"
__all__ = [
    "Allowances",
    "Batch",
    "Comparison",
    "InputError",
    "Neighbors",
    "Report",
    "Settings",
    "audit",
    "batch",
    "compare",
    "neighbors",
]
