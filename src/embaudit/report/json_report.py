"""The JSON report. schema.json describes it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import embaudit
from embaudit.batching.result import Batch
from embaudit.comparison.result import Change, ColumnChange, Comparison
from embaudit.model import Check, Gate, Measurement
from embaudit.result import ColumnResult, Report, SetSummary

SCHEMA = 1
_MILDEST_FIRST = ("info", "pass", "warn", "inconclusive", "fail")


def render(report: Report | Comparison | Batch, path: str) -> str:
    return json.dumps(report.to_dict(), indent=2, allow_nan=False) + "\n"


def to_dict(report: Report) -> dict[str, Any]:
    columns, settings, config = report.columns, report.settings, report.settings.config_file

    return {
        **_heading("check", report),
        "input": _set(report.data)
        | {
            "classes": len(columns[0].classes) if columns else 0,
            "label_columns": [_column(column) for column in columns],
            "gallery": report.gallery and _set(report.gallery),
        },
        "settings": {
            "metric": settings.metric,
            "k": settings.k,
            "queries": settings.queries,
            "seed": settings.seed,
            "preset": settings.preset,
            "ignore_label": list(settings.ignore_label),
            "no_gate": list(settings.no_gate),
            "config": config and config.path,
            "config_keys": list(config.keys) if config else [],
            "config_unused": list(config.unused) if config else [],
            "device": report.device,
            "threads": report.threads,
        },
        "metrics": {name: check_to_dict(check) for name, check in report.checks.items()},
        "classes": _listed(columns, "classes"),
        "worst_pairs": _listed(columns, "worst_pairs"),
        "suspects": _listed(columns, "suspects"),
        "findings": [asdict(finding) for finding in report.findings],
        "projection": report.projection and report.projection.to_dict(),
    }


def _heading(kind: str, result: Report | Comparison | Batch) -> dict[str, Any]:
    outcome = {"verdict": result.verdict, "passed": result.passed, "reason": result.reason}
    return {"schema": SCHEMA, "embaudit": embaudit.__version__, "kind": kind, **outcome}


def _listed(columns: Sequence[ColumnResult | ColumnChange], field: str) -> list[dict[str, Any]]:
    return [vars(each) | {"column": column.name} for column in columns for each in getattr(column, field)]


def check_to_dict(check: Check) -> dict[str, Any]:
    found, gate = check.measurement, check.gate
    return {
        "metric": check.metric,
        "column": check.column,
        "value": found.value,
        "interval": found.interval and [float(end) for end in found.interval],
        "chance": found.chance,
        "exact": found.exact,
        "status": check.status,
        "gate": gate and {"min": gate.minimum, "max": gate.maximum},
    } | ({"reason": found.reason} if found.value is None else {})


def check_from_dict(entry: dict[str, Any]) -> Check:
    found = Measurement(entry["value"], entry["chance"], entry["interval"], entry["exact"], entry.get("reason"))
    gate = entry["gate"] and Gate(entry["gate"]["min"], entry["gate"]["max"])
    return Check(entry["metric"], entry["column"], found, gate, entry["status"])


def comparison_to_dict(comparison: Comparison) -> dict[str, Any]:
    own, columns = to_dict(comparison.candidate), comparison.columns

    return {
        **_heading("compare", comparison),
        "input": own["input"],
        "baseline": _set(comparison.baseline) | {"rows_file": comparison.baseline_file},
        "paired_by": comparison.paired_by,
        "settings": own["settings"] | asdict(comparison.allowances),
        "metrics": {
            name: _change(change, own["metrics"][name]["status"]) for name, change in comparison.changes.items()
        },
        "changed": [
            {name: value for name, value in vars(column).items() if name not in ("classes", "lost_rows")}
            for column in columns
        ],
        "classes": _listed(columns, "classes"),
        "lost_rows": _listed(columns, "lost_rows"),
        "findings": [*map(asdict, comparison.findings), *own["findings"]],
        "candidate": own,
    }


def _change(change: Change, own_status: str) -> dict[str, Any]:
    """`status` is the worse of the change's and the candidate's own, so that no failed gate hides behind a pass."""
    own_status = "info" if own_status == "pass" else own_status
    return vars(change) | {
        "interval": change.interval and list(change.interval),
        "status": max(change.status, own_status, key=_MILDEST_FIRST.index),
        "change_status": change.status,
    }


def change_from_dict(entry: dict[str, Any]) -> Change:
    return Change(**{each.name: entry[each.name] for each in fields(Change)} | {"status": entry["change_status"]})


def batch_to_dict(batch: Batch) -> dict[str, Any]:
    best = batch.best
    return {
        **_heading("batch", batch),
        "baseline": batch.baseline,
        "best_by": batch.best_by,
        "best": None if best is None else best.path,
        "findings": [asdict(finding) for finding in batch.findings],
        "reports": [entry.to_dict() for entry in batch],
    }


def reports_in(document: Mapping[str, Any]) -> Sequence[Mapping[str, Any]]:
    """One report, or those under `reports`. One whose verdict is `error` needs only a `path` and a `reason`."""
    return document.get("reports", [document])


def name_of(report: Mapping[str, Any]) -> str:
    return report.get("path") or report["input"]["path"] or "vectors"


def was_passed(report: Mapping[str, Any]) -> bool:
    return report.get("passed", False)


def _set(summary: SetSummary) -> dict[str, Any]:
    origin = {name: value for name, value in vars(summary.origin).items() if name != "files"}
    return origin | {name: value for name, value in vars(summary).items() if name != "origin"}


def _column(column: ColumnResult) -> dict[str, Any]:
    names = ("name", "should_agree", "labelled_rows", "scored_rows", "sampled", "k", "well_separated")
    return {name: getattr(column, name) for name in names} | {"classes": len(column.classes)}
