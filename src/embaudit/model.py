"""The values that pass between reading, searching, measuring, judging and rendering."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

Metric = Literal["cosine", "euclidean"]
Status = Literal["pass", "warn", "fail", "inconclusive", "info"]
Verdict = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True)
class Finding:
    """Something a person should know, in plain words, with its likely cause and next step."""

    code: str
    severity: Literal["fail", "warn", "info"]
    message: str


@dataclass(frozen=True)
class Labels:
    """A column of classes. `codes` indexes `classes`, and is -1 for an unlabelled row."""

    name: str
    codes: np.ndarray
    classes: Sequence[str]


@dataclass(frozen=True)
class Origin:
    """Where a set came from and which columns were chosen. None stands for memory, or for no column."""

    path: str | None = None
    labels_path: str | None = None
    vector_column: str | None = None
    id_column: str | None = None
    text_column: str | None = None
    files: tuple[str, ...] = ()  # every file that was read, shards included


@dataclass(frozen=True)
class EmbeddingSet:
    """Vectors and what is known of each row. Every column has one entry for each vector."""

    vectors: np.ndarray  # rows x dims, in the stored number type, maybe a read-only map; a null row is NaN
    labels: tuple[Labels, ...] = ()
    groups: Labels | None = None
    ids: np.ndarray | None = None
    texts: Sequence[str | None] | None = None
    origin: Origin = Origin()
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Neighbors:
    """Each row's nearest rows, nearest first. A place that cannot be filled has -1 and infinity."""

    indices: np.ndarray
    distances: np.ndarray


@dataclass(frozen=True)
class Measurement:
    """One metric's result. A value that cannot be computed is None, with a `reason`."""

    value: float | None
    chance: float | None = None
    interval: tuple[float, float] | None = None
    exact: bool = True
    reason: str | None = None
