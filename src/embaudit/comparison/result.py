"""What a comparison found: plain values, which every output renders and none computes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from embaudit.config import Allowances
from embaudit.model import Finding, Status, Verdict
from embaudit.result import Report, SetSummary


@dataclass(frozen=True)
class Change:
    """One metric on both sides. `status` judges the change alone, and is `info` without a `max_drop`."""

    metric: str
    column: str | None
    baseline: float | None
    value: float | None
    delta: float | None  # value - baseline
    interval: tuple[float, float] | None  # of the delta
    paired: bool  # False where the interval treats the two sides as independent, or there is none
    exact: bool
    better: Literal["higher", "lower"] | None
    max_drop: float | None
    status: Status
    rows_needed: int | None = None  # about how many scored rows would settle an inconclusive change
    reason: str | None = None  # why there is no delta


@dataclass(frozen=True)
class ClassChange:
    """A class's nn_agreement on both sides. It is `warn` where a fall is too large but could be chance."""

    label: str
    rows: int  # scored
    baseline: float
    value: float
    delta: float
    gained: int
    lost: int
    p_value: float  # of the fall, one-sided, after Holm's correction
    status: Status


@dataclass(frozen=True)
class LostRow:
    """A row whose nearest neighbour had its label and no longer has. `row` is its place in the candidate."""

    row: int
    id: str | None
    label: str
    nearest_label: str | None
    text: str | None


@dataclass(frozen=True)
class ColumnChange:
    """What changed for one label column. `classes` are in order of `delta`, the largest fall first."""

    name: str
    rows: int
    gained: int
    lost: int
    k: int
    neighbor_overlap: float | None  # the mean share of a row's k nearest that both models name
    classes: Sequence[ClassChange]
    lost_rows: Sequence[LostRow]  # the worst few


@dataclass(frozen=True, repr=False)
class Comparison:
    """`changes` are keyed as the candidate's `checks` are. `findings` leave out the candidate's own."""

    verdict: Verdict
    reason: str
    passed: bool  # also true of an inconclusive change that `allow_inconclusive` lets through
    baseline: SetSummary
    baseline_file: str | None  # the --rows file, where the baseline was a saved one
    candidate: Report
    paired_by: Literal["id", "position"]
    allowances: Allowances
    changes: dict[str, Change]
    columns: Sequence[ColumnChange]
    findings: Sequence[Finding]

    @property
    def deltas(self) -> dict[str, float | None]:
        """Just the changes: the candidate's value minus the baseline's."""
        return {name: change.delta for name, change in self.changes.items()}

    def to_dict(self) -> dict[str, Any]:
        """The JSON report."""
        from embaudit.report.json_report import comparison_to_dict

        return comparison_to_dict(self)

    def __bool__(self) -> bool:
        """So that `assert compare(...)` cannot pass by accident."""
        return self.passed

    def __repr__(self) -> str:
        return f"<Comparison {self.verdict.upper()}: {self.reason}>"

    def __str__(self) -> str:
        from embaudit.report.comparison_table import as_text

        return as_text(self)
