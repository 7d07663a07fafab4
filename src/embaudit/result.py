"""What an audit found: plain values, which every output renders and none computes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from embaudit.config import Settings
from embaudit.model import Check, Finding, Origin, Verdict
from embaudit.roster import Roster

if TYPE_CHECKING:
    from embaudit.projection import Projection


@dataclass(frozen=True)
class SetSummary:
    origin: Origin
    rows: int
    valid_rows: int
    dims: int
    dtype: str
    group_column: str | None
    groups: int | None


@dataclass(frozen=True)
class ClassResult:
    """None where a class has no scored row, or a value cannot be computed."""

    label: str
    rows: int
    scored: int
    nn_agreement: float | None
    balanced_agreement: float | None
    chance: float | None
    within_distance: float | None
    between_distance: float | None
    separation_ratio: float | None
    silhouette: float | None
    confused_with: str | None  # the other class that is most often among its rows' nearest
    confused_share: float | None
    lost: bool


@dataclass(frozen=True)
class Pair:
    label: str
    other: str
    within_distance: float
    across_distance: float
    ratio: float


@dataclass(frozen=True)
class Suspect:
    row: int
    id: str | None
    label: str
    suggested_label: str
    suspicion: float
    text: str | None


@dataclass(frozen=True)
class RowScores:
    """Arrays with an entry for each scored row. Codes index `classes`, and are -1 for none."""

    classes: Sequence[str]
    rows: np.ndarray  # positions in the input
    codes: np.ndarray
    weights: np.ndarray  # how many rows each stands for
    nn_agreement: np.ndarray
    knn_agreement: np.ndarray
    balanced_agreement: np.ndarray
    suspicion: np.ndarray
    suggested_codes: np.ndarray
    near_copies: np.ndarray
    neighbors: np.ndarray  # rows x k positions in the input, or in the gallery; -1 for an empty place
    distances: np.ndarray


@dataclass(frozen=True)
class ColumnResult:
    """What was found for one label column."""

    name: str
    should_agree: bool
    labelled_rows: int
    scored_rows: int
    sampled: bool
    k: int
    well_separated: Literal["all", "on average", "no"] | None
    classes: Sequence[ClassResult]
    worst_pairs: Sequence[Pair]
    suspects: Sequence[Suspect]
    scores: RowScores | None = field(repr=False)  # None where no row is scored
    pair_distances: tuple[np.ndarray, np.ndarray] | None = field(repr=False)  # random ones: within, between


@dataclass(frozen=True, repr=False)
class Report:
    """`checks` are keyed by metric, or by COLUMN.METRIC where there are several label columns."""

    verdict: Verdict
    reason: str
    data: SetSummary
    gallery: SetSummary | None
    settings: Settings
    device: str
    threads: int
    checks: dict[str, Check]
    columns: Sequence[ColumnResult]
    findings: Sequence[Finding]
    projection: "Projection | None"
    ids: np.ndarray | None
    texts: Sequence[str | None] | None
    units: np.ndarray  # see `Space.units`
    rosters: tuple[Roster, ...]  # the rows', then the gallery's

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def metrics(self) -> dict[str, float | None]:
        """Just the values."""
        return {name: check.measurement.value for name, check in self.checks.items()}

    def to_dict(self) -> dict[str, Any]:
        """The JSON report."""
        from embaudit.report.json_report import to_dict

        return to_dict(self)

    def __bool__(self) -> bool:
        """So that `assert audit(...)` cannot pass by accident."""
        return self.passed

    def __repr__(self) -> str:
        return f"<Report {self.verdict.upper()}: {self.reason}>"

    def __str__(self) -> str:
        from embaudit.report.table import as_text

        return as_text(self)
